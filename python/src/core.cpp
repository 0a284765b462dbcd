// The extension `_core`. The package's Python code checks the arguments, and is the public face.
#include <nanobind/operators.h>

#include "runnel/version.hpp"
#include "src/parts.hpp"

namespace runnel::python {
namespace {

/// The exception from Python that is at the root of a failure, if there is one.
PyObject* raised_within(const std::exception& error) {
  try {
    std::rethrow_if_nested(error);
  } catch (const Raised& raised) {
    return raised.exception.get();
  } catch (const std::exception& cause) {
    return raised_within(cause);
  } catch (...) {
  }
  return nullptr;
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    if (PyErr_Occurred() != nullptr) return;  // From a signal's handler.
    const nb::object exception =
        raised_within(error) != nullptr
            ? nb::borrow(raised_within(error))
            : nb::module_::import_("runnel.errors")
                  .attr("error_of")(static_cast<int>(error.code()), nb::bytes(error.what()));
    PyErr_SetObject(exception.type().ptr(), exception.ptr());
  }
}

void bind_devices(nb::module_& module) {
  nb::class_<Device>(module, "Device", "Names a device. No query creates a CUDA context.")
      .def(
          "__init__", [](Device* self, std::string_view id) { new (self) Device(find_device(id)); },
          nb::arg("id"), "Takes 'host', 'cuda', 'cuda:N', 'emulated' or 'auto'.")
      .def("__str__", &Device::id)
      .def("__repr__", [](const Device& self) { return "Device('" + self.id() + "')"; })
      .def("__hash__", [](const Device& self) { return std::hash<std::string>{}(self.id()); })
      .def(nb::self == nb::self)  // NOLINT(misc-redundant-expression)
      .def_prop_ro("name", &Device::name, "The make and model.")
      .def_prop_ro("ordinal", &Device::ordinal, "Its number among those of its kind.")
      .def_prop_ro("memory_bytes", &Device::memory_bytes)
      .def_prop_ro("is_gpu", [](const Device& self) { return self.is_gpu(); });
  module.def("devices", &devices, Unlocks(), "The host, and then each GPU.");
  module.def("default_device", &default_device, Unlocks(),
             "The device that RUNNEL_DEVICE names, else this process's GPU, else the host.");
}

}  // namespace
}  // namespace runnel::python

NB_MODULE(_core, module) {
  using namespace runnel::python;
  nb::set_leak_warnings(false);  // A failure keeps its exception for the life of the process.
  nb::register_exception_translator(translate);
  module.attr("version") = runnel::version();
  bind_devices(module);
  bind_arrays(module);
  bind_loans(module);
  bind_queues(module);
  bind_tasks(module);
  bind_kernels(module);
  bind_sets(module);
  bind_halos(module);
  module.def("finish_work", &runnel::detail::finish_runnable_work, Unlocks());
  module.def("refuse_tasks", &refuse_tasks);
}
