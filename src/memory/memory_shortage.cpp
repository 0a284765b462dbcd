// What the memory manager does when a pool cannot meet a request.
#include "core/errors.hpp"
#include "memory/memory_manager.hpp"

namespace runnel::detail {
namespace {

bool will_end_by_itself(Event holder) { return root_of(holder).kind == Root::Kind::running; }

/// The last work of each timeline, unless that is known to wait for the program, for this thread or
/// for `user`.
EventList runnable_work_apart_from(Event user) {
  EventList tails;
  for (Timeline* timeline = Timeline::newest(); timeline != nullptr; timeline = timeline->older()) {
    const bool is_users = timeline == timeline_of(user);
    const Event tail = is_users ? predecessor_of(user) : timeline->at(timeline->submitted());
    if (timeline->is_manual() || has_reached(Stage::done, tail)) continue;
    const Root root = root_of(tail);
    const bool follows_user = !is_users && timeline_of(root.event) == timeline_of(user) &&
                              number_of(root.event) >= number_of(user);
    if (!root.needs_program() && root.kind != Root::Kind::memory && !follows_user) {
      tails.push_back(tail);
    }
  }
  return tails;
}

}  // namespace

void MemoryManager::refuse(const Shortage& shortage, const Findings& findings) {
  const Pool& pool = shortage.pool;
  const std::size_t capacity = pool.ceiling();
  std::string more = capacity == pool.limit() ? " (RUNNEL_MEMORY_LIMIT)" : "";
  if (shortage.footprint > pool_bytes_of(shortage.purpose_bytes) && !shortage.own.empty()) {
    more += fmt::format(". The operation's arrays take {} bytes together", shortage.footprint);
  }
  if (findings.host_is_full) {
    more += ". The host has no room for the arrays that could be evicted";
  } else if (!findings.holders.empty() || findings.has_doomed) {
    more += ". The rest is held by an open access, a task, or work behind a user event";
  }
  throw_error(ErrorCode::out_of_memory,
              "{} is out of memory: {} needs {} bytes, and Runnel has {} of {} in use{}",
              pool.device().id(), shortage.purpose, shortage.purpose_bytes, pool.in_use(), capacity,
              more);
}

/// The reserved memory that the program has given up, but that pending work still keeps.
std::size_t MemoryManager::doomed_bytes(Event user, Findings& findings) {
  std::size_t bytes = 0;
  for (Allocation* allocation : residents_.reserved()) {
    EventList uses;
    if (!allocation->is_about_to_be_freed(uses) || any_is_at_or_after(uses, user)) continue;
    for (const Event use : uses) keep_earliest(findings.holders, use);
    findings.has_doomed = true;
    bytes += pool_bytes_of(allocation->bytes());
  }
  return bytes;
}

/// Whether the request would fit once all that can be evicted or will be freed is gone.
bool MemoryManager::may_ever_fit(const Shortage& shortage, WaitList::Entry& entry,
                                 Findings& findings) {
  const Pool& pool = shortage.pool;
  if (shortage.footprint > pool.ceiling()) return false;
  if (pool.is_shared()) return shortage.footprint <= pool.room();
  const Residents::Totals totals = residents_.totals();
  // A job's scratch cannot be told from other untracked memory. One that starts or ends just now
  // is missing from the list, but has its scratch at only one of the two looks at the pool.
  const std::size_t in_use_before = pool.in_use();
  const EventList jobs = jobs_.others_than(this_thread_state().running);
  const bool has_jobs = !jobs.empty() && !(jobs.size() == 1 && same_event(jobs[0], shortage.user));
  for (const Event job : jobs) {
    if (!same_event(job, shortage.user)) keep_earliest(findings.holders, job);
  }
  const std::size_t fixed = std::min(in_use_before, pool.in_use()) - totals.evictable;
  const std::size_t needed = shortage.footprint + (has_jobs ? totals.reserved : fixed);
  if (needed <= pool.ceiling()) return true;
  const std::size_t capacity = pool.ceiling() + doomed_bytes(shortage.user, findings);
  if (needed <= capacity) return true;
  if (has_jobs || needed > capacity + buffer_bytes_) return false;
  // Pending work may be all that keeps an index space alive, and nothing records which work does.
  if (!entry.earlier_work) entry.earlier_work = runnable_work_apart_from(shortage.user);
  forget_done(*entry.earlier_work);
  for (const Event tail : *entry.earlier_work) keep_earliest(findings.holders, tail);
  return !entry.earlier_work->empty();
}

/// Evicts the least recently used idle allocations, and returns how many bytes they had.
std::size_t MemoryManager::evict(std::size_t bytes, Event user, Findings& findings) {
  // A GPU's progress is not known until somebody asks.
  for (const Event use : residents_.uses_of_oldest(bytes)) poll_done(use);
  std::size_t evicted = 0;
  while (evicted < bytes) {
    const auto victims = residents_.remove_oldest_idle(bytes - evicted, user, findings.holders);
    if (victims.empty()) break;
    for (const auto& [allocation, block, restored] : victims) {
      const Event before = last_eviction_;
      const bool is_saved = allocation->save(*block, Dependency::on(restored), last_eviction_);
      const Event last_copy = same_event(last_eviction_, before) ? Event{} : last_eviction_;
      if (is_saved) {
        evicted += block->bytes;
        allocation->report_block(Move::Kind::free, *block, nullptr);
        pool_.free(*block, {&last_copy, 1}, true);
      } else {
        findings.host_is_full = true;
        residents_.add(*allocation, *block, restored, true);
        residents_.extend_use(*allocation, last_copy);
        residents_.spare(*allocation);
      }
    }
  }
  return evicted;
}

/// Returns a default event once `take` has succeeded, or else one after which to call again.
Event MemoryManager::make_room(const Shortage& shortage, WaitList::Ticket& ticket,
                               Findings& findings, const std::function<bool()>& take) {
  Pool& pool = shortage.pool;
  const WaitList::Attempt attempt = waiting_.begin_attempt(ticket, shortage.footprint);
  residents_.begin_round();
  for (const Binding& binding : shortage.own) residents_.spare(*binding.allocation);
  std::size_t missing = shortage.missing;
  bool evicts_anyway = attempt.is_the_last;  // The work that is draining may be blocked.
  // If there is room but no block is large enough, each round evicts twice as much as the last.
  for (std::size_t against_fragments = missing; !take();) {
    findings = {.host_is_full = findings.host_is_full};
    if (!may_ever_fit(shortage, *ticket, findings)) refuse(shortage, {});
    const Pool::PendingBytes pending = pool.survey_pending(shortage.user, findings.holders);
    const std::size_t expected = pool.room() - std::min(pending.held, pool.room());
    const bool only_has_to_wait = missing <= expected && pending.draining > 0;
    if (!pool.is_shared() && (std::exchange(evicts_anyway, false) || !only_has_to_wait)) {
      const std::size_t goal = missing > expected
                                   ? missing - expected
                                   : std::exchange(against_fragments, 2 * against_fragments);
      if (evict(goal, shortage.user, findings) > 0) continue;
    }
    if (!only_has_to_wait && !pool.is_shared()) doomed_bytes(shortage.user, findings);
    const bool may_wait = attempt.is_the_last
                              ? std::ranges::any_of(findings.holders, will_end_by_itself)
                              : !findings.holders.empty() || findings.has_doomed;
    if (may_wait) {
      waiting_.wait_for(*ticket, missing, residents_.idle_bytes(shortage.own), findings.holders);
      return attempt.retry;
    }
    // What it was waiting for may have ended since take() was tried.
    if (take()) break;
    if (pool.is_shared() || std::exchange(ticket->has_evicted_own, true))
      refuse(shortage, findings);
    // One of its own small arrays may be all that keeps a large slab from going back to the device.
    residents_.begin_round();
    evict(pool.ceiling(), shortage.user, findings);
    missing = shortage.footprint;
    pool.trim();
  }
  findings.holders.clear();
  return {};
}

}  // namespace runnel::detail
