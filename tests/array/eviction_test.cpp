// Programs whose arrays do not fit the device together.
#include <sys/resource.h>

#include <fstream>
#include <future>
#include <random>

#include "array/full_device.hpp"
#include "support/child.hpp"

namespace array_test {
namespace {

using Eviction = FullDevice;

TEST_F(Eviction, SweepsOverTwiceTheDeviceMoveEachArrayOutAndInOnceEach) {
  const rn::Queue queues[] = {queue, dataflow(), rn::Queue::borrow(nullptr, device()),
                              rn::Queue(device(), {.submission = rn::Submission::worker})};
  for (const rn::Queue& sweeping : queues) {
    std::vector<Numbers> arrays;
    while (arrays.size() < 8) arrays.emplace_back(quarter);
    const Traffic traffic(device());
    for (int sweep = 1; sweep <= 3; ++sweep) {
      for (const Numbers& array : arrays) add(sweeping, array.write(), sweep);
    }
    sweeping.wait();
    // Zeros that run ahead of their kernels count as one more sweep. The last four arrays stay.
    EXPECT_LE(std::max(traffic.in(), traffic.out()), (4 * 8 - 4) * quarter);
    for (const Numbers& array : arrays) EXPECT_EQ(values_of(array), Values(quarter, 6));
  }
}

TEST_F(Eviction, TakesTheLeastRecentlyUsedAndOnlyWhatTheHostLacks) {
  std::vector<Numbers> arrays;
  while (arrays.size() < 5) arrays.emplace_back(Values(quarter, 1));
  for (const int which : {0, 1, 2, 3, 0}) add(queue, arrays[which].slice(0, 10).write(), 1).wait();
  const Traffic traffic(device());
  for (const int which : {4, 0, 2, 3}) add(queue, arrays[which].slice(0, 10).write(), 1).wait();
  EXPECT_EQ(traffic.out(), 10);
  EXPECT_EQ(traffic.in(), 10);
  EXPECT_EQ(values_of(arrays[1].slice(9, 11)), (Values{2, 1}));
  EXPECT_EQ(traffic.out(), 10);
}

TEST_F(Eviction, TakesWhatOnlyAUserEventOrABlockedTaskCouldFree) {
  rn::UserEvent gate;
  std::promise<void> go;
  const rn::Event task =
      rn::Queue(host).host_task([ready = go.get_future().share()] { ready.wait(); });
  const Numbers first(3 * quarter), second(3 * quarter), third(3 * quarter);
  for (const auto& [array, obstacle] : {std::pair(first, gate.event()), std::pair(second, task)}) {
    count_up(queue, array.overwrite(), 0).wait();
    add(rn::Queue(), array.write(), 1, {.after = obstacle});
  }
  count_up(queue, third.overwrite(), 2).wait();
  gate.trigger();
  go.set_value();
  EXPECT_EQ(values_of(first), counting(3 * quarter, 1));
  EXPECT_EQ(values_of(second), counting(3 * quarter, 1));
  EXPECT_EQ(values_of(third), counting(3 * quarter, 2));
}

TEST_F(Eviction, WhatItHasTakenIsReadWithoutRoomOnTheDevice) {
  rn::UserEvent gate;
  const Numbers early(3 * quarter), digest(1), hog(3 * quarter);
  count_up(queue, early.overwrite(), 0).wait();
  const rn::Queue other;
  mix(other, digest.write(), early.read(), {.after = gate.event()});
  hog.reserve(device());
  EXPECT_EQ(values_of(early.slice(5, 8)), counting(3, 5));
  const rn::Event evicted = early.evict(device());
  gate.trigger();
  EXPECT_ERROR(out_of_memory, "needs", other.wait());
  evicted.wait();
  EXPECT_EQ(values_of(early), counting(3 * quarter));
}

TEST_F(Eviction, LeavesWhatAnAccessHoldsOpenAndWaitsForItsEnd) {
  const rn::Queue mine = rn::Queue::borrow(nullptr, device());
  const Numbers open(Values(3 * quarter, 1)), later(2 * quarter);
  {
    const auto access = open.device_write(mine);
    const rn::Event waiting = count_up(queue, later.overwrite(), 0);
    EXPECT_ERROR(out_of_memory, "open access", mine.allocate(2 * mebibyte));
    EXPECT_FALSE(waiting.done());
    mix_directly(device(), access.data(), access.data(), 3 * quarter);
  }
  EXPECT_EQ(values_of(later), counting(2 * quarter));
  EXPECT_EQ(values_of(open), Values(3 * quarter, mixed(1, 1)));
}

TEST_F(Eviction, OfThousandsOfArraysAtOnceKeepsEachValue) {
  std::vector<Numbers> small;
  for (int value = 0; value < 2000; ++value)
    count_up(queue, small.emplace_back(1).overwrite(), value);
  count_up(queue, Numbers(4 * quarter).overwrite(), 0).wait();
  const Traffic traffic(device());
  for (int value = 0; value < 2000; ++value) ASSERT_EQ(small[value].host_read()[0], value);
  EXPECT_EQ(traffic.out(), 0);
}

TEST_F(Eviction, WritesBackIntoBorrowedMemory) {
  Values mine(3 * quarter, 1);
  const Numbers borrowed = Numbers::borrow(mine.data(), 3 * quarter, host, {});
  add(queue, borrowed.write(), 1).wait();
  count_up(queue, Numbers(3 * quarter).overwrite(), 0).wait();
  const Traffic traffic(device());
  borrowed.give_back().wait();
  EXPECT_EQ(mine, Values(3 * quarter, 2));
  EXPECT_ERROR(invalid_state, "given back", borrowed.reserve(device()));
  EXPECT_EQ(traffic.out(), 0);
}

#if !defined(TEST_SANITIZES_ADDRESS) && !defined(TEST_SANITIZES_THREAD)
TEST(EvictionDeathTest, BeyondTheHostsMemoryItIsRefusedAndLosesNothing) {
  if (device().kind() != rn::DeviceKind::emulated) GTEST_SKIP() << "a driver needs address space";
  in_child([] {
    const rn::Queue queue;
    const Numbers first(3 * quarter), second(3 * quarter);
    count_up(queue, first.overwrite(), 0).wait();
    rlimit usual{};
    getrlimit(RLIMIT_AS, &usual);
    rlimit tight = usual;
    std::ifstream("/proc/self/statm") >> tight.rlim_cur;
    tight.rlim_cur = tight.rlim_cur * getpagesize() + 2 * mebibyte;
    setrlimit(RLIMIT_AS, &tight);
    EXPECT_ERROR(out_of_memory, "host has no room", second.reserve(device()));
    setrlimit(RLIMIT_AS, &usual);
    EXPECT_EQ(values_of(first), counting(3 * quarter));
  });
}
#endif

/// Four times what fits is read at random, and sometimes changed on the host or evicted.
void read_more_than_fits(const rn::Queue& queue, unsigned seed) {
  constexpr Index size = quarter / 2;
  std::mt19937 random(seed);
  std::vector<Numbers> tables;
  for (int value = 0; value < 32; ++value) tables.emplace_back(Values(size, value));
  Values firsts = counting(32);
  std::vector<bool> is_stale(32, true);
  const Numbers digest(1);
  int expected = 0;
  Index least = 0, most = 0;
  const Traffic traffic(device());
  const rn::Queue queues[] = {queue, dataflow()};
  for (int step = 0; step < 150; ++step) {
    const std::size_t which = random() % (random() % 2 == 0 ? 3 : 32);
    const unsigned kind = random() % 10;
    if (kind == 0) tables[which].host_write()[0] = ++firsts[which];
    if (kind == 1) tables[which].evict(device());
    least += is_stale[which] || kind < 2 ? size : 0;
    most += size;
    is_stale[which] = false;
    mix(queues[random() % 2], digest.write(), tables[which].read());
    expected = mixed(expected, firsts[which]);
  }
  EXPECT_EQ(values_of(digest), Values{expected});
  EXPECT_GE(traffic.in(), least);
  EXPECT_LT(traffic.in(), most);
  EXPECT_EQ(traffic.out(), 1);
}

TEST_F(Eviction, RandomReadsOfMoreThanFitsGiveExactValuesAndSaveNothing) {
  for (unsigned seed = 1; seed <= 5 && !HasFailure(); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    read_more_than_fits(queue, seed);
  }
}

}  // namespace
}  // namespace array_test
