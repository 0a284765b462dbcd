#include "src/interpreter.hpp"

#include <cxxabi.h>
#include <unistd.h>

#include <atomic>
#include <utility>

#include "runnel/error.hpp"

namespace runnel::python {
namespace {

struct Dropped {
  PyObject* object;
  Dropped* next;
};

std::atomic<Dropped*> dropped = nullptr;  // It takes no lock, which a forked child might find held.
void (*on_return)() = nullptr;

void lock_again(PyThreadState* state) {
  try {
    PyEval_RestoreThread(state);
  } catch (const abi::__forced_unwind&) {
    // The interpreter ends a daemon thread in this way, which would abort in a destructor.
    for (;;) pause();
  }
}

void release_dropped() {
  if (dropped.load(std::memory_order_relaxed) == nullptr) return;
  const nb::error_scope keeps_error;
  for (Dropped* next = dropped.exchange(nullptr); next != nullptr;) {
    const std::unique_ptr<Dropped> node(std::exchange(next, next->next));
    Py_DECREF(node->object);
  }
}

/// The handler's exception stays set, and takes the place of the Error.
void check_signals() {
  lock_again(PyGILState_GetThisThreadState());
  const bool has_raised = PyErr_Occurred() != nullptr || PyErr_CheckSignals() != 0;
  PyEval_SaveThread();
  if (has_raised) throw Error(ErrorCode::invalid_state, "a signal interrupted the wait");
}

}  // namespace

Unlocked::Unlocked(detail::Interruption check)
    : state_(PyEval_SaveThread()), outer_check_(detail::exchange_interruption(check)) {}

Unlocked::~Unlocked() {
  detail::exchange_interruption(outer_check_);
  lock_again(state_);
  release_dropped();
  if (on_return != nullptr) on_return();
}

Waiting::Waiting() : Unlocked(check_signals) {}

Held hold(nb::handle object) {
  auto* const node = new Dropped{object.inc_ref().ptr(), nullptr};
  return {node->object, [node](PyObject*) {
            node->next = dropped.load();
            while (!dropped.compare_exchange_weak(node->next, node)) continue;
          }};
}

void on_each_return(void (*retry)()) { on_return = retry; }

}  // namespace runnel::python
