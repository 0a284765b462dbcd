#include "schedule/lane.hpp"

#include <cassert>
#include <utility>

#include "backend/host/execute.hpp"
#include "core/outside_work.hpp"
#include "core/polling_thread.hpp"
#include "schedule/batch.hpp"
#include "schedule/observer.hpp"
#include "schedule/scheduler.hpp"

namespace runnel::detail {

Lane::Lane(Scheduler& scheduler, StreamOptions options)
    : Timeline(scheduler.device()),
      scheduler_(scheduler),
      options_(options),
      has_stream_(scheduler.backend().capabilities().has_streams),
      batcher_(has_stream_ && options.kind == StreamOptions::Kind::exclusive
                   ? std::make_unique<BurstBatcher>(scheduler, *this)
                   : nullptr),
      sink_(*this, scheduler.backend(), options) {
  scheduler.backend().counters().enrol(statistics_.launches);
  publish();
}

void Lane::reset(bool in_order, bool counted) {
  const Guard guard(lock_);
  failures_.reset(in_order);
  statistics_.are_kept = counted;
}

void Lane::Inbox::push(Work& work) {
  constexpr std::uint64_t prefetch_distance = 3;
  if (last == nullptr) {
    first = first_without_ahead = &work;
  } else {
    last->next = &work;
    if (number_of(first_without_ahead->event) + prefetch_distance == number_of(work.event)) {
      std::exchange(first_without_ahead, first_without_ahead->next)->ahead = &work;
    }
  }
  last = &work;
}

void Lane::pass([[maybe_unused]] Owner from, Owner to) {
  assert(owner() == from && may_pass(from, to));
  owner_.store(to, std::memory_order_relaxed);
}

Placement Lane::append(Work& work) {
  if (!has_stream_) work.route = Work::Route::cpu;
  const Guard guard(lock_);
  const std::uint64_t number = advance();
  const Event event = work.event = at(number);
  work.inherits_failure = failures_.inherits(number);
  if (work.observed) [[unlikely]] {
    last_observed_ = number;
    show_to_watchdog(work, event, device());
  }
  if (outside_work_is_in_use.load(std::memory_order_relaxed)) {
    for (const Dependency& dependency : work.dependencies)
      inherit_obstacles(event, dependency.event);
  }

  std::uint64_t& last_parked = statistics_.last_parked;
  if (last_parked != 0 && has_reached(Stage::released, last_parked)) last_parked = 0;
  if (statistics_.are_kept && !work.is<NoOperation>()) statistics_.launches.add_one();
  if (statistics_.are_kept && last_parked != 0) ++scheduler_.backend().counters().deferred_launches;
  if (last_parked != 0 || (has_stream_ && work.route >= Work::Route::worker)) last_parked = number;

  const bool takes_lane = owner() == Owner::none;
  if (takes_lane) pass(Owner::none, Owner::submitter);
  if (takes_lane && has_stream_) {
    assert(fetched_ == nullptr && inbox_.first == nullptr);
    fetched_ = &work;  // The submitter need not take the lock again.
  } else {
    inbox_.push(work);
  }
  return {this, event, takes_lane, work.is_own_loop};
}

/// The next work. If there is none, the lane has no owner from now on.
Work* Lane::fetch_or_give_up(Owner as) {
  if (fetched_ != nullptr) return fetched_;
  const Guard guard(lock_);
  inbox_.last = nullptr;
  if (inbox_.first == nullptr) pass(as, Owner::none);
  return fetched_ = std::exchange(inbox_.first, nullptr);
}

void Lane::hand_over(Owner from, Owner helper) {
  pass(from, helper);
  Executor& executor = scheduler_.executor();
  helper == Owner::worker ? executor.post_to_worker(*this) : executor.post_to_launch_thread(*this);
}

void Lane::dispatch(const Placement& placement, Submission submission, Batch* batch) noexcept {
  const std::uint64_t number = number_of(placement.event);
  if (!placement.owns_lane) {
    if (batch == nullptr) return;
    // Once the present owner has caught up, the step's next kernel can be gathered.
    batch->flush();
    let_helper_finish();
  } else if (!has_stream_) {
    placement.is_own_loop ? run() : hand_over(Owner::submitter, Owner::worker);
  } else if (submission == Submission::worker && batch == nullptr) {
    scheduler_.executor().keep_launch_thread_near();
    hand_over(Owner::submitter, Owner::launch_thread);
  } else {
    const bool batches = submission == Submission::batched && batch == nullptr && batcher_;
    drive(Owner::submitter, {number, batch, batches});
    if (batches) batcher_->end_submission(number);
  }
}

void Lane::dispatch_to_helper(const Placement& placement) noexcept {
  if (!placement.owns_lane) return;
  hand_over(Owner::submitter, has_stream_ ? helper_for(*fetched_) : Owner::worker);
}

void Lane::run() noexcept { drive(owner(), {}); }

void Lane::resume() noexcept {
  ResumedLoops* const resumed = fetched_->is_own_loop ? this_thread_state().resumed_loops : nullptr;
  if (resumed == nullptr) return hand_over(Owner::event, helper_for(*fetched_));
  pass(Owner::event, Owner::submitter);
  resumed->add(*this);
}

void Lane::count_as_parked(const Work& work) {
  const Guard guard(lock_);
  const std::uint64_t counted = std::max(statistics_.last_parked, number_of(work.event) - 1);
  statistics_.last_parked = submitted();
  if (!statistics_.are_kept) return;
  scheduler_.backend().counters().deferred_launches += statistics_.last_parked - counted;
}

void Lane::flush(Batch* batch, SentWork& sent) {
  if (batcher_) batcher_->flush(sent);
  if (batch != nullptr) batch->flush(sent);
}

/// Returns false if the lane has been parked, and so is no longer the caller's.
bool Lane::await_or_park(const Work& work, const Step& step, const Turn& turn, Batch* batch,
                         SentWork& sent) {
  Timeline& other = *timeline_of(step.event);
  const std::uint64_t number = number_of(step.event);
  other.demand(number);
  // A device is polled only for work that it has, so one that may never get it costs nothing.
  for (const Stage stage : {Stage::released, step.stage}) {
    if (stage == Stage::done ? other.poll_done(number) : other.has_reached(stage, number)) continue;
    status().set_stall(Stall::parked, {number_of(work.event), step.event});
    // The submitter to a borrowed stream waits, since the stream may mean another on other threads.
    if (turn.owner == Owner::submitter && turn.may_block) {
      work.memory.note_blocking();
      if (await_quietly(stage, step.event)) continue;
    }
    // The next owner does not know that some dependencies count as met by being in the batch.
    flush(batch, sent);
    count_as_parked(work);
    pass(turn.owner, Owner::event);
    if (other.listen(stage, number, *this)) return false;
    pass(Owner::event, turn.owner);
  }
  return true;
}

/// Returns the next work, as fetch_or_give_up() does.
Work* Lane::release_work(Work& work, Owner as, const Own& own, SentWork& sent) {
  const std::uint64_t number = number_of(work.event);
  Batch* batch = own.batch;
  const bool batches = batch == nullptr && batcher_ && (own.may_stay_held || number != own.number);
  if (batches) {
    batch = own.may_stay_held ? batcher_->batch_for_new(work, sent)
                              : batcher_->batch_for_backlog(work, sent);
  }
  const bool was_gathered = sink_.take(work, batch, sent);
  if (was_gathered && batches) {
    own.may_stay_held || fetched_ != nullptr ? batcher_->watch(sent) : batcher_->flush(sent);
  }
  // The lane is given up before anyone learns that its work is out, so they find the fast path.
  Work* const next = fetch_or_give_up(as);
  if (was_gathered) return next;
  release(number);
  if (sink_.keeps_work()) return next;
  // A body's captures may wait as they are destroyed, and later work then waits for this thread.
  if (next != nullptr) status().set_thread(this_thread_state().identity());
  work.retire();
  if (next != nullptr) status().set_thread(nullptr);
  return next;
}

void Lane::drive(Owner as, Own own) noexcept {
  const bool is_borrowed = has_stream_ && options_.kind == StreamOptions::Kind::borrowed;
  const bool may_block = as == Owner::worker || (as == Owner::submitter && is_borrowed);
  Turn turn{as, has_stream_, may_block, own.number, own.batch};
  SentWork sent;
  bool has_run_several = false;
  for (Work* work = fetch_or_give_up(as); work != nullptr;) {
    assert(owner() == as && work == fetched_);
    Step step = next_step(*work, turn);
    work->dependencies_met = step.dependencies_met;
    switch (step.kind) {
      case Step::Kind::prepare:
        step.event = work->prepare();
        waits_for_memory_.store(timeline_of(step.event) != nullptr, std::memory_order_relaxed);
        if (timeline_of(step.event) == nullptr) break;
        if (!await_or_park(*work, step, turn, own.batch, sent)) return;
        break;
      case Step::Kind::await:
        if (work->may_be_passenger && own.batch == nullptr) {
          // Batches are the only gatherers.
          turn.gatherer = own.batch = static_cast<Batch*>(timeline_of(step.event)->gatherer());
          if (own.batch != nullptr) break;
        }
        if (!await_or_park(*work, step, turn, own.batch, sent)) return;
        break;
      case Step::Kind::hand_over:
        // A helper that only ends its turn goes on with the same batch in its next.
        if (as == Owner::submitter || helper_for(*work) != as) flush(own.batch, sent);
        return hand_over(as, helper_for(*work));
      case Step::Kind::release:
        fetched_ = work->next;
        if (work->ahead != nullptr) prefetch_to_write<8>(work->ahead);
        // Only the submitter's own work may stay gathered. Other threads do not expect theirs to.
        turn.gatherer = nullptr;
        work = release_work(*work, as, std::exchange(own, {}), sent);
        ++turn.released;
        break;
      case Step::Kind::run: {
        const std::uint64_t number = number_of(work->event);
        fetched_ = work->next;
        if (work->ahead != nullptr) prefetch_to_write<8>(work->ahead);
        execute(*work);
        if (fetched_ == nullptr && has_run_several && as == Owner::worker) {
          scheduler_.executor().pause_before_fetch(*this, number);
        }
        has_run_several = fetched_ != nullptr;
        work = fetch_or_give_up(as);
        break;
      }
    }
  }
}

void Lane::apply_backpressure(std::uint64_t number) {
  // A GPU's driver bounds the launches on its stream, but one of those may be a whole graph.
  // Otherwise the GPU is not polled, which would get in the way of the thread that launches.
  const bool is_in_graphs = last_gathered() + backlog_limit > number && last_gathered() > 0 &&
                            released() + backlog_limit >= number;
  const Stage stage = sink_.keeps_work() || is_in_graphs ? Stage::done : Stage::released;
  const auto measure = [&]() -> Backlog {
    const std::uint64_t progress = stage == Stage::done ? completed() : released();
    const Event relief = at(number - std::min(number, backlog_limit / 2));
    return {number - std::min(number, progress), backlog_limit, progress, relief, stage};
  };
  backpressure_.apply(scheduler_.time(), std::cref(measure));
}

void Lane::let_helper_finish() {
  constexpr std::chrono::milliseconds patience{2};
  const Event last = at(submitted());
  for (std::uint64_t seen = never; std::exchange(seen, released()) != released();) {
    if (const Guard guard(lock_); !has_reached(Stage::released, statistics_.last_parked)) return;
    if (scheduler_.time().wait_for(Stage::released, last, patience)) return;
  }
}

std::uint64_t Lane::last_observed() {
  const Guard guard(lock_);
  return last_observed_;
}

std::optional<Event> Lane::end_of_work() {
  const Guard guard(lock_);
  return failures_.end_of_work();
}

const Failure* Lane::report_failure(std::uint64_t number) {
  const Guard guard(lock_);
  return failures_.report(number);
}

}  // namespace runnel::detail
