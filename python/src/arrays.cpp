#include <algorithm>

#include "runnel/detail/host_lease.hpp"
#include "src/loans.hpp"
#include "src/parts.hpp"

namespace runnel::python {
namespace {

Block make_block(int type, Index rows, Index row_length, std::string_view name) {
  const std::size_t bytes = with_storage(type, [](auto element) { return sizeof element; });
  const Index extents[] = {rows, row_length, type >= c64 ? 2 : 1};
  detail::RawArray raw({bytes, bytes}, extents, 3, name);
  detail::HostLease::allow(raw);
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
  Opened(const Use& use, const Queue* queue, std::uintptr_t stream)
      : use_(use),
        scope_(queue != nullptr ? queue->device() : Device{},
               reinterpret_cast<NativeStream>(stream), false) {
    const Block& block = use.block;
    const Access access = use.view.access;
    {
      const Waiting waiting;
      if (queue == nullptr) {
        on_host_ = block.raw.open_on_host(access);
      } else {
        on_device_ = detail::RawDeviceAccess(block.raw, access, *queue);
      }
    }
    use_.view.data = on_host_.data() != nullptr ? on_host_.data() : on_device_.data();
    obstacle_.emplace();
  }
  Opened(const Opened&) = delete;
  Opened& operator=(const Opened&) = delete;
  ~Opened() { close(); }

  nb::object lend() { return scope_.lend(use_.view, use_.block.type, use_.shape); }
  void end_loan() { scope_.end(false); }
  void close() {
    if (!obstacle_) return;
    scope_.end_on_cpu();
    {
      const Unlocked unlocked;
      on_host_ = {};
      on_device_ = {};
    }
    obstacle_.reset();
    use_.block = {};
    end_loans();
  }

 private:
  Use use_;
  Scope scope_;
  std::optional<Obstacle> obstacle_;
  detail::RawAccess on_host_;
  detail::RawDeviceAccess on_device_;
};

}  // namespace

void bind_arrays(nb::module_& module) {
  on_each_return(end_loans);
  nb::class_<Block>(module, "Block")
      .def_ro("type", &Block::type)
      .def_ro("rows", &Block::rows)
      .def_prop_ro("name", [](const Block& self) { return self.raw.name(); })
      .def("slice",
           [](const Block& self, Index begin, Index end) {
             return Block{self.lender, self.raw.slice(begin, end, self.rows), self.type,
                          end - begin, self.row_length};
           })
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
      .def(nb::init<const Use&, const Queue*, std::uintptr_t>(), nb::arg(), nb::arg().none(),
           nb::arg())
      .def("lend", &Opened::lend)
      .def("end_loan", &Opened::end_loan)
      .def("close", &Opened::close);
  module.def("make_block", &make_block);
  module.def("borrow_block", &borrow_block);
}

}  // namespace runnel::python
