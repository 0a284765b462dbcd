// Counts and conditions that the device reads.
#include <gtest/gtest.h>

#include <runnel/runnel.hpp>

#include "loops/affine.hpp"
#include "loops/arrays.hpp"
#include "support/expect_error.hpp"

namespace decisions {

namespace rn = runnel;
using rn::ErrorCode;
using rn::Index;
using Ints = rn::Array<int>;

struct AddOne {
  RUNNEL_FN void operator()(Index i) const { ++values[i]; }
  rn::View<int> values;
};
struct SetNine {
  RUNNEL_FN void operator()(Index i) const { values[i] = 9; }
  RUNNEL_FN void operator()() const { values[0] = 9; }
  RUNNEL_FN void operator()(const rn::Team& team) const {
    team.once([&] { values[team.index()] = 9; });
  }
  rn::View<int> values;
};
struct Rank {
  RUNNEL_FN Index operator()(Index i) const { return i; }
};
struct IsBelow {
  RUNNEL_FN bool operator()(Index i) const { return values[i] < limit; }
  rn::View<const int> values;
  int limit;
};

TEST(DeviceCount, IsReadWhenTheLoopRuns) {
  constexpr int room = 300'007;
  const rn::Queue queue;
  for (const int count : {-3, 0, 1, 33, 257, 70'001, room}) {
    const Ints on_device(1), values(room);
    rn::UserEvent start;
    queue.fill(on_device, count, {.after = start.event()});
    queue.parallel_for(on_device, AddOne{values.write()});
    const auto sum = queue.reduce(on_device, Index{5}, rn::Sum{}, Rank{});
    const auto fold = queue.reduce(on_device, Affine{1, 0, 0}, Compose{}, AffineAt{});
    queue.fill(on_device, 2);
    start.trigger();

    const Index used = std::max(count, 0);
    std::vector<int> expected(room);
    std::fill_n(expected.begin(), used, 1);
    EXPECT_TRUE(elements_of(values) == expected) << count;
    EXPECT_EQ(sum.get(), 5 + used * (used - 1) / 2);
    EXPECT_EQ(fold.get(), composed(0, used)) << count;
  }
}

TEST(DeviceCount, MayBeAFuture) {
  const rn::Queue queue;
  const Ints values(8);
  queue.parallel_for(queue.reduce(4, Index{0}, rn::Sum{}, Rank{}), AddOne{values.write()});
  EXPECT_EQ(elements_of(values), (std::vector{1, 1, 1, 1, 1, 1, 0, 0}));
}

TEST(OnlyIf, LeavesWhatASkippedOperationWouldOverwrite) {
  const rn::Queue queue;
  const std::vector<int> before{1, 2, 3}, nines{9, 9, 9};
  // Only a high byte of the second is set.
  for (const Index flag : {Index{0}, Index{1} << 40}) {
    const rn::LaunchOptions options{.only_if = array_of<Index>({flag})};
    const auto leaves = [&](const auto& submit) {
      const Ints values = array_of(before);
      submit(values);
      return elements_of(values);
    };
    const std::vector<int>& expected = flag == 0 ? before : nines;
    EXPECT_EQ(expected, leaves([&](const Ints& values) {
                queue.parallel_for(3, SetNine{values.overwrite()}, options);
              }));
    EXPECT_EQ(expected, leaves([&](const Ints& values) {
                queue.parallel_for(rn::Teams{3}, SetNine{values.overwrite()}, options);
              }));
    EXPECT_EQ(expected, leaves([&](const Ints& values) { queue.fill(values, 9, options); }));
    EXPECT_EQ(expected,
              leaves([&](const Ints& values) { queue.copy(values, array_of(nines), options); }));
    EXPECT_EQ(expected[0], leaves([&](const Ints& values) {
                queue.host_task(SetNine{values.slice(0, 1).overwrite()}, options);
              })[0]);

    const rn::Array<Index> sum = array_of<Index>({77});
    queue.reduce_into(sum, 1000, 5, rn::Sum{}, Rank{}, options);
    EXPECT_EQ(sum.host_read()[0], flag == 0 ? 77 : 499'505);
    EXPECT_EQ(queue.reduce(1000, Index{5}, rn::Sum{}, Rank{}, options).get(),
              flag == 0 ? 5 : 499'505);
  }
}

TEST(OnlyIf, IsDecidedAfreshInEachStepOfOneGraph) {
  const rn::Queue queue;
  const Ints values(100);
  const rn::Array<bool> goes_on(1);
  rn::Replay replay;
  const auto step = [&] {
    queue.reduce_into(goes_on, 100, true, rn::Min{}, IsBelow{values.read(), 7});
    queue.parallel_for(100, AddOne{values.write()}, {.only_if = goes_on});
  };
  step();
  const std::uint64_t before = queue.device().counters().replayed_launches;
  for (int round = 0; round < 20; ++round) {
    replay(step);
    // Only so many launches of a graph may be pending there.
    if (queue.device().kind() == rn::DeviceKind::hip) queue.wait();
  }
  EXPECT_EQ(elements_of(values), std::vector(100, 7));
  if (queue.device().kind() == rn::DeviceKind::host) return;
  EXPECT_GE(queue.device().counters().replayed_launches - before, 30U);
}

TEST(OnlyIf, WaitsForAFlagFromAnotherDevice) {
  const rn::Queue queue, other(rn::find_device("emulated:1"));
  const Ints flag(1), values(1);
  rn::UserEvent start;
  other.fill(flag, 1, {.after = start.event()});
  queue.parallel_for(1, AddOne{values.write()}, {.only_if = flag});
  other.fill(flag, 0);
  queue.parallel_for(1, AddOne{values.write()}, {.only_if = flag});
  start.trigger();
  EXPECT_EQ(values.host_read()[0], 1);
}

TEST(Decisions, RefuseWhatTheDeviceCannotDecide) {
  const rn::Queue queue;
  const Ints values = array_of<int>({1, 2});
  const Ints first = values.slice(0, 1);
  const auto refused = [](const char* words, const auto& call) {
    return throws_error(ErrorCode::invalid_argument, words, call);
  };
  EXPECT_TRUE(refused("count: an unnamed array has 2 elements",
                      [&] { queue.parallel_for(values, AddOne{}); }));
  EXPECT_TRUE(refused("only_if: an unnamed array has 0 elements",
                      [&] { queue.fill(values, 0, {.only_if = rn::Future<bool>()}); }));
  EXPECT_TRUE(
      refused("writes its own count", [&] { queue.parallel_for(first, AddOne{values.write()}); }));
  EXPECT_TRUE(
      refused("writes its own only_if", [&] { queue.fill(values, 0, {.only_if = first}); }));
  EXPECT_TRUE(throws_error(ErrorCode::unsupported, "takes no only_if",
                           [&] { queue.copy(nullptr, nullptr, 0, {.only_if = first}); }));
  EXPECT_TRUE(throws_error(ErrorCode::unsupported, "takes no only_if", [&] {
    rn::HaloPlan().update(std::span<const rn::HaloArrays>(), {.only_if = first});
  }));
  EXPECT_EQ(elements_of(values), (std::vector{1, 2}));

  queue.single(SetNine{first.write()}, {.only_if = first});  // It is one thread.
  EXPECT_EQ(elements_of(values), (std::vector{9, 2}));
}

}  // namespace decisions
