// What an array holds, what moves, and what waits for what.
#include <thread>

#include "array/support.hpp"

namespace array_test {
namespace {

TEST(Array, ReadsAsZerosEvenInRecycledMemory) {
  const rn::Queue queue;
  count_up(queue, Numbers(1000).overwrite(), 1).wait();
  const Numbers numbers(1000);
  add(queue, numbers.slice(100, 200).write(), 7);
  EXPECT_EQ(sum(queue, numbers.read()).get(), 700);
  EXPECT_EQ(values_of(numbers.slice(98, 102)), (Values{0, 0, 7, 7}));
}

TEST(Array, TakesMemoryOnlyWhereItIsUsed) {
  const auto on_host = host.counters().allocations;
  const auto on_device = remote().counters().allocations;
  const Numbers numbers(1000);
  EXPECT_EQ(remote().counters().allocations, on_device);
  const Traffic traffic(remote());
  add(rn::Queue(remote()), numbers.write(), 1).wait();
  EXPECT_EQ(remote().counters().allocations, on_device + 1);
  EXPECT_EQ(host.counters().allocations, on_host);
  EXPECT_EQ(traffic.in(), 0);
}

TEST(Array, TakesMemoryOnlyOnceItsWorkIsReleased) {
  const Numbers numbers(1000);
  const auto allocations = device().counters().allocations;
  rn::UserEvent gate;
  const rn::Event held = count_up(rn::Queue(), numbers.overwrite(), 0, {.after = gate.event()});
  EXPECT_TRUE(waits_for_user_event(held));
  EXPECT_EQ(device().counters().allocations, allocations);
  gate.trigger();
  held.wait();
  EXPECT_EQ(device().counters().allocations, allocations + 1);
}

TEST(Array, RefusesBadExtentsAndSlices) {
  EXPECT_ERROR(invalid_argument, "negative extent -1", Numbers(-1, "x"));
  EXPECT_ERROR(invalid_argument, "2^63", rn::Array<int, 2>({Index{1} << 40, Index{1} << 40}));
  const Numbers numbers(10, "ten");
  EXPECT_ERROR(invalid_argument, "[4, 11) is not within [0, 10) of array 'ten'",
               numbers.slice(4, 11));
  EXPECT_ERROR(invalid_argument, "[5, 4)", numbers.slice(5, 4));
  EXPECT_ERROR(invalid_argument, "[-1, 4)", numbers.slice(-1, 4));
}

TEST(Array, EmptyOnesDoNothing) {
  const rn::Queue queue;
  for (const Numbers& empty : {Numbers(), Numbers(0), Numbers(10).slice(3, 3)}) {
    empty.reserve(device());
    add(queue, empty.write(), 1);
    EXPECT_EQ(sum(queue, empty.read()).get(), 0);
    EXPECT_EQ(empty.host_write().size(), 0);
  }
}

TEST(Array, HasUpToFourDimensionsWithTheLastFastest) {
  const rn::Queue queue;
  const rn::Array<int, 2> plane({3, 4});
  const rn::Array<int, 3> block({2, 3, 4});
  const rn::Array<int, 4> stack({5, 2, 3, 4});
  write_digits(queue, plane.overwrite());
  write_digits(queue, block.overwrite());
  write_digits(queue, stack.slice(2, 4).overwrite());
  const auto flat = plane.host_read();
  EXPECT_EQ(flat.begin()[6], 12);
  EXPECT_EQ(block.host_read()(1, 2, 3), 123);
  EXPECT_EQ(stack.host_read()(3, 1, 2, 3), 1123);
  EXPECT_EQ(stack.host_read()(4, 1, 2, 3), 0);
  EXPECT_EQ(stack.slice(2, 4).size(), 48);
}

TEST(View, IsFoundInsideTheUsersStructs) {
  const Numbers a(counting(5, 10)), b(counting(5, 20)), c(5), d(5);
  copy_pairs(rn::Queue(), {{{a.read(), c.overwrite()}, {b.read(), d.overwrite()}}});
  EXPECT_EQ(values_of(c), counting(5, 10));
  EXPECT_EQ(values_of(d), counting(5, 20));
}

TEST(View, OutlivesItsArrayAndItsFuture) {
  const rn::Queue queue;
  const rn::View<int> numbers = Numbers(counting(100)).write();
  add(queue, numbers, 1);
  const rn::View<const Index> total = sum(queue, numbers).read();
  Index seen = 0;
  queue.host_task([total, &seen] { seen = total[0]; }).wait();
  EXPECT_EQ(seen, 5050);
}

TEST(View, HasNoDataUnlessCapturedByValue) {
  const auto view = Numbers(4, "loose").read();
  EXPECT_ERROR(invalid_state, "array 'loose'", view.data());
  EXPECT_ERROR(task_failed, "by value",
               rn::Queue().host_task([&view] { (void)view.data(); }).wait());
}

TEST(View, ChecksBoundsInDebugBuilds) {
  const rn::Array<int, 2> grid({3, 4});
  EXPECT_ERROR(invalid_argument, "index 4 is outside [0, 4) on axis 1", grid.host_read()(0, 4));
  EXPECT_ERROR(task_failed, "index -1",
               rn::Queue().host_task([view = grid.write()] { view(-1, 0) = 1; }).wait());
}

TEST(Moves, OnlyTheNeededPartMovesAndOnlyOnce) {
  const rn::Queue queue(remote());
  const Numbers numbers(counting(1000));
  const Traffic traffic(remote());
  add(queue, numbers.slice(100, 300).write(), 1).wait();
  EXPECT_EQ(traffic.in(), 200);
  sum(queue, numbers.slice(0, 400).read()).event().wait();
  EXPECT_EQ(traffic.in(), 400);
  EXPECT_EQ(values_of(numbers.slice(298, 302)), (Values{299, 300, 300, 301}));
  EXPECT_EQ(traffic.out(), 2);
  values_of(numbers);
  values_of(numbers);
  EXPECT_EQ(traffic.out(), 200);
}

TEST(Moves, OverwritingCopiesNothingIn) {
  const Numbers numbers(counting(100));
  const Traffic traffic(remote());
  count_up(rn::Queue(remote()), numbers.overwrite(), 5);
  EXPECT_EQ(values_of(numbers), counting(100, 5));
  EXPECT_EQ(traffic.in(), 0);
}

TEST(Moves, DataGoesStraightFromOneDeviceToAnother) {
  const Numbers numbers(100);
  const Traffic on_host(host), on_peer(peer());
  count_up(rn::Queue(remote()), numbers.overwrite(), 0);
  add(rn::Queue(peer()), numbers.write(), 1);
  add(rn::Queue(remote()), numbers.write(), 1).wait();
  EXPECT_EQ(on_peer.in(), 100);
  EXPECT_EQ(on_peer.out(), 100);
  EXPECT_EQ(on_host.in(), 0);
  EXPECT_EQ(values_of(numbers), counting(100, 2));
}

TEST(Overwrite, ABrokenPromiseShowsOnTheEmulatedDevice) {
  const rn::Queue queue(peer());
  const Numbers numbers(4);
  const auto view = numbers.overwrite();
  count_up(queue, view, 10);
  add(queue, view, 0);
  EXPECT_EQ(values_of(numbers), Values(4, -1));
}

using MakeView = rn::View<int> (Numbers::*)() const;

/// Whether a second use has to wait for a first one that is held back. Null stands for reading.
bool waits(MakeView first, MakeView second, Index second_begin = 0) {
  const rn::Queue queue = dataflow();
  const Numbers numbers(counting(200));
  rn::UserEvent gate;
  const auto use = [&](MakeView make, Index begin, rn::Event after) {
    const Numbers part = numbers.slice(begin, begin + 100);
    return make == nullptr ? sum(queue, part.read(), {.after = after}).event()
                           : add(queue, (part.*make)(), 1, {.after = after});
  };
  use(nullptr, 0, {}).wait();
  use(nullptr, 100, {}).wait();
  use(first, 0, gate.event());
  const rn::Event later = use(second, second_begin, {});
  const bool held = waits_for_user_event(later);
  gate.trigger();
  queue.wait();
  return held;
}

TEST(Order, ConflictingUsesWait) {
  EXPECT_TRUE(waits(&Numbers::write, nullptr, 99));
  EXPECT_TRUE(waits(nullptr, &Numbers::overwrite));
  EXPECT_TRUE(waits(&Numbers::overwrite, &Numbers::overwrite));
  EXPECT_TRUE(waits(nullptr, &Numbers::write_shared));
  EXPECT_TRUE(waits(&Numbers::write_shared, nullptr));
  EXPECT_TRUE(waits(&Numbers::write_shared, &Numbers::write));
}

TEST(Order, ReadersSharedWritersAndDisjointSlicesRunSideBySide) {
  const rn::Queue queue = dataflow();
  const Numbers read(counting(100)), shared(100), sliced(100);
  rn::UserEvent gate;
  const Options held{.after = gate.event()};
  sum(queue, read.read(), held);
  add(queue, shared.write_shared(), 1, held);
  count_up(queue, sliced.slice(0, 50).write(), 0, held);
  EXPECT_TRUE(finishes(sum(queue, read.read()).event()));
  EXPECT_TRUE(finishes(add(queue, shared.write_shared(), 2)));
  EXPECT_TRUE(finishes(count_up(queue, sliced.slice(50, 100).write(), 50)));
  gate.trigger();
  EXPECT_EQ(values_of(shared), Values(100, 3));
  EXPECT_EQ(values_of(sliced), counting(100));
}

TEST(Order, SharedWritesOnTwoDevicesTakeTurns) {
  const Numbers numbers(100);
  for (int round = 0; round < 10; ++round) {
    add(rn::Queue(), numbers.write_shared(), 1);
    add(rn::Queue(peer()), numbers.write_shared(), 2);
  }
  EXPECT_EQ(values_of(numbers), Values(100, 30));
}

TEST(Order, AnArrayCapturedForReadingAndWritingCountsAsWritten) {
  const Numbers numbers(Values(10, 1));
  rn::UserEvent gate;
  mix(rn::Queue(), numbers.write(), numbers.read(), {.after = gate.event()});
  const auto total = sum(rn::Queue(), numbers.read());
  EXPECT_TRUE(waits_for_user_event(total.event()));
  gate.trigger();
  EXPECT_EQ(total.get(), 40);
}

TEST(Order, AnArrayCapturedForReadingAndThenOverwritingIsBothReadAndWritten) {
  const Numbers numbers(counting(10)), copy(10);
  rn::UserEvent gate;
  const rn::Queue queue;
  queue.depend_on(gate.event());
  copy_pairs(queue, {{{numbers.read(), copy.overwrite()},
                      {Numbers(Values(10, 7)).read(), numbers.overwrite()}}});
  const auto total = sum(rn::Queue(), numbers.read());
  EXPECT_TRUE(waits_for_user_event(total.event()));
  gate.trigger();
  EXPECT_EQ(total.get(), 70);
  EXPECT_EQ(values_of(copy), counting(10));
}

TEST(Failure, DataReportsItUntilOverwritten) {
  const Numbers numbers(counting(100));
  add(rn::Queue(), numbers.slice(0, 50).write(), 1, {.after = failed_event()});
  EXPECT_ERROR(task_failed, "on purpose", numbers.host_read());
  EXPECT_ERROR(task_failed, "on purpose", numbers.slice(0, 50).host_write());
  EXPECT_ERROR(task_failed, "on purpose", sum(rn::Queue(peer()), numbers.read()).get());
  EXPECT_EQ(values_of(numbers.slice(50, 100)), counting(50, 50));
  count_up(rn::Queue(), numbers.slice(0, 50).overwrite(), 0);
  EXPECT_EQ(values_of(numbers), counting(100));
}

TEST(Failure, OfAReaderHarmsNoLaterWriter) {
  const Numbers numbers(counting(100));
  const auto total = sum(rn::Queue(), numbers.read(), {.after = failed_event()});
  add(rn::Queue(), numbers.write(), 1);
  EXPECT_EQ(values_of(numbers), counting(100, 1));
  EXPECT_ERROR(task_failed, "on purpose", total.get());
}

TEST(HostAccess, WaitsForItsOwnArrayAlone) {
  const rn::Queue queue;
  const Numbers mine(10), other(10);
  rn::UserEvent gate;
  count_up(queue, mine.overwrite(), 0);
  const rn::Event behind = mix(queue, other.write(), mine.read(), {.after = gate.event()});
  EXPECT_EQ(values_of(mine), counting(10));
  EXPECT_FALSE(behind.done());
  gate.trigger();
  EXPECT_EQ(values_of(other), counting(10));
  EXPECT_EQ(device().counters().device_wide_waits, 0U);
}

TEST(HostAccess, RefusesAConflictingCallFromItsOwnThread) {
  const rn::Queue queue;
  const Numbers numbers(counting(10), "held");
  {
    const auto reading = numbers.slice(0, 5).host_read();
    EXPECT_ERROR(invalid_state, "cannot write array 'held'", add(queue, numbers.write(), 1));
    EXPECT_ERROR(invalid_state, "open for reading", numbers.host_write());
    EXPECT_EQ(sum(queue, numbers.read()).get(), 45);
    const auto writing = numbers.slice(5, 10).host_write();
    EXPECT_ERROR(invalid_state, "cannot read", numbers.slice(9, 10).host_read());
    writing[0] = 105;
  }
  EXPECT_EQ(sum(queue, numbers.read()).get(), 145);
}

TEST(HostAccess, HoldsBackOtherThreads) {
  const Numbers numbers(10);
  rn::Event added;
  Values seen;
  std::jthread reader;
  {
    const auto access = numbers.host_write();
    std::thread([&] { added = add(rn::Queue(), numbers.write(), 1); }).join();
    reader = std::jthread([&] { seen = values_of(numbers); });
    std::this_thread::sleep_for(10ms);
    EXPECT_FALSE(added.done());
    EXPECT_ERROR(invalid_state, "never end", added.wait());
    std::iota(access.begin(), access.end(), 0);
  }
  reader.join();
  EXPECT_EQ(seen, counting(10, 1));
}

TEST(HostAccess, InsideATaskThatWritesTheArrayThrows) {
  const Numbers numbers(10);
  EXPECT_ERROR(
      task_failed, "never end",
      rn::Queue().host_task([&, view = numbers.write()] { (void)numbers.host_read(); }).wait());
}

TEST(Threads, EightOnTheSameArraysGiveExactResults) {
  const Numbers numbers(64);
  const rn::Queue queues[] = {rn::Queue(), dataflow(), rn::Queue(peer())};
  std::vector<std::jthread> threads;
  for (int thread = 0; thread < 8; ++thread) {
    threads.emplace_back([&, thread] {
      for (int round = 0; round < 40; ++round) {
        const rn::Queue& queue = queues[(thread + round) % 3];
        add(queue, numbers.slice(0, round + 1).write(), 1);
        add(queue, numbers.slice(round + 1, 64).write_shared(), 1);
        if (round % 10 != 0) continue;
        for (int& number : numbers.host_write()) ++number;
      }
    });
  }
  threads.clear();
  EXPECT_EQ(values_of(numbers), Values(64, 8 * 44));
}

}  // namespace
}  // namespace array_test
