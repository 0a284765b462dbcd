// Arrays over the caller's memory.
#include <cstdio>
#include <cstdlib>

#include "array/tracked_work.hpp"
#include "core/errors.hpp"
#include "core/process.hpp"
#include "core/waiting.hpp"
#include "schedule/scheduler.hpp"

namespace runnel::detail {

void ArrayState::borrow(const void* data, bool writable, Device where, Event ready) {
  if (count_ > 0 && data == nullptr) {
    throw_error(ErrorCode::invalid_argument, "borrow: the pointer is null, with {} elements",
                count_);
  }
  if (count_ > 0 && !is_host(where)) backend_of(where).check_lent(data);
  std::unique_ptr<Loan> loan(new Loan{where, {data, bytes_of(count_), writable}, name()});
  lock.assume_held();  // No other thread knows of the array yet.
  add_replica(Replica::borrow(*this, where, data));
  Range& all = ranges.at(0);
  all.record(Access::overwrite, where, where, ready);
  if (count_ > 0) {
    for (const Event former : list_loan(loan->memory, loan->name)) {
      all.writers.push_back(Dependency::after(former));
    }
  }
  loan_ = std::move(loan);
}

Event ArrayState::give_back() {
  if (count_ == 0) return {};
  enter_runtime();
  const Guard guard(loan_->giving_back);
  if (loan_->returned) return *loan_->returned;
  Uses uses;
  uses.push_back({this, 0, count_, Access::write, nullptr});
  auto work = std::make_unique<ArrayWork>("give_back", *this);
  LaneSet& lanes = scheduler_of(loan_->where).housekeeping();
  Placement placement{};
  {
    Transaction transaction(uses, loan_->where);
    transaction.plan(*work);
    loan_->last_uses = work->dependencies;
    placement = lanes.place(std::move(work));
    transaction.commit(placement.event);
    loan_->returned = placement.event;
  }
  note_loans_end(loan_->memory, loan_->name, placement.event);
  dispatch(placement);
  return placement.event;
}

void ArrayState::end_loan() noexcept {
  if (is_forked_child()) return;
  try {
    // A body's copy of the array is no handle, and may be in give_back() on another thread.
    bool was_given_back = false;
    if (const Guard guard(loan_->giving_back); loan_->returned) was_given_back = true;
    const Event returned = give_back();
    const Failure* failure = nullptr;
    if (await_quietly(Stage::done, returned)) {
      failure = failure_of(returned);
    } else {
      for (const Dependency& use : loan_->last_uses) {
        outwait(use.event);
        if (failure == nullptr) failure = use.failure();
      }
    }
    if (failure == nullptr || (was_given_back && failure->was_seen())) return;
    failure->note_harm();
    report_lost_writes(failure->message().c_str());
  } catch (const std::exception& error) {
    report_lost_writes(error.what());
    Failure::make("giving borrowed memory back", std::current_exception()).note_harm();
    // The caller may free it next, so nothing may go on using it.
    const Guard giving_back(loan_->giving_back);
    SmallVector<Event, 8> uses;
    {
      const Guard guard(lock);
      loan_->returned.emplace();
      uses = last_uses();
    }
    for (const Event use : uses) outwait(use);
    note_loans_end(loan_->memory, loan_->name, {});
  }
}

void ArrayState::report_lost_writes(const char* cause) const noexcept {
  std::fprintf(stderr, "runnel: the memory that %s borrowed may be out of date: %s\n",
               describe_array(name()).c_str(), cause);
}

/// The caller may free the memory next, so a use that cannot be waited for would corrupt it.
void ArrayState::outwait(Event use) const noexcept {
  // A body on the CPU that lets go of the array has made its last use of it.
  if (same_event(use, this_thread_state().running_on_cpu)) return;
  if (await_quietly(Stage::done, use)) return;
  std::fprintf(
      stderr,
      "runnel: the last handle to %s, which is borrowed, was dropped by a body or under an "
      "access that its pending work waits for; keep a handle until give_back() is done\n",
      describe_array(name()).c_str());
  std::abort();
}

void ArrayState::refuse_write() const {
  throw_error(ErrorCode::invalid_state,
              "cannot write {}, which borrows const memory; write a clone() of it",
              describe_array(name()));
}

void RawArray::borrow(const void* data, bool writable, Device where, Event ready) const {
  state_->borrow(data, writable, where, ready);
}

Event RawArray::give_back() const {
  if (state_ == nullptr || state_->loan() == nullptr) {
    throw_error(ErrorCode::invalid_state, "give_back: {} is not borrowed", describe_array(name()));
  }
  return state_->give_back();
}

}  // namespace runnel::detail
