// Arrays over the caller's memory, and the caller's launches over an array's.
#include <unistd.h>

#include <memory>
#include <thread>

#include "array/support.hpp"

namespace array_test {
namespace {

TEST(Borrow, HostMemoryIsUpToDateOnceGivenBack) {
  Values mine(100);
  rn::UserEvent ready;
  const Numbers numbers = Numbers::borrow(mine.data(), 100, host, ready.event());
  add(rn::Queue(), numbers.write(), 1);
  const rn::Event returned = numbers.slice(0, 1).give_back();
  EXPECT_TRUE(waits_for_user_event(returned));
  std::iota(mine.begin(), mine.end(), 0);
  ready.trigger();
  numbers.give_back().wait();
  EXPECT_TRUE(returned.done());
  EXPECT_EQ(mine, counting(100, 1));
  EXPECT_ERROR(invalid_state, "given back", numbers.host_read());
  EXPECT_ERROR(invalid_state, "given back", add(rn::Queue(), numbers.write(), 1));
}

TEST(Borrow, DeviceMemoryIsUsedInPlaceAndNeverFreed) {
  const rn::Queue queue(remote());
  Values values = counting(100);
  auto* memory = static_cast<int*>(queue.allocate(400));
  const rn::Event filled = queue.copy(memory, values.data(), 400);
  const auto allocations = remote().counters().allocations;
  const Numbers numbers = Numbers::borrow(memory, 100, remote(), filled);
  add(rn::Queue(remote()), numbers.write(), 1);
  numbers.evict(remote());
  add(rn::Queue(host), numbers.slice(0, 50).write(), 1);
  add(rn::Queue(peer()), numbers.slice(50, 100).write(), 1);
  queue.copy(values.data(), memory, 400, {.after = numbers.give_back()}).wait();
  EXPECT_EQ(values, counting(100, 2));
  EXPECT_EQ(remote().counters().allocations, allocations);
  queue.free(memory);
}

TEST(Borrow, DroppingTheLastHandleGivesBackAndWaits) {
  const rn::Queue queue;
  Values mine = counting(100);
  rn::View<int> leftover;
  {
    const Numbers part = Numbers::borrow(mine.data(), 100, host, {}).slice(0, 100);
    leftover = part.write();
    linger(queue, 10ms);
    add(queue, leftover, 1);
  }
  EXPECT_EQ(mine, counting(100, 1));
  EXPECT_ERROR(invalid_state, "given back", add(queue, leftover, 1));
}

TEST(Borrow, ABodysCopyDoesNotPutOffTheGivingBack) {
  const rn::Queue queue;
  Values mine = counting(100);
  {
    const Numbers numbers = Numbers::borrow(mine.data(), 100, host, {});
    linger(queue, 10ms);
    queue.host_task([numbers, view = numbers.write()] { view[0] = numbers.slice(0, 7).size(); });
    add(queue, numbers.write(), 1);
  }
  EXPECT_EQ(mine.front(), 8);
  EXPECT_EQ(mine.back(), 100);
}

TEST(Borrow, TheLastUserMayOwnTheLastHandle) {
  const rn::Queue queue;
  Values mine(1);
  rn::UserEvent gate;
  {
    const auto owner = std::make_shared<Numbers>(Numbers::borrow(mine.data(), 1, host, {}));
    queue.host_task([owner, view = owner->write()] { view[0] = 7; }, {.after = gate.event()});
  }
  gate.trigger();
  queue.wait();
  EXPECT_EQ(mine, Values{7});
}

void drop_the_last_handle_ahead_of_a_use() {
  alarm(120);
  const rn::Queue queue;
  Values mine(1);
  rn::UserEvent gate;
  {
    const auto owner = std::make_shared<Numbers>(Numbers::borrow(mine.data(), 1, host, {}, "mine"));
    queue.task([owner](rn::Task&) {}, {.after = gate.event()});
    add(queue, owner->write(), 1);
  }
  gate.trigger();
  queue.wait();
}

TEST(BorrowDeathTest, ALastHandleThatCannotWaitEndsTheProcessBeforeTheMemoryIsFreed) {
  EXPECT_DEATH(drop_the_last_handle_ahead_of_a_use(), "last handle to array 'mine'");
}

TEST(Borrow, AnOpenAccessPutsOffTheGivingBack) {
  const rn::Queue queue = rn::Queue::borrow(nullptr, remote());
  Values mine(10, 1);
  {
    const auto access = Numbers::borrow(mine.data(), 10, host, {}).device_write(queue);
    mix_directly(remote(), access.data(), access.data(), 10);
  }
  EXPECT_EQ(mine, Values(10, 4));
}

TEST(Borrow, ConstMemoryIsNeverWritten) {
  const Values mine = counting(100);
  const Numbers numbers = Numbers::borrow(mine.data(), 100, host, {});
  const rn::Queue queue;
  EXPECT_ERROR(invalid_state, "const", numbers.write());
  EXPECT_ERROR(invalid_state, "const", numbers.host_write());
  EXPECT_ERROR(invalid_state, "const", queue.fill(numbers, 0));
  const Numbers copy = numbers.clone();
  add(queue, copy.write(), 1);
  rn::UserEvent gate;
  const auto total = sum(queue, numbers.read(), {.after = gate.event()});
  EXPECT_TRUE(waits_for_user_event(numbers.give_back()));
  gate.trigger();
  EXPECT_EQ(total.get(), 4950);
  EXPECT_EQ(values_of(copy), counting(100, 1));
}

TEST(Borrow, GivingBackReportsFailedData) {
  Values mine(10);
  const Numbers numbers = Numbers::borrow(mine.data(), 10, host, failed_event());
  EXPECT_ERROR(task_failed, "on purpose", numbers.give_back().wait());
}

[[noreturn]] void drop_after_a_failed_write() {
  Values mine(10);
  {
    const Numbers numbers = Numbers::borrow(mine.data(), 10, host, {}, "mine");
    rn::Queue().host_task([view = numbers.write()] { throw std::runtime_error("no input"); });
  }
  std::fputs("dropped", stderr);
  std::exit(0);
}

TEST(BorrowDeathTest, DroppingFailedDataSaysSoAtOnceAndFailsTheProgram) {
  EXPECT_EXIT(drop_after_a_failed_write(), testing::ExitedWithCode(1),
              "^runnel: .*'mine' borrowed may be out of date: .*no input\ndropped");
}

TEST(Borrow, RefusesAnOverlapIfEitherMayWrite) {
  Values mine(1000);
  int* const writable = mine.data();
  const int* const fixed = mine.data();
  const Numbers middle = Numbers::borrow(writable + 100, 500, host, {}, "middle");
  const Numbers end = Numbers::borrow(fixed + 600, 400, host, {}, "end");
  EXPECT_ERROR(invalid_argument, "'middle'", Numbers::borrow(writable, 101, host, {}));
  EXPECT_ERROR(invalid_argument, "'middle'", Numbers::borrow(fixed + 599, 1, host, {}));
  EXPECT_ERROR(invalid_argument, "'middle'", Numbers::borrow(fixed, 1000, host, {}));
  EXPECT_ERROR(invalid_argument, "'end'", Numbers::borrow(writable + 999, 1, host, {}));
  EXPECT_EQ(Numbers::borrow(writable, 100, host, {}).size(), 100);
  EXPECT_EQ(Numbers::borrow(writable, 100, host, {}).size(), 100);
  EXPECT_EQ(Numbers::borrow(fixed + 700, 100, host, {}).size(), 100);
}

TEST(Borrow, ANewLoanFollowsOneThatIsBeingGivenBack) {
  Values mine(10);
  rn::UserEvent gate;
  const Numbers first = Numbers::borrow(mine.data(), 10, host, {});
  add(rn::Queue(remote()), first.write(), 1, {.after = gate.event()});
  first.give_back();
  const Numbers second = Numbers::borrow(mine.data(), 10, host, {});
  const auto total = sum(rn::Queue(), second.read());
  EXPECT_TRUE(waits_for_user_event(total.event()));
  gate.trigger();
  EXPECT_EQ(total.get(), 10);
}

TEST(Borrow, RefusesWrongCalls) {
  Values mine(10);
  EXPECT_ERROR(invalid_argument, "null", Numbers::borrow(static_cast<int*>(nullptr), 1, host, {}));
  EXPECT_ERROR(invalid_state, "not borrowed", Numbers(10).give_back());
  Numbers numbers = Numbers::borrow(mine.data(), 10, host, {});
  EXPECT_ERROR(invalid_state, "borrowed", numbers.resize(20));
  {
    const auto access = numbers.host_read();
    EXPECT_ERROR(invalid_state, "holds it open", numbers.give_back());
  }
  EXPECT_TRUE(finishes(numbers.give_back()));
  EXPECT_TRUE(finishes(Numbers::borrow(mine.data(), 0, host, {}).give_back()));
  if (device().is_gpu()) {
    EXPECT_ERROR(invalid_argument, "pageable", Numbers::borrow(mine.data(), 10, device(), {}));
  }
}

TEST(DeviceAccess, OrdersTheCallersLaunchesWithOtherWork) {
  const rn::Queue mine = rn::Queue::borrow(nullptr, device());
  const rn::Queue other;
  const Numbers source(Values(100, 2)), target(100);
  linger(other, 5ms);
  add(other, target.write(), 1);
  {
    const auto from = source.device_read(mine);
    const auto to = target.device_write(mine);
    mix_directly(device(), to.data(), from.data(), 100);
    EXPECT_ERROR(invalid_state, "holds it open", target.host_read());
    EXPECT_ERROR(invalid_state, "holds it open", add(other, source.write(), 1));
  }
  add(other, source.write(), 100);
  add(other, target.write(), 10);
  EXPECT_EQ(values_of(target), Values(100, 15));
}

TEST(DeviceAccess, HoldsBackOtherThreadsUntilTheLaunchesEnd) {
  const Numbers numbers(Values(100, 1));
  rn::Future<Index> total;
  Values seen;
  std::jthread reader;
  {
    const auto access = numbers.device_write(rn::Queue::borrow(nullptr, device()));
    std::thread([&] { total = sum(rn::Queue(), numbers.read()); }).join();
    reader = std::jthread([&] { seen = values_of(numbers); });
    std::this_thread::sleep_for(10ms);
    EXPECT_FALSE(total.event().done());
    mix_directly(device(), access.data(), access.data(), 100);
  }
  EXPECT_EQ(total.get(), 400);
  reader.join();
  EXPECT_EQ(seen, Values(100, 4));
}

TEST(DeviceAccess, RefusesWhatItCannotOrder) {
  const rn::Queue mine = rn::Queue::borrow(nullptr, device());
  const Numbers numbers(counting(10));
  EXPECT_ERROR(invalid_argument, "Queue::borrow", numbers.device_read(rn::Queue()));
  rn::UserEvent gate;
  add(rn::Queue(), numbers.write(), 1, {.after = gate.event()});
  EXPECT_ERROR(invalid_state, "user event", numbers.device_write(mine));
  gate.trigger();
  EXPECT_EQ(values_of(numbers), counting(10, 1));
  add(rn::Queue(), numbers.write(), 1, {.after = failed_event()});
  EXPECT_ERROR(task_failed, "on purpose", numbers.device_read(mine));
}

// ThreadSanitizer checks the two calls against each other.
TEST(Borrow, ATaskMayGiveBackWhileTheLastHandleIsDropped) {
  for (int round = 0; round < 50; ++round) {
    int value = 0;
    rn::Event given_back;
    {
      const Numbers numbers = Numbers::borrow(&value, 1, host, {});
      add(rn::Queue(), numbers.write(), 1);
      given_back = rn::Queue(host).host_task([numbers] { numbers.give_back(); });
    }
    EXPECT_EQ(value, 1);
    given_back.wait();
  }
}

}  // namespace
}  // namespace array_test
