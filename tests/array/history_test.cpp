// What an array remembers follows its present uses, and not all that it has had.
#include <gtest/gtest.h>

#include <random>
#include <runnel/queue.hpp>

#include "array/array_state.hpp"

namespace {

namespace rn = runnel;
using rn::Index;

/// The ranges and events that a submission may have to look at.
std::size_t remembered(const rn::Array<int>& array) {
  rn::detail::ArrayState& state = *rn::detail::Internal::state(rn::detail::raw(array));
  const std::lock_guard guard(state.lock);
  std::size_t count = state.ranges.size();
  for (const auto& [begin, range] : state.ranges.all()) {
    range.for_each_event([&](rn::Event /*use*/) { ++count; });
  }
  return count;
}

TEST(History, ReadersAndSharedWritersDoNotPileUp) {
  const rn::Array<int> array(10);
  const rn::Queue queues[] = {rn::Queue(rn::Device{}), rn::Queue(rn::Device{})};
  for (int round = 0; round < 5000; ++round) {
    queues[round % 2].host_task([view = array.write_shared()] {}).wait();
  }
  EXPECT_LE(remembered(array), 20U);
  rn::UserEvent gate;
  for (int round = 0; round < 5000; ++round) {
    queues[round % 2].host_task([view = array.read()] {}, {.after = gate.event()});
  }
  EXPECT_LE(remembered(array), 20U);
  gate.trigger();
}

TEST(History, RangesJoinAgainOnceTheirUsesAreOver) {
  const rn::Array<int> array(1'000'000);
  const rn::Queue queue(rn::Device{});
  queue.fill(array, 0).wait();
  std::mt19937 random(1);
  std::size_t most = 0;
  for (int round = 0; round < 5000; ++round) {
    const auto begin = static_cast<Index>(random() % 999'990);
    queue.fill(array.slice(begin, begin + 10), round).wait();
    most = std::max(most, remembered(array));
  }
  EXPECT_LE(most, 200U);
  queue.fill(array, 0).wait();
  EXPECT_EQ(remembered(array), 2U);
}

}  // namespace
