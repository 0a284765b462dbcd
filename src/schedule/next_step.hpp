// The rules by which a lane releases work. Nothing here has a side effect, takes a lock or reads a
// clock; Lane::drive() carries the steps out.
#pragma once

#include <cstdint>

#include "schedule/work.hpp"

namespace runnel::detail {

/// Who releases a lane's work. A lane with work has exactly one owner.
enum class Owner : std::uint8_t {
  none,           ///< The lane has no work that is not released.
  submitter,      ///< The thread that found it without an owner, or that resumed its own loops.
  event,          ///< The lane is parked, and the event's timeline will resume it.
  launch_thread,  ///< It is posted to the device's launch thread, or running there.
  worker,         ///< Likewise for the worker pool.
};

constexpr bool may_pass(Owner from, Owner to) {
  switch (from) {
    case Owner::none:
      return to == Owner::submitter;
    case Owner::event:  // It goes back to any thread if the event comes while it is being parked.
      return to != Owner::none && to != Owner::event;
    case Owner::worker:  // It can do all that any other can.
      return to == Owner::none || to == Owner::event;
    default:
      return to != Owner::submitter;
  }
}

/// One thread's time as the owner of a lane.
struct Turn {
  /// A thread that must not block releases at most so much work, and then lets a helper go on.
  static constexpr int longest = 32;

  Owner owner;
  bool has_stream;  ///< The lane's device has streams.
  bool may_block;
  std::uint64_t own = 0;               ///< The number that a submitter has just submitted.
  const Gatherer* gatherer = nullptr;  ///< What it may gather that work into.
  int released = 0;
};

struct Step {
  enum class Kind : std::uint8_t {
    await,      ///< The work cannot go on until `event` has reached `stage`.
    hand_over,  ///< To the helper that suits the work.
    prepare,
    release,  ///< Give it to the lane's sink.
    run,      ///< On this thread.
  };

  Kind kind;
  std::uint32_t
      dependencies_met;  ///< So many of the work's first dependencies need no more waiting.
  Stage stage = Stage::done;
  Event event = {};
};

/// The helper that a lane goes to for this work.
inline Owner helper_for(const Work& work) {
  return work.route == Work::Route::any_thread ? Owner::launch_thread : Owner::worker;
}

/// What to do about the first work of a lane, going by the progress that is known.
inline Step next_step(const Work& work, const Turn& turn) {
  using Kind = Step::Kind;
  using Route = Work::Route;
  const Timeline& lane = *timeline_of(work.event);
  const bool runs_here = work.route == Route::cpu;
  std::uint32_t met = work.dependencies_met;
  if (!turn.may_block && turn.released >= Turn::longest) return {Kind::hand_over, met};

  for (; met < work.dependencies.size(); ++met) {
    const Event event = work.dependencies[met].event;
    const Timeline& other = *timeline_of(event);
    if (&other == &lane) continue;
    // A stream waits only for work that is on a stream already, so that streams cannot deadlock.
    const bool stream_can_wait =
        turn.has_stream && !runs_here && !work.waits_on_host && other.device() == lane.device();
    const Stage stage = stream_can_wait ? Stage::released : Stage::done;
    if (other.has_reached(stage, number_of(event))) continue;
    if (stream_can_wait && other.is_gathered_by(turn.gatherer, number_of(event))) continue;
    return {Kind::await, met, stage, event};
  }
  if (runs_here && !lane.has_reached(Stage::done, number_of(work.event) - 1)) {
    return {Kind::await, met, Stage::done, predecessor_of(work.event)};
  }

  const bool suits_this_thread =
      turn.may_block || work.route == Route::any_thread || work.is_own_loop ||
      (work.route == Route::submitter_or_worker && number_of(work.event) == turn.own);
  if (!suits_this_thread) return {Kind::hand_over, met};
  if (!work.is_prepared()) return {Kind::prepare, met};
  return {runs_here ? Kind::run : Kind::release, met};
}

}  // namespace runnel::detail
