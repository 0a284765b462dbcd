// The parts of the extension `_core`.
#pragma once

#include <stdexcept>

#include "src/values.hpp"

namespace runnel::python {

void bind_arrays(nb::module_& module);
void bind_loans(nb::module_& module);
void bind_queues(nb::module_& module);
void bind_tasks(nb::module_& module);
void bind_kernels(nb::module_& module);
void bind_sets(nb::module_& module);
void bind_halos(nb::module_& module);

/// An exception from Python, on its way to a waiter.
struct Raised : std::runtime_error {
  Raised(const char* text, Held raised) : std::runtime_error(text), exception(std::move(raised)) {}

  Held exception;
};

/// Counts something that only Python code can end, and that pending work may be waiting for: a
/// task's body, an open access or a user event. It is made and dropped with the lock held.
struct Obstacle {
  Obstacle() { ++count; }
  Obstacle(const Obstacle&) = delete;
  Obstacle& operator=(const Obstacle&) = delete;
  ~Obstacle() { --count; }

  static inline int count = 0;
};

/// From now on, a task that is written in Python fails instead of running.
void refuse_tasks();

}  // namespace runnel::python
