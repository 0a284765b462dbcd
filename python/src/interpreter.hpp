// Living with the interpreter's lock. A call into Runnel that may wait, or run a task, lets go of
// it. Runnel's threads take it only to run a task's body, when they hold no lock of their own.
#pragma once

#include <nanobind/nanobind.h>

#include <memory>

#include "runnel/detail/interruption.hpp"

namespace runnel::python {

namespace nb = nanobind;

class Unlocked {
 public:
  Unlocked() : Unlocked(nullptr) {}
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
  ~Unlocked();

 protected:
  explicit Unlocked(detail::Interruption check);

 private:
  PyThreadState* state_;
  detail::Interruption outer_check_;
};

/// The same, and a signal's handler may end the wait by raising an exception.
struct Waiting : Unlocked {
  Waiting();
};

using Unlocks = nb::call_guard<Unlocked>;
using Waits = nb::call_guard<Waiting>;

/// A reference that any thread may drop. The object is released when a call next returns to Python.
using Held = std::shared_ptr<PyObject>;
Held hold(nb::handle object);

/// Has `retry` called, with the lock, each time that a call returns to Python.
void on_each_return(void (*retry)());

}  // namespace runnel::python
