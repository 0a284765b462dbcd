#include <nanobind/ndarray.h>

#include <algorithm>
#include <array>

#include "src/parts.hpp"

namespace runnel::python {
namespace {

template <class T>
constexpr nb::dlpack::dtype dtype_of = nb::dtype<T>();
constexpr auto real_code = static_cast<std::uint8_t>(nb::dlpack::dtype_code::Float);
constexpr auto complex_code = static_cast<std::uint8_t>(nb::dlpack::dtype_code::Complex);

/// By Type.
constexpr std::array<nb::dlpack::dtype, 14> dtypes = {
    dtype_of<std::int8_t>,   dtype_of<std::uint8_t>,  dtype_of<std::int16_t>,
    dtype_of<std::uint16_t>, dtype_of<std::int32_t>,  dtype_of<std::uint32_t>,
    dtype_of<std::int64_t>,  dtype_of<std::uint64_t>, dtype_of<float>,
    dtype_of<double>,        dtype_of<bool>,          {real_code, 16, 1},
    {complex_code, 64, 1},   {complex_code, 128, 1}};

Block make_block(int type, Index rows, Index row_length, std::string_view name) {
  const std::size_t bytes = with_storage(type, [](auto element) { return sizeof element; });
  const Index extents[] = {rows, row_length, type >= c64 ? 2 : 1};
  detail::RawArray raw({bytes, bytes}, extents, 3, name);
  return {nullptr, std::move(raw), type, rows, row_length * extents[2]};
}

using Foreign = nb::ndarray<nb::ro>;

/// Keeps another library's memory until Runnel has finished with it.
struct Lender {
  Foreign memory;
  detail::RawArray whole;
  Event returned;
};

/// Those whose last Block has gone. The interpreter's lock guards it.
std::vector<Lender*>& leaving() {
  static auto* const lenders = new std::vector<Lender*>;
  return *lenders;
}

/// Garbage may be collected at any point, so this waits only if the wait is sure to end.
void end_loans() {
  while (!leaving().empty()) {
    const auto can_end = [](const Lender* lender) {
      return Obstacle::count == 0 || lender->returned.done();
    };
    const auto found = std::ranges::find_if(leaving(), can_end);
    if (found == leaving().end()) return;
    const nb::error_scope keeps_error;
    const std::unique_ptr<Lender> lender(*found);
    leaving().erase(found);
    const Unlocked unlocked;
    lender->whole = {};  // This waits, and reports lost writes, unless a pending image has a copy.
    try {
      if (!lender->returned.done()) lender->returned.wait();
    } catch (const Error& error) {
      std::fprintf(stderr, "runnel: borrowed memory may be out of date: %s\n", error.what());
    }
  }
}

void begin_leaving(Lender* lender) {
  try {
    const Unlocked unlocked;
    lender->returned = lender->whole.give_back();
  } catch (const std::exception&) {
    return;  // As in a forked child. The memory may still be in use, so it stays.
  }
  leaving().push_back(lender);
  end_loans();
}

std::pair<Block, std::vector<Index>> borrow_block(nb::handle source, bool may_write, Device where,
                                                  Event ready, std::string_view name) {
  Foreign memory;
  nb::ndarray<> writable;
  may_write = may_write && nb::try_cast(source, writable, false);
  if (may_write) {
    memory = Foreign(writable);
  } else if (!nb::try_cast(source, memory, false)) {
    throw nb::type_error("'source' cannot be borrowed through DLPack");
  }
  const auto type = static_cast<int>(std::ranges::find(dtypes, memory.dtype()) - dtypes.begin());
  if (type > c128) throw nb::type_error("'source' has a dtype that an Array cannot hold");

  std::vector<Index> shape(memory.shape_ptr(), memory.shape_ptr() + memory.ndim());
  if (shape.empty()) shape = {1};
  Index row_length = 1, size = 1;
  for (std::size_t axis = memory.ndim(); axis-- > 0; size *= shape[axis]) {
    row_length = size;
    if (memory.size() == 0 || shape[axis] == 1 || memory.stride(axis) == size) continue;
    throw nb::value_error("'source' has strides that are not those of C order; borrow a copy");
  }
  Block block = make_block(type, shape[0], row_length, name);
  if (reinterpret_cast<std::uintptr_t>(memory.data()) % block.raw.element_bytes() != 0) {
    throw nb::value_error("'source' is not aligned for its dtype; borrow a copy");
  }
  auto lender = std::make_unique<Lender>(Lender{memory, {}, {}});
  block.raw.borrow(memory.data(), may_write, where, ready);
  lender->whole = block.raw;
  block.lender = std::shared_ptr<Lender>(lender.release(), begin_leaving);
  return {std::move(block), std::move(shape)};
}

/// An access on the host, or on a borrowed queue's stream.
class Opened {
 public:
  Opened(const Block& block, bool writes, const Queue* queue) {
    const Access access = writes ? Access::write : Access::read;
    {
      const Waiting waiting;
      if (queue == nullptr) {
        on_host_ = block.raw.open_on_host(access);
      } else {
        on_device_ = detail::RawDeviceAccess(block.raw, access, *queue);
      }
    }
    lender_ = block.lender;
    obstacle_.emplace();
  }
  Opened(const Opened&) = delete;
  Opened& operator=(const Opened&) = delete;
  ~Opened() { close(); }

  [[nodiscard]] std::uintptr_t address() const {
    return reinterpret_cast<std::uintptr_t>(on_host_.data() != nullptr ? on_host_.data()
                                                                       : on_device_.data());
  }
  void close() {
    if (!obstacle_) return;
    {
      const Unlocked unlocked;
      on_host_ = {};
      on_device_ = {};
    }
    obstacle_.reset();
    lender_.reset();
    end_loans();
  }

 private:
  std::shared_ptr<void> lender_;
  std::optional<Obstacle> obstacle_;
  detail::RawAccess on_host_;
  detail::RawDeviceAccess on_device_;
};

/// An object with the methods of DLPack, for memory on a GPU.
nb::object export_memory(std::uintptr_t address, const std::vector<std::size_t>& shape, int type,
                         int ordinal, nb::handle owner) {
  return nb::ndarray<nb::array_api>(reinterpret_cast<void*>(address), shape.size(), shape.data(),
                                    owner, nullptr, dtypes.at(type), nb::device::cuda::value,
                                    ordinal)
      .cast();
}

}  // namespace

void bind_arrays(nb::module_& module) {
  on_each_return(end_loans);
  const nb::class_<detail::RawView> view(module, "View");
  nb::class_<Block>(module, "Block")
      .def_ro("type", &Block::type)
      .def_ro("rows", &Block::rows)
      .def_prop_ro("name", [](const Block& self) { return self.raw.name(); })
      .def("slice",
           [](const Block& self, Index begin, Index end) {
             return Block{self.lender, self.raw.slice(begin, end, self.rows), self.type,
                          end - begin, self.row_length};
           })
      .def("view",
           [](const Block& self, int access) { return self.raw.view(static_cast<Access>(access)); })
      .def(
          "assign",
          [](const Block& self, std::uintptr_t address) {
            self.raw.assign(reinterpret_cast<const void*>(address));
          },
          Unlocks())
      .def(
          "copy_into_new",
          [](const Block& self, const Block& fresh) { self.raw.copy_into_new(fresh.raw, false); },
          Unlocks())
      .def(
          "prefetch", [](const Block& self, Device device) { return self.raw.prefetch(device); },
          Unlocks())
      .def(
          "give_back", [](const Block& self) { return self.raw.give_back(); }, Unlocks());
  nb::class_<Opened>(module, "Opened")
      .def(nb::init<const Block&, bool, const Queue*>(), nb::arg("block"), nb::arg("writes"),
           nb::arg("queue").none())
      .def_prop_ro("address", &Opened::address)
      .def("close", &Opened::close);
  module.def("make_block", &make_block);
  module.def("borrow_block", &borrow_block);
  module.def("export_memory", &export_memory);
}

}  // namespace runnel::python
