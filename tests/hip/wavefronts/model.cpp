#include "hip/wavefronts/model.hpp"

#include <algorithm>
#include <boost/context/fiber.hpp>
#include <boost/context/pooled_fixedsize_stack.hpp>
#include <cstdio>
#include <cstdlib>
#include <span>
#include <vector>

namespace wavefronts {
namespace {

using boost::context::fiber;

enum class State { ready, ballot, shuffle, barrier, ended };

struct Lane {
  Place place;
  fiber own, scheduler;
  State state = State::ready;
  std::uint64_t given = 0, answer = 0;
  unsigned source = 0;
};

thread_local Lane* running = nullptr;

std::uint64_t ask(State state, std::uint64_t value, unsigned source = 0) {
  Lane& lane = *running;
  lane.state = state;
  lane.given = value;
  lane.source = source;
  lane.scheduler = std::move(lane.scheduler).resume();
  return lane.answer;
}

/// Answers the groups of 32 lanes that all ask for this. Returns whether there were any.
bool serve(std::span<Lane> wavefront, State asked) {
  std::uint64_t active = 0, votes = 0;
  for (std::size_t first = 0; first < wavefront.size(); first += 32) {
    if (std::ranges::count(wavefront.subspan(first, 32), asked, &Lane::state) < 32) continue;
    active |= std::uint64_t{0xffffffff} << first;
  }
  const auto is_active = [&](std::size_t lane) { return (active >> lane & 1) != 0; };
  for (std::size_t lane = 0; lane < wavefront.size(); ++lane) {
    if (is_active(lane) && wavefront[lane].given != 0) votes |= std::uint64_t{1} << lane;
  }
  for (std::size_t lane = 0; lane < wavefront.size(); ++lane) {
    if (!is_active(lane)) continue;
    Lane& own = wavefront[lane];
    constexpr std::uint64_t junk = 0xdeadbeef'deadbeef;
    own.answer = asked == State::ballot  ? votes
                 : is_active(own.source) ? wavefront[own.source].given
                                         : junk;
    own.state = State::ready;
  }
  return active != 0;
}

/// Returns whether every thread that has not ended was waiting there.
bool pass_barrier(std::span<Lane> block) {
  const auto waits = [](const Lane& lane) { return lane.state == State::barrier; };
  const auto may_pass = [&](const Lane& lane) { return waits(lane) || lane.state == State::ended; };
  if (!std::ranges::all_of(block, may_pass)) return false;
  const auto count = std::ranges::count_if(
      block, [&](const Lane& lane) { return waits(lane) && lane.given != 0; });
  for (Lane& lane : block) {
    lane.answer = count;
    if (waits(lane)) lane.state = State::ready;
  }
  return true;
}

void run_block(std::span<Lane> block, unsigned width) {
  // Going backwards every other time shows a lane that counts on an earlier one having run.
  for (bool backwards = false;; backwards = !backwards) {
    for (std::size_t turn = 0; turn < block.size(); ++turn) {
      running = &block[backwards ? block.size() - 1 - turn : turn];
      if (running->state == State::ready) running->own = std::move(running->own).resume();
    }
    if (std::ranges::count(block, State::ended, &Lane::state) == std::ssize(block)) return;
    bool has_served = false;
    for (std::size_t first = 0; first < block.size(); first += width) {
      const std::span wavefront =
          block.subspan(first, std::min<std::size_t>(width, block.size() - first));
      has_served |= serve(wavefront, State::ballot);
      has_served |= serve(wavefront, State::shuffle);
    }
    if (has_served || pass_barrier(block)) continue;
    std::fputs("The threads of a block wait for each other in different places.\n", stderr);
    std::abort();
  }
}

}  // namespace

void launch(unsigned width, unsigned blocks, unsigned threads,
            const std::function<void()>& kernel) {
  thread_local boost::context::pooled_fixedsize_stack stacks(std::size_t{128} << 10);
  for (unsigned index = 0; index < blocks; ++index) {
    std::vector<Lane> block(threads);
    for (unsigned thread = 0; thread < threads; ++thread) {
      Lane& lane = block[thread];
      lane.place = {{thread}, {index}, {threads}, {blocks}, width};
      lane.own = fiber(std::allocator_arg, stacks, [&](fiber&& scheduler) {
        lane.scheduler = std::move(scheduler);
        kernel();
        lane.state = State::ended;
        return std::move(lane.scheduler);
      });
    }
    run_block(block, width);
  }
}

const Place& place() { return running->place; }
std::uint64_t ballot(bool condition) { return ask(State::ballot, condition ? 1 : 0); }
int barrier(bool condition) { return static_cast<int>(ask(State::barrier, condition ? 1 : 0)); }

std::uint64_t shuffle(std::uint64_t value, unsigned source_lane) {
  return ask(State::shuffle, value, source_lane);
}

}  // namespace wavefronts
