// Choosing where an array's data lies: reserve, prefetch, evict, clone, resize and one-copy memory.
#include "array/support.hpp"

namespace array_test {
namespace {

TEST(Reserve, TakesAlignedMemoryAtOnceAndMovesNothing) {
  const Numbers numbers(counting(1000));
  const auto allocations = remote().counters().allocations;
  const Traffic traffic(remote());
  numbers.reserve(remote());
  EXPECT_EQ(remote().counters().allocations, allocations + 1);
  EXPECT_EQ(traffic.in(), 0);
  const auto access = numbers.device_read(rn::Queue::borrow(nullptr, remote()));
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(access.data()) % 256, 0U);
  EXPECT_EQ(remote().counters().allocations, allocations + 1);
}

TEST(Prefetch, MovesASliceAfterItsWriterAndAheadOfItsUse) {
  const Numbers numbers(100);
  rn::UserEvent gate;
  count_up(rn::Queue(host), numbers.overwrite(), 0, {.after = gate.event()});
  const Traffic traffic(remote());
  const rn::Event arrived = numbers.slice(0, 60).prefetch(remote());
  EXPECT_TRUE(waits_for_user_event(arrived));
  gate.trigger();
  arrived.wait();
  EXPECT_EQ(traffic.in(), 60);
  EXPECT_EQ(rn::detail::raw(numbers).home(), remote());
  EXPECT_EQ(sum(rn::Queue(remote()), numbers.read()).get(), 4950);
  EXPECT_EQ(traffic.in(), 100);
}

TEST(Evict, SavesWhatOnlyTheDeviceHoldsAndFreesItsMemory) {
  const rn::Queue queue(remote());
  const Numbers numbers(counting(1024));
  numbers.prefetch(remote()).wait();
  const auto in_use = remote().counters().bytes_in_use;
  const Traffic traffic(remote());
  rn::UserEvent gate;
  count_up(queue, numbers.slice(0, 100).overwrite(), 500, {.after = gate.event()});
  const rn::Event evicted = numbers.evict(remote());
  EXPECT_TRUE(waits_for_user_event(evicted));
  gate.trigger();
  evicted.wait();
  EXPECT_EQ(remote().counters().bytes_in_use, in_use - 4096);
  EXPECT_EQ(traffic.out(), 100);
  EXPECT_EQ(values_of(numbers.slice(98, 102)), (Values{598, 599, 100, 101}));
  add(queue, numbers.write(), 1);
  EXPECT_EQ(values_of(numbers.slice(98, 102)), (Values{599, 600, 101, 102}));
}

TEST(Evict, WaitsForReaders) {
  const Numbers numbers(counting(100));
  rn::UserEvent gate;
  const auto total = sum(rn::Queue(remote()), numbers.read(), {.after = gate.event()});
  EXPECT_TRUE(waits_for_user_event(numbers.evict(remote())));
  gate.trigger();
  EXPECT_EQ(total.get(), 4950);
}

TEST(Evict, KeepsAFailureWithTheData) {
  const Numbers numbers(counting(100));
  add(rn::Queue(remote()), numbers.slice(0, 10).write(), 1, {.after = failed_event()});
  numbers.evict(remote()).wait();
  EXPECT_ERROR(task_failed, "on purpose", numbers.host_read());
  EXPECT_EQ(values_of(numbers.slice(10, 100)), counting(90, 10));
}

TEST(Evict, ConflictsWithAnOpenAccessAndLeavesTheHostAlone) {
  const Numbers numbers(counting(10));
  numbers.evict(host).wait();
  numbers.prefetch(remote());
  const auto access = numbers.host_read();
  EXPECT_ERROR(invalid_state, "holds it open", numbers.evict(remote()));
  EXPECT_EQ(access[9], 9);
}

TEST(Clone, CopiesWhereTheDataLiesAsOfTheCall) {
  const rn::Queue queue(remote());
  const Numbers numbers(100);
  rn::UserEvent gate;
  count_up(queue, numbers.slice(20, 40).overwrite(), 20, {.after = gate.event()});
  count_up(rn::Queue(host), numbers.slice(40, 60).overwrite(), 40);
  const Traffic traffic(remote());
  const Numbers copy = numbers.slice(30, 70).clone();
  count_up(rn::Queue(remote()), numbers.overwrite(), 1000);
  gate.trigger();
  add(queue, copy.slice(0, 10).write(), 0).wait();
  EXPECT_EQ(traffic.in() + traffic.out(), 0);
  Values expected = counting(30, 30);
  expected.resize(40);
  EXPECT_EQ(values_of(copy), expected);
  EXPECT_EQ(values_of(numbers), counting(100, 1000));
  EXPECT_EQ(Numbers().clone().size(), 0);
}

TEST(Clone, CarriesAFailureOnlyWhereTheOriginalHasIt) {
  const Numbers numbers(counting(100));
  add(rn::Queue(), numbers.slice(0, 10).write(), 1, {.after = failed_event()});
  const Numbers copy = numbers.clone();
  EXPECT_ERROR(task_failed, "on purpose", copy.host_read());
  EXPECT_EQ(values_of(copy.slice(10, 100)), counting(90, 10));
}

TEST(Resize, KeepsTheFirstRowsAndZeroesNewOnes) {
  rn::Array<int, 2> grid({3, 4});
  write_digits(rn::Queue(), grid.overwrite());
  const rn::Array<int, 2> former = grid;
  grid.resize(2);
  grid.resize(5);
  EXPECT_EQ(grid.size(), 20);
  EXPECT_EQ(grid.host_read()(1, 3), 13);
  EXPECT_EQ(grid.host_read()(2, 3), 0);
  EXPECT_EQ(former.host_read()(2, 3), 23);
  EXPECT_ERROR(invalid_argument, "negative", grid.resize(-1));
  EXPECT_EQ(grid.extent(0), 5);

  Numbers grown;
  grown.resize(3);
  EXPECT_EQ(values_of(grown), Values(3, 0));
  const auto access = grown.host_read();
  EXPECT_ERROR(invalid_state, "holds it open", grown.resize(4));
}

TEST(Resize, FollowsAPendingWriterAndSparesAPendingReader) {
  Numbers numbers(100);
  rn::UserEvent writer, reader;
  count_up(rn::Queue(), numbers.overwrite(), 0, {.after = writer.event()});
  const auto total = sum(rn::Queue(), numbers.read(), {.after = reader.event()});
  numbers.resize(50);
  const rn::Event later = add(rn::Queue(), numbers.write(), 1);
  EXPECT_TRUE(waits_for_user_event(later));
  writer.trigger();
  (void)later.wait_for(10ms);  // It has the chance to spoil what the reader is to see.
  reader.trigger();
  EXPECT_EQ(total.get(), 4950);
  EXPECT_EQ(values_of(numbers), counting(50, 1));
}

class OneCopy : public testing::TestWithParam<rn::Memory> {};

TEST_P(OneCopy, IsUsedInPlaceByEveryDevice) {
  const Numbers numbers(1000, "shared", GetParam());
  const Traffic traffic(remote());
  for (int round = 0; round < 5; ++round) {
    add(rn::Queue(remote()), numbers.write(), 1);
    add(rn::Queue(peer()), numbers.write_shared(), 1);
    add(rn::Queue(remote()), numbers.write_shared(), 1);
    for (int& number : numbers.host_write()) ++number;
    numbers.prefetch(round % 2 == 0 ? remote() : host).wait();
    numbers.evict(remote()).wait();
  }
  EXPECT_EQ(values_of(numbers.clone()), Values(1000, 20));
  EXPECT_EQ(traffic.in() + traffic.out(), 0);
  const auto on_host = numbers.host_read();
  const auto on_device = numbers.device_read(rn::Queue::borrow(nullptr, remote()));
  EXPECT_EQ(on_host.data(), on_device.data());
}

TEST_P(OneCopy, HostAccessWaitsForItsLastUseAlone) {
  const rn::Queue queue;
  const Numbers numbers(100'000, "shared", GetParam());
  for (int round = 0; round < 20; ++round) {
    rn::UserEvent gate;
    count_up(queue, numbers.overwrite(), round);
    linger(queue, 200us);
    queue.depend_on(gate.event());
    ASSERT_EQ(numbers.host_read()[99'999], 99'999 + round);
    ASSERT_EQ(values_of(numbers), counting(100'000, round));
    gate.trigger();
  }
}

INSTANTIATE_TEST_SUITE_P(Memory, OneCopy, testing::Values(rn::Memory::pinned, rn::Memory::managed),
                         [](const auto& test) { return test.index == 0 ? "Pinned" : "Managed"; });

}  // namespace
}  // namespace array_test
