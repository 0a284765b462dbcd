#include "src/loans.hpp"

#include <algorithm>
#include <cstring>

#include "runnel/detail/host_lease.hpp"
#include "src/parts.hpp"

namespace runnel::python {

constexpr auto real_code = static_cast<std::uint8_t>(nb::dlpack::dtype_code::Float);
constexpr auto complex_code = static_cast<std::uint8_t>(nb::dlpack::dtype_code::Complex);

const std::array<nb::dlpack::dtype, 14> dtypes = {
    nb::dtype<std::int8_t>(),   nb::dtype<std::uint8_t>(),  nb::dtype<std::int16_t>(),
    nb::dtype<std::uint16_t>(), nb::dtype<std::int32_t>(),  nb::dtype<std::uint32_t>(),
    nb::dtype<std::int64_t>(),  nb::dtype<std::uint64_t>(), nb::dtype<float>(),
    nb::dtype<double>(),        nb::dtype<bool>(),          {real_code, 16, 1},
    {complex_code, 64, 1},      {complex_code, 128, 1}};

/// What a NumPy array lies over: the array's own memory, or else a copy.
struct HostMemory {
  std::unique_ptr<detail::HostLease> lease;
  std::vector<std::byte> copy;
};

/// Streams are numbered as in DLPack.
struct GpuScope {
  static constexpr std::intptr_t unordered = -1, legacy = 1;

  static void order(std::intptr_t earlier, std::intptr_t later) {
    nb::module_::import_("runnel.driver").attr("order_streams")(earlier, later);
  }

  void admit(std::intptr_t consumer) {
    if (has_ended) throw nb::buffer_error("this loan has ended with its task or with statement");
    if (consumer == unordered || consumer == stream) return;
    if (!is_fenced) order(stream, consumer);
    if (std::ranges::count(others, consumer) == 0) others.push_back(consumer);
  }

  int ordinal;
  std::intptr_t stream;
  bool is_fenced;
  bool has_ended = false;
  std::vector<std::intptr_t> others = {};
};

namespace {

struct Loan {
  std::shared_ptr<GpuScope> scope;
  detail::RawView view;
  int type;
  nb::object shape;
};

template <class Framework>
nb::object wrap(void* data, int type, nb::handle shape, nb::handle owner, int kind, int ordinal) {
  const auto extents = nb::cast<std::vector<std::size_t>>(shape);
  return nb::ndarray<Framework>(data, extents.size(), extents.data(), owner, nullptr,
                                dtypes.at(type), kind, ordinal)
      .cast(nb::rv_policy::reference);
}

nb::object export_loan(nb::pointer_and_handle<Loan> self, std::optional<std::intptr_t> stream,
                       nb::handle max_version, nb::handle dl_device, nb::handle copy) {
  static const nb::handle method = PyUnicode_InternFromString("__dlpack__");
  static const nb::handle keywords =
      nb::make_tuple(nb::steal(PyUnicode_InternFromString("max_version")),
                     nb::steal(PyUnicode_InternFromString("dl_device")),
                     nb::steal(PyUnicode_InternFromString("copy")))
          .release();
  const Loan& loan = *self.p;
  loan.scope->admit(stream.value_or(0) != 0 ? *stream : GpuScope::legacy);
  const nb::object memory = wrap<nb::array_api>(loan.view.data, loan.type, loan.shape, self.h,
                                                nb::device::cuda::value, loan.scope->ordinal);
  const std::array arguments = {memory.ptr(), max_version.ptr(), dl_device.ptr(), copy.ptr()};
  PyObject* capsule = PyObject_VectorcallMethod(method.ptr(), arguments.data(), 1, keywords.ptr());
  if (capsule == nullptr) throw nb::python_error();
  return nb::steal(capsule);
}

void forbid_writing(nb::handle array) noexcept {
  const nb::error_scope keeps_error;
  Py_XDECREF(PyObject_CallMethod(array.ptr(), "setflags", "O", Py_False));
}

}  // namespace

Scope::Scope(Device device, NativeStream stream, bool is_fenced) {
  if (!device.is_gpu()) return;
  const auto handle =
      stream == nullptr ? GpuScope::legacy : reinterpret_cast<std::intptr_t>(stream);
  on_gpu_ = std::make_shared<GpuScope>(GpuScope{device.ordinal(), handle, is_fenced});
}

nb::object Scope::lend(const detail::RawView& view, int type, nb::handle shape) {
  if (on_gpu_) return nb::cast(Loan{on_gpu_, view, type, nb::borrow(shape)});
  const auto memory = std::make_shared<HostMemory>();
  on_cpu_.push_back({nb::object(), memory, nullptr});
  memory->lease = detail::HostLease::try_take(view);
  void* data = view.data;
  if (!memory->lease) {
    const auto* const first = static_cast<const std::byte*>(view.data);
    const std::size_t bytes = view.count * with_storage(type, [](auto one) { return sizeof one; });
    memory->copy.reserve(1);  // NumPy wants an address for no elements too.
    memory->copy.assign(first, first + bytes);
    data = memory->copy.data();
    if (view.access != Access::read) on_cpu_.back().copy_back_to = view.data;
  }
  using Owner = std::shared_ptr<HostMemory>;
  const nb::capsule owner(new Owner(memory),
                          [](void* held) noexcept { delete static_cast<Owner*>(held); });
  on_cpu_.back().array = wrap<nb::numpy>(data, type, shape, owner, nb::device::cpu::value, 0);
  if (view.access == Access::read) forbid_writing(on_cpu_.back().array);
  return on_cpu_.back().array;
}

/// The copies go back first, since one may be of a part of an array that a lease then moves.
void Scope::end_on_cpu() noexcept {
  for (OnCpu& lent : on_cpu_) {
    if (lent.array.is_valid()) forbid_writing(lent.array);
    lent.array.reset();
    if (lent.copy_back_to == nullptr) continue;
    std::ranges::copy(lent.memory->copy, static_cast<std::byte*>(lent.copy_back_to));
  }
  for (const OnCpu& lent : on_cpu_) {
    if (lent.memory->lease) lent.memory->lease->end(lent.memory.use_count() > 1);
  }
  on_cpu_.clear();
}

void Scope::end(bool is_fenced) {
  end_on_cpu();
  if (!on_gpu_ || std::exchange(on_gpu_->has_ended, true) || is_fenced) return;
  for (const std::intptr_t other : on_gpu_->others) GpuScope::order(other, on_gpu_->stream);
}

void bind_loans(nb::module_& module) {
  const nb::class_<Use> use(
      module, "Use",
      "What a task will do with an array, from `Array.read`, `write` or `overwrite`.");
  nb::class_<Loan>(
      module, "Loan",
      "Memory on a GPU, for `cupy.from_dlpack` or `torch.from_dlpack`, with no copy.\n\n"
      "What they give must not be used after the scope, nor be written if the loan is for\n"
      "reading. The stream that is current in that call is ordered after the data, and before\n"
      "later uses of it.")
      .def_ro("shape", &Loan::shape)
      .def_prop_ro("dtype",
                   [](const Loan& self) -> nb::object {
                     return nb::module_::import_("runnel.dtypes").attr("DTYPES")[self.type];
                   })
      .def("__dlpack_device__",
           [](const Loan& self) {
             return std::pair<int, int>(nb::device::cuda::value, self.scope->ordinal);
           })
      .def("__dlpack__", &export_loan, nb::kw_only(), nb::arg("stream") = nb::none(),
           nb::arg("max_version") = nb::none(), nb::arg("dl_device") = nb::none(),
           nb::arg("copy") = nb::none());
  module.def("use", [](const Block& block, nb::tuple shape, int access) {
    return Use{block, std::move(shape), block.raw.view(static_cast<Access>(access))};
  });
}

}  // namespace runnel::python
