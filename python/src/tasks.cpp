// Tasks and host tasks that are written in Python.
#include <atomic>

#include "src/loans.hpp"
#include "src/parts.hpp"

namespace runnel::python {
namespace {

std::atomic<bool> refuses_tasks = false;

void require_interpreter() {
  if (refuses_tasks) throw Error(ErrorCode::invalid_state, "the interpreter has shut down");
}

struct RunningTask {
  Device device;
  std::uintptr_t stream;
  bool has_promised = false;
};

struct PythonBody {
  /// An argument that was a Use.
  struct Lent {
    detail::RawView view;
    std::size_t place;
    int type;
  };

  void operator()() const { call(nullptr); }
  void operator()(Task& task) const { call(&task); }

  void call(Task* task) const {
    require_interpreter();
    const nb::gil_scoped_acquire locked;
    const Obstacle running;
    NativeStream stream = task != nullptr ? task->stream() : nullptr;
    const nb::object own = nb::cast(RunningTask{device, reinterpret_cast<std::uintptr_t>(stream)});
    Scope scope(device, stream, is_fenced);
    const auto end = [&] {
      const bool has_promised = nb::inst_ptr<RunningTask>(own)->has_promised;
      scope.end(is_fenced && !has_promised);
      if (has_promised) task->promise_stream_order();
    };
    try {
      call_function(task != nullptr ? nb::handle(own) : nb::handle(), scope);
    } catch (const nb::python_error& error) {
      // A failure is kept for good, and the frames' variables must not be.
      nb::module_::import_("traceback").attr("clear_frames")(error.traceback());
      end();
      throw Raised(error.what(), hold(error.value()));
    }
    end();
  }

  void call_function(nb::handle task, Scope& scope) const {
    const auto given = nb::borrow<nb::list>(values.get());
    std::vector<PyObject*> arguments;
    arguments.reserve(given.size());
    if (task.is_valid()) arguments.push_back(task.ptr());
    std::vector<nb::object> loans;
    loans.reserve(lent.size());
    for (std::size_t place = 1; place < given.size(); ++place) {
      nb::handle value = given[place];
      if (loans.size() < lent.size() && lent[loans.size()].place == place) {
        const Lent& next = lent[loans.size()];
        value = loans.emplace_back(scope.lend(next.view, next.type, value));
      }
      arguments.push_back(value.ptr());
    }
    const nb::object result =
        nb::steal(PyObject_Vectorcall(given[0].ptr(), arguments.data(), arguments.size(), nullptr));
    if (!result.is_valid()) throw nb::python_error();
  }

  Held values;  ///< The function and then its arguments, with a shape in the place of each Use.
  std::vector<Lent> lent;
  Device device;
  bool is_fenced;
};

/// A negative `completion` asks for a host task.
Event submit_task(const Queue& queue, nb::handle function, const nb::tuple& arguments,
                  std::string_view name, const std::vector<Event>& after, int completion) {
  static const nb::handle block_attribute = PyUnicode_InternFromString("_block");
  require_interpreter();
  nb::list values;
  values.append(function);
  const auto kind = static_cast<Completion>(std::max(completion, 0));
  PythonBody body{
      hold(values), {}, completion < 0 ? Device{} : queue.device(), kind != Completion::stream};
  for (const nb::handle value : arguments) {
    if (const Use* use = nullptr; nb::try_cast(value, use, false) && use != nullptr) {
      body.lent.push_back({use->view, values.size(), use->block.type});
      values.append(use->shape);
    } else if (nb::hasattr(value.type(), block_attribute) &&
               nb::isinstance<Block>(value.attr(block_attribute))) {
      const std::string place = std::to_string(values.size() - 1);
      throw nb::type_error(
          ("argument " + place + " is an Array; pass its read() or its write()").c_str());
    } else {
      values.append(value);
    }
  }
  const Unlocked unlocked;
  if (completion < 0) return queue.host_task(body, {name, after});
  return queue.task(body, {name, after, kind});
}

}  // namespace

void refuse_tasks() { refuses_tasks = true; }

void bind_tasks(nb::module_& module) {
  nb::class_<RunningTask>(
      module, "Task",
      "A running task. Work on its `stream` follows its predecessors; that is 0 on the CPU.")
      .def_ro("device", &RunningTask::device)
      .def_prop_ro(
          "stream",
          [](const RunningTask& self) {
            static const nb::handle stream_class =
                nb::object(nb::module_::import_("runnel.streams").attr("Stream")).release();
            return stream_class(self.stream);
          })
      .def(
          "promise_stream_order", [](RunningTask& self) { self.has_promised = true; },
          "Makes this one task end as under `completion='stream'`.");
  module.def("submit_task", &submit_task);
}

}  // namespace runnel::python
