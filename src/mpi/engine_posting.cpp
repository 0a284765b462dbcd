// Lets the main thread go on to blocking MPI calls of its own, by waiting until MPI has the
// messages that other ranks need.
//
// That wait could deadlock with a rank that holds its messages behind a gate (a user event, an open
// access or a host task) and waits for a later call before it opens the gate:
//
//   rank A:  depend_on(gate); update; update; all_reduce.wait(); gate.trigger();
//   rank B:                   update; update; all_reduce.wait();
//
// B's second update cannot be posted before A's first. So A, while it waits, tells all ranks which
// calls it has begun. B sees one that it has yet to make, and gives way: its update returns without
// being posted. B's all-reduce then waits until both are.
#include <algorithm>
#include <utility>

#include "core/watchdog.hpp"
#include "mpi/communicator_state.hpp"
#include "mpi/engine.hpp"

namespace runnel::detail {
namespace {

/// Finding a blocker takes the locks of busy timelines, so post() does it once in so many polls.
constexpr unsigned polls_per_blocker_check = 64;
constexpr unsigned polls_per_yield = 4;

}  // namespace

Blocker::Kind Engine::blocker_kind_of(const Channel& channel, Event end) const {
  using Kind = Blocker::Kind;
  if (channel.is_posted()) return Kind::none;
  std::vector<Event> inputs = {end};
  channel.list_inputs(channel.submitted_ - channel.ended_ - 1, inputs);
  channel.list_inputs(channel.first_unposted(), inputs);
  std::erase_if(inputs, [](Event input) { return input.done(); });
  std::vector<const Channel*> visited = {&channel};
  Kind worst = channel.first_unposted() > 0 || inputs.empty() ? Kind::outside_work : Kind::none;
  while (!inputs.empty()) {
    const Blocker blocker = blocker_of(inputs.back());
    inputs.pop_back();
    if (blocker.kind == Kind::user_event || blocker.kind == Kind::this_thread) return blocker.kind;
    if (worst != Kind::other_thread && blocker.kind != Kind::none) worst = blocker.kind;
    if (blocker.kind != Kind::outside_work) continue;
    // An earlier operation that is not posted either may itself be waiting for the program.
    for (const std::shared_ptr<Channel>& other : channels_) {
      if (other->is_posted() || std::ranges::count(visited, other.get()) > 0 ||
          !other->ends_from(other->first_unposted(), blocker.event)) {
        continue;
      }
      visited.push_back(other.get());
      other->list_inputs(other->first_unposted(), inputs);
    }
  }
  return worst;
}

bool Engine::needs_this_thread(const Channel& channel) const {
  const Blocker::Kind kind = blocker_kind_of(channel);
  return kind == Blocker::Kind::user_event || kind == Blocker::Kind::this_thread;
}

bool Engine::is_held(const Channel& channel) const {
  if (channel.is_posted()) return false;
  if (channel.is_postponed_) return true;
  const Blocker::Kind kind = blocker_kind_of(channel);
  return kind != Blocker::Kind::none && kind != Blocker::Kind::outside_work;
}

void Engine::report_holding() {
  // Whether the channel's first operation needs nothing more than the other ranks.
  const auto awaits_ranks = [](const Channel& channel) {
    std::vector<Event> inputs;
    if (channel.first_unposted() == 0) channel.list_inputs(0, inputs);
    return drop_done(inputs);
  };
  for (const std::shared_ptr<Channel>& held : channels_) {
    if (!is_held(*held)) continue;
    for (const std::shared_ptr<Channel>& other : channels_) {
      if (other != held && awaits_ranks(*other)) other->communicator().report_holding();
    }
    for (const std::shared_ptr<CommunicatorState>& ranks : communicators_) {
      if (ranks->is_in_blocking_call()) ranks->report_holding();
    }
    notice_poll_is_due_ = true;
  }
}

bool Engine::should_stop_posting(Channel& channel, Event end) {
  const Lock lock(*this);
  Blocker::Kind kind = blocker_kind_of(channel);
  // A call behind a gate must not wait for other ranks, even if its messages do not need that gate,
  // as on a rank that only receives.
  if (kind == Blocker::Kind::outside_work) kind = blocker_kind_of(channel, end);
  if (kind != Blocker::Kind::outside_work) return kind != Blocker::Kind::none;
  notice_poll_is_due_ = true;  // The notice to give way may come on any communicator.
  channel.is_postponed_ =
      std::ranges::any_of(communicators_, &CommunicatorState::is_awaited_by_holder);
  has_postponed_ |= channel.is_postponed_;
  return channel.is_postponed_;
}

/// Returns false if it stopped early.
bool Engine::wait_until_posted(Channel& channel, Event end) {
  const std::uint64_t wanted = channel.submitted_;
  Watchdog watchdog;
  for (unsigned polls = 1; channel.posted_ < wanted; ++polls) {
    // A worker may need this core, but a system call would delay a message that is about to come.
    if (polls % polls_per_yield == 0) std::this_thread::yield();
    progress_and_unpack();
    if (polls % polls_per_blocker_check != 0) continue;
    if (should_stop_posting(channel, end)) {
      progress();  // Its inputs may have become ready since the last poll.
      return channel.posted_ >= wanted;
    }
    watchdog.check("the work and the earlier messages that an exchange or all-reduce follows");
  }
  return true;
}

void Engine::post(Channel& channel, Event end) noexcept {
  if (!is_polling_thread()) return;
  // A rank that holds messages may be waiting for this very call. Until the call is posted, waiting
  // for that rank's messages could deadlock.
  if (wait_until_posted(channel, end)) post_postponed();
}

std::shared_ptr<Channel> Engine::take_postponed() {
  const Lock lock(*this);
  for (const std::shared_ptr<Channel>& channel : channels_) {
    if (std::exchange(channel->is_postponed_, false)) return channel;
  }
  return nullptr;
}

void Engine::post_postponed() noexcept {
  if (multiple_ || !std::exchange(has_postponed_, false)) return;
  // If one gives way again, so would the rest.
  while (!has_postponed_) {
    const std::shared_ptr<Channel> channel = take_postponed();
    if (!channel) return;
    wait_until_posted(*channel, {});
  }
}

}  // namespace runnel::detail
