// Accesses: uses of an array that last for as long as the program holds them open.
#include <utility>

#include "array/transaction.hpp"
#include "core/process.hpp"
#include "core/waiting.hpp"

namespace runnel::detail {

RawAccess RawArray::open_on_host(Access access) const {
  RawAccess opened;
  if (count_ == 0) return opened;
  enter_runtime();
  Uses uses;
  uses.push_back(use_of(*this, access));
  const Use& use = uses[0];
  Work turn;
  Replica* replica = nullptr;
  {
    Transaction transaction(uses, Device{});
    transaction.plan(turn);
    replica = &state_->replica_on(Device{});
    opened.closed_ = open_manual_event();
    timeline_of(opened.closed_)->set_holder(&this_thread_state());
    opened.state_ = state_;
    state_->retain();
    state_->open_accesses.push_back(
        {opened.closed_, &this_thread_state(), use.begin, use.end, access != Access::read});
    transaction.commit_tentatively(opened.closed_);
  }
  for (const Dependency& dependency : turn.dependencies) await(Stage::done, dependency.event);
  for (const Dependency& dependency : turn.dependencies) {
    if (const Failure* failure = dependency.failure()) failure->raise();
  }
  opened.data_ = replica->bind_now() + state_->bytes_of(first_);
  return opened;
}

RawAccess::RawAccess(RawAccess&& other) noexcept
    : data_(std::exchange(other.data_, nullptr)),
      state_(std::exchange(other.state_, nullptr)),
      closed_(other.closed_) {}

RawAccess& RawAccess::operator=(RawAccess&& other) noexcept {
  if (this != &other) {
    close();
    data_ = std::exchange(other.data_, nullptr);
    state_ = std::exchange(other.state_, nullptr);
    closed_ = other.closed_;
  }
  return *this;
}

RawAccess::~RawAccess() { close(); }

void RawAccess::close() noexcept {
  if (state_ == nullptr || is_forked_child()) return;
  {
    const std::lock_guard guard(state_->lock);
    state_->open_accesses.erase_if(
        [this](const ArrayState::OpenAccess& open) { return same_event(open.closed, closed_); });
  }
  close_manual_event(closed_);
  std::exchange(state_, nullptr)->release();
}

}  // namespace runnel::detail
