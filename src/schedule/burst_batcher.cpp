#include "schedule/burst_batcher.hpp"

#include <utility>

#include "schedule/observer.hpp"
#include "schedule/scheduler.hpp"

namespace runnel::detail {

BurstBatcher::BurstBatcher(Scheduler& scheduler, Timeline& timeline)
    : scheduler_(scheduler), timeline_(timeline), batch_(scheduler.backend(), false) {}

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
  return size >= shortest && work.as<Kernel>().code == first_code_ && batch_.new_shapes() % 128 < 4;
}

void BurstBatcher::begin_batch(const Work& work) {
  first_number_ = number_of(work.event);
  first_code_ = work.as<Kernel>().code;
}

/// Ends a batch in the middle of a burst.
void BurstBatcher::end_batch(Clock::time_point now, SentWork& sent) {
  constexpr std::chrono::milliseconds between_counts{5};
  Executor& executor = scheduler_.executor();
  const bool is_busy = now - std::exchange(batch_ended_, now) < busy_interval;
  if (is_busy && now - cores_counted_ > between_counts) {
    cores_counted_ = now;
    has_spare_core_ = executor.has_spare_core();
  }
  if (!is_busy || !has_spare_core_) return batch_.flush(sent);
  if (executor.is_launch_thread_asleep()) {
    batch_.flush(sent);  // It is woken all the same, for the next.
  } else if (!batch_.pass_on(sent)) {
    return;
  }
  if (!helper_.is_posted.exchange(true)) executor.post_to_launch_thread(helper_);
}

Batch* BurstBatcher::batch_for_new(const Work& work, SentWork& sent) {
  const Clock::time_point last = last_submission_.load(std::memory_order_relaxed);
  if (!is_worth_holding(work)) return nullptr;
  last_submission_.store(submitting, std::memory_order_relaxed);
  last_holdable_.store(number_of(work.event), std::memory_order_relaxed);
  const Clock::time_point now = scheduler_.time().now();
  // A program that has waited for the last kernel is likely to wait for this one.
  const std::uint64_t before = number_of(work.event) - 1;
  if (last < now - longest_gap || std::max(timeline_.completed(), timeline_.demanded()) >= before) {
    burst_began_ = now;
    return nullptr;
  }
  const Clock::duration hold = std::max<Clock::duration>(longest_hold, (now - burst_began_) / 3);
  if (!is_holding()) {
    batch_began_ = now;
  } else if (now - batch_began_ > hold || should_end_before(work)) {
    end_batch(now, sent);
    batch_began_ = scheduler_.time().now();
  } else {
    // So little is left to do that this time can stand for the submission's end.
    last_submission_.store(now, std::memory_order_relaxed);
    return &batch_;
  }
  begin_batch(work);
  return &batch_;
}

Batch* BurstBatcher::batch_for_backlog(const Work& work, SentWork& sent) {
  if (!is_worth_holding(work) || (work.next == nullptr && !is_holding())) return nullptr;
  if (is_holding() && should_end_before(work)) batch_.flush(sent);
  if (!is_holding()) begin_batch(work);
  return &batch_;
}

void BurstBatcher::watch(SentWork& sent) {
  if (is_watched_ || !is_holding() || is_watched_.exchange(true)) return;
  if (scheduler_.executor().post_after(period_, *this)) return;
  is_watched_ = false;
  batch_.flush(sent);
}

void BurstBatcher::end_submission(std::uint64_t number) {
  constexpr std::uint64_t longest_interruption = 16;
  const bool is_owed = last_submission_.load(std::memory_order_relaxed) == submitting;
  const std::uint64_t since = number - last_holdable_.load(std::memory_order_relaxed);
  if (!is_owed && (is_holding() || since > longest_interruption)) return;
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
