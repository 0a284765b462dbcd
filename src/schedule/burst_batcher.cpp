#include "schedule/burst_batcher.hpp"

#include "schedule/observer.hpp"
#include "schedule/scheduler.hpp"

namespace runnel::detail {

BurstBatcher::BurstBatcher(Scheduler& scheduler, Timeline& timeline)
    : scheduler_(scheduler), timeline_(timeline), batch_(scheduler.backend()) {}

bool BurstBatcher::is_worth_holding(const Work& work) const {
  return work.may_be_held && work.is<Kernel>() && work.as<Kernel>().count < large_count &&
         !(work.observed && tools_need_single_launches()) && !scheduler_.backend().graphs_leak();
}

/// A batch that ends where its first kernel comes again holds whole steps of a program that repeats
/// itself, so the next has the same shape. While that finds no repeats, most batches are made as
/// long as the longest chain instead.
bool BurstBatcher::should_end_before(const Work& work) const {
  constexpr std::uint64_t shortest = 16;
  const std::uint64_t size = number_of(work.event) - first_number_;
  if (size >= GraphCache::longest_chain) return true;
  return size >= shortest && work.as<Kernel>().code == first_code_ && batch_.new_shapes() % 32 < 4;
}

Batch* BurstBatcher::make_room_for(const Work& work, SentWork& sent) {
  if (is_holding() && should_end_before(work)) batch_.flush(sent);
  if (!is_holding()) {
    first_number_ = number_of(work.event);
    first_code_ = work.as<Kernel>().code;
  }
  return &batch_;
}

Batch* BurstBatcher::batch_for_new(const Work& work, SentWork& sent) {
  const Clock::time_point last = last_submission_.load(std::memory_order_relaxed);
  last_submission_.store(submitting, std::memory_order_relaxed);
  if (!is_worth_holding(work)) return nullptr;
  const Clock::time_point now = scheduler_.time().now();
  // A program that has waited for the last kernel is likely to wait for this one.
  const std::uint64_t before = number_of(work.event) - 1;
  if (last < now - longest_gap || std::max(timeline_.completed(), timeline_.demanded()) >= before) {
    burst_began_ = now;
    return nullptr;
  }
  if (now - batch_began_ > std::max<Clock::duration>(longest_hold, (now - burst_began_) / 3)) {
    flush(sent);
  }
  const bool was_holding = is_holding();
  Batch* const batch = make_room_for(work, sent);
  if (is_holding()) {
    // So little is left to do that this time can stand for the submission's end.
    last_submission_.store(now, std::memory_order_relaxed);
  } else {
    batch_began_ = was_holding ? scheduler_.time().now() : now;
  }
  return batch;
}

Batch* BurstBatcher::batch_for_backlog(const Work& work, SentWork& sent) {
  if (!is_worth_holding(work) || (work.next == nullptr && !is_holding())) return nullptr;
  return make_room_for(work, sent);
}

void BurstBatcher::watch(SentWork& sent) {
  if (is_watched_ || !is_holding() || is_watched_.exchange(true)) return;
  if (scheduler_.executor().post_after(period_, *this)) return;
  is_watched_ = false;
  batch_.flush(sent);
}

void BurstBatcher::end_submission() {
  if (is_holding() && last_submission_.load(std::memory_order_relaxed) != submitting) return;
  last_submission_.store(scheduler_.time().now(), std::memory_order_relaxed);
}

void BurstBatcher::run() noexcept {
  const Clock::time_point last = last_submission_.load(std::memory_order_relaxed);
  const Clock::time_point now = scheduler_.time().now();
  if (is_holding() && last < now - 4 * longest_gap) {
    batch_.flush();
    period_ = shortest_period;
  } else {
    period_ = std::min<Clock::duration>(period_ + period_ / 8, longest_period);
  }
  // Posting the timer costs a submitter a system call, so it goes on through short pauses.
  if (last < now - longest_period / 2) {
    period_ = shortest_period;
    is_watched_ = false;
    if (!is_holding() || is_watched_.exchange(true)) return;
  }
  scheduler_.executor().post_after(period_, *this);
}

}  // namespace runnel::detail
