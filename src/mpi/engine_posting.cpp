// Lets the main thread go on to blocking MPI calls of its own, by waiting until MPI has the
// messages that other ranks need.
#include <algorithm>
#include <utility>

#include "core/watchdog.hpp"
#include "mpi/communicator_state.hpp"
#include "mpi/engine.hpp"

namespace runnel::detail {
namespace {

/// Looking for an obstacle takes the locks of timelines whose work is being waited for.
constexpr unsigned polls_per_look = 16;

}  // namespace

Blocker::Kind Engine::obstacle_of(const Channel& channel, const Events& after) const {
  using Kind = Blocker::Kind;
  if (channel.is_posted()) return Kind::none;
  std::vector<Event> inputs(after.begin(), after.end());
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
  const Blocker::Kind obstacle = obstacle_of(channel);
  return obstacle == Blocker::Kind::user_event || obstacle == Blocker::Kind::this_thread;
}

bool Engine::is_holding() const {
  return std::ranges::any_of(channels_, [&](const std::shared_ptr<Channel>& channel) {
    return !channel->is_posted() && (channel->is_postponed_ || needs_this_thread(*channel));
  });
}

bool Engine::should_stop_posting(Channel& channel, const Events& after) {
  const Turn turn(*this);
  const Blocker::Kind obstacle = obstacle_of(channel, after);
  if (obstacle != Blocker::Kind::outside_work) return obstacle != Blocker::Kind::none;
  // The rank that is being waited for may send nothing until this one joins its blocking call.
  channel.is_postponed_ =
      std::ranges::any_of(communicators_, &CommunicatorState::is_awaited_by_holder);
  return channel.is_postponed_;
}

void Engine::post(Channel& channel, const Events& after) noexcept {
  if (multiple_ || !may_call_mpi()) return;
  const std::uint64_t wanted = channel.submitted_;
  Watchdog watchdog;
  for (unsigned polls = 1; channel.posted_ < wanted; ++polls) {
    std::this_thread::yield();
    attend();
    if (polls % polls_per_look != 0) continue;
    if (should_stop_posting(channel, after)) return;
    watchdog.check("the work and the earlier messages that an exchange or all-reduce follows");
  }
}

void Engine::post_postponed() noexcept {
  std::vector<std::shared_ptr<Channel>> postponed;
  locked([&] {
    for (const std::shared_ptr<Channel>& channel : channels_) {
      if (std::exchange(channel->is_postponed_, false)) postponed.push_back(channel);
    }
  });
  for (const std::shared_ptr<Channel>& channel : postponed) post(*channel, {});
}

}  // namespace runnel::detail
