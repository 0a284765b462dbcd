#include "schedule/backpressure.hpp"

#include <algorithm>

namespace runnel::detail {

void Backpressure::reset() {
  const Guard guard(lock_);
  stalled_.store(false, std::memory_order_relaxed);
  patience_ = {};
  size_when_patience_grew_ = 0;
}

void Backpressure::note_stall(const Backlog& backlog, Clock::time_point since) {
  const Guard guard(lock_);
  if (stalled_.exchange(true)) return;
  stalled_at_ = backlog.progress;
  stalled_since_ = since;
  size_when_stalled_ = backlog.size;
}

Clock::duration Backpressure::time_to_wait(const Backlog& backlog, Clock::duration least,
                                           Clock::time_point now) {
  const Guard guard(lock_);
  if (stalled_ && backlog.progress == stalled_at_) return trickle;
  // Slow work lets the backlog grow with each stall. Work that moves as soon as a little more is
  // submitted was waiting for that, and patience only delays it.
  constexpr std::uint64_t few = 16;
  const std::uint64_t reference = std::max(size_when_patience_grew_, backlog.limit);
  if (!stalled_.exchange(false)) return std::max(patience_, least);
  if (backlog.size < size_when_stalled_ + few) {
    patience_ /= 2;
  } else if (backlog.size > reference + reference / 4) {
    patience_ = std::max(patience_, 2 * (now - stalled_since_));
    size_when_patience_grew_ = backlog.size;
  }
  return std::max(patience_, least);
}

void Backpressure::apply(TimeSource& time, const std::function<Backlog()>& measure) {
  Backlog backlog = measure();
  if (backlog.size <= backlog.limit) return reset();
  // A task or a message may be waiting for this thread, so those get patience only as they move.
  Clock::duration earned = trickle;
  while (backlog.size > backlog.limit / 2) {
    const Root root = root_of(backlog.relief);
    if (root.needs_program()) break;
    const bool may_need_submitter =
        root.kind == Root::Kind::task || root.kind == Root::Kind::message;
    const Clock::time_point start = time.now();
    time.wait_for(backlog.stage, backlog.relief,
                  time_to_wait(backlog, may_need_submitter ? earned : first_patience, start));
    const std::uint64_t before = backlog.progress;
    backlog = measure();
    if (backlog.size > backlog.limit / 2 && backlog.progress == before) {
      return note_stall(backlog, start);
    }
    earned = std::min<Clock::duration>(2 * earned, first_patience);
  }
  reset();
}

}  // namespace runnel::detail
