// Submits code that was compiled at run time as the body of a loop or a reduction. Its payload is
// a pointer to its Program, and then the `Arguments` that include/frame.hpp describes.
#include <dlfcn.h>

#include <cstring>
#include <limits>
#include <memory>

#include "src/parts.hpp"

namespace runnel::python {
namespace {

using detail::RawView;

static_assert(sizeof(RawView) == 40 && offsetof(RawView, data) == 0, "frame.hpp counts on this");
constexpr std::size_t most_slots = 65;

enum class Passing { value, read, write };

/// Pending work and the backend point to one, so it is never destroyed.
struct Program : detail::BodyType {
  std::vector<std::pair<Passing, int>> parameters;
  std::size_t views = 1, scalars = 0;  ///< The first view is of the points.
  void (*host_code)(const void* arguments, Index count, void* result,
                    decltype(&detail::run_host_loop) loop) = nullptr;
  std::string cubin;
  detail::BodyHistory own_history;
  void* notes = nullptr;
};

struct Arguments {
  const Program* program;
  std::vector<RawView> views;
  std::uint64_t scalars[most_slots];
};

const Program& program_in(const void* payload) {
  return **static_cast<const Program* const*>(payload);
}
RawView* views_in(void* payload) {
  return reinterpret_cast<RawView*>(static_cast<const Program**>(payload) + 1);
}

void construct_payload(void* payload, const void* parts) {
  const auto& given = *static_cast<const Arguments*>(parts);
  *static_cast<const Program**>(payload) = given.program;
  void* const past =
      std::uninitialized_copy(given.views.begin(), given.views.end(), views_in(payload));
  std::memcpy(past, given.scalars, given.program->scalars * sizeof(std::uint64_t));
}

void run_on_cpu(const void* payload, Index count, void* result) {
  program_in(payload).host_code(views_in(const_cast<void*>(payload)), count, result,
                                &detail::run_host_loop);
}

/// The backend has loaded the driver, and has made the context current.
int load_on_gpu(const detail::KernelCode& code, void** function) {
  static void* const driver = dlopen("libcuda.so.1", RTLD_NOW);
  const auto load =
      reinterpret_cast<int (*)(void**, const void*)>(dlsym(driver, "cuModuleLoadData"));
  const auto find =
      reinterpret_cast<int (*)(void**, void*, const char*)>(dlsym(driver, "cuModuleGetFunction"));
  void* loaded = nullptr;
  const int status = load(&loaded, static_cast<const Program&>(code).cubin.data());
  return status != 0 ? status : find(function, loaded, "runnel_run");
}

Program* make_program(const std::vector<std::pair<int, int>>& parameters, std::size_t reduced_bytes,
                      std::uintptr_t host_code, const nb::bytes& cubin) {
  static bool is_resident = true;  // Python unloads no extension.
  if (parameters.size() > most_slots) throw nb::value_error("a Kernel has up to 64 parameters");
  auto program = std::make_unique<Program>();
  for (const auto& [passing, type] : parameters) {
    program->parameters.emplace_back(static_cast<Passing>(passing), type);
    ++(static_cast<Passing>(passing) == Passing::value ? program->scalars : program->views);
  }
  program->domain_bytes = sizeof(void*);
  program->bytes = sizeof(void*) + program->views * sizeof(RawView) + program->scalars * 8;
  program->alignment = alignof(RawView);
  program->construct = construct_payload;
  program->destroy = [](void* payload) noexcept {
    std::destroy_n(views_in(payload), program_in(payload).views);
  };
  program->is_resident = &is_resident;
  program->history = &program->own_history;
  if (host_code != 0) {
    program->host_code = reinterpret_cast<decltype(Program::host_code)>(host_code);
    program->run = run_on_cpu;
    return program.release();
  }
  program->cubin.assign(cubin.c_str(), cubin.size());
  program->find_kernel = load_on_gpu;
  program->list_arguments = [](void* payload, void** arguments) {
    *arguments = views_in(payload);
    return arguments + 1;
  };
  program->reduced_bytes = (reduced_bytes + 3) / 4 * 4;
  program->cache = &program->notes;
  return program.release();
}

/// Gives false unless the object is a number that the type can hold.
bool pack_scalar(nb::handle object, int type, std::uint64_t& slot) {
  slot = 0;
  return with_storage(type, [&]<class T>(T value) {
    if (type == boolean) {
      const int truth = PyNumber_Check(object.ptr()) != 0 ? PyObject_IsTrue(object.ptr()) : -1;
      if (truth < 0) return false;
      value = static_cast<T>(truth);
    } else if constexpr (std::is_floating_point_v<T>) {
      value = static_cast<T>(PyFloat_AsDouble(object.ptr()));
      if (value == -1 && PyErr_Occurred() != nullptr) return false;
    } else {
      const nb::object whole = nb::steal(PyNumber_Index(object.ptr()));
      if (!whole.is_valid() || !nb::try_cast(whole, value, false)) return false;
    }
    std::memcpy(&slot, &value, sizeof value);
    return true;
  });
}

/// `kernel._refuse(place, value)` raises the error for an argument that does not fit.
Event launch(const Program& program, const Queue& queue, Index count, const Block* points,
             nb::handle kernel, const nb::tuple& values, std::string_view name,
             const std::vector<Event>& after, const Block* result) {
  static const nb::handle block_attribute = PyUnicode_InternFromString("_block");
  if (values.size() != program.parameters.size()) kernel.attr("_refuse")(-1, values.size());
  Arguments given;
  given.program = &program;
  given.views.reserve(program.views);
  given.views.push_back(points == nullptr ? RawView() : points->raw.view(Access::read));
  std::uint64_t* scalar = given.scalars;
  for (std::size_t place = 0; place < values.size(); ++place) {
    const auto [passing, type] = program.parameters.at(place);
    const nb::handle value = values[place];
    if (passing == Passing::value) {
      if (pack_scalar(value, type, *scalar++)) continue;
    } else if (const Block* block = nullptr;
               nb::try_cast(nb::getattr(value, block_attribute, nb::none()), block, false) &&
               block != nullptr && block->type == type) {
      given.views.push_back(
          block->raw.view(passing == Passing::read ? Access::read : Access::write));
      continue;
    }
    PyErr_Clear();
    kernel.attr("_refuse")(place, value);
  }
  const Unlocked unlocked;
  const Operation operation = result == nullptr ? Operation::parallel_for : Operation::reduce;
  return detail::Embedding::submit(
      queue, {operation, program, &given, count, result == nullptr ? nullptr : &result->raw},
      {name, after});
}

}  // namespace

void bind_kernels(nb::module_& module) {
  nb::class_<Program>(module, "Program")
      .def("launch", &launch, nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg(),
           nb::arg(), nb::arg(), nb::arg().none());
  module.def("make_program", &make_program, nb::rv_policy::reference);
}

}  // namespace runnel::python
