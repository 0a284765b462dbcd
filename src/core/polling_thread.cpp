#include "core/polling_thread.hpp"

#include <utility>

#include "core/this_thread.hpp"

namespace runnel::detail {

OwnLoops::OwnLoops(bool is_polling_thread)
    : outer_(std::exchange(this_thread_state().submits_own_loops, is_polling_thread)) {}

OwnLoops::~OwnLoops() { this_thread_state().submits_own_loops = outer_; }

ResumedLoops::ResumedLoops() : outer_(std::exchange(this_thread_state().resumed_loops, this)) {}

ResumedLoops::~ResumedLoops() {
  this_thread_state().resumed_loops = outer_;
  while (first_ != nullptr) std::exchange(first_, first_->next_runnable)->run();
}

void ResumedLoops::add(Runnable& lane) { lane.next_runnable = std::exchange(first_, &lane); }

}  // namespace runnel::detail
