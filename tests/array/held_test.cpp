// Tasks that hold an Array by value, and so have no place in its order until they use it.
#include <functional>

#include "array/support.hpp"

namespace array_test {
namespace {

constexpr const char* overtaken = "submitted after the task";

TEST(HeldArray, IsRefusedAfterALaterWriteWhetherOrNotThatHasRun) {
  for (const bool has_run : {false, true}) {
    const Numbers numbers(10);
    rn::UserEvent start, write;
    const Options held{.after = start.event()};
    const rn::Event read = rn::Queue().host_task([numbers] { values_of(numbers); }, held);
    const rn::Event cloned =
        rn::Queue().task([numbers](rn::Task&) { (void)numbers.clone(); }, {.after = start.event()});
    const rn::Event added = add(rn::Queue(), numbers.write(), 1, {.after = write.event()});
    if (has_run) {
      write.trigger();
      added.wait();
    }
    start.trigger();
    EXPECT_ERROR(task_failed, overtaken, read.wait());
    EXPECT_ERROR(task_failed, overtaken, cloned.wait());
    if (!has_run) write.trigger();
    EXPECT_EQ(values_of(numbers), Values(10, 1));
  }
}

TEST(HeldArray, MayBeOpenedWhereNothingLaterWrites) {
  const rn::Queue queue;
  const Numbers numbers(counting(10));
  rn::UserEvent start;
  Values seen;
  const rn::Event read = rn::Queue().host_task(
      [numbers, &seen] { seen = values_of(numbers.slice(2, 5)); }, {.after = start.event()});
  add(queue, numbers.slice(0, 2).write(), 100);
  add(queue, numbers.slice(5, 10).write(), 100);
  sum(queue, numbers.read());
  start.trigger();
  read.wait();
  EXPECT_EQ(seen, counting(3, 2));
}

TEST(HeldArray, SeesWhatEarlierTasksAndTheTaskItselfWrite) {
  const rn::Queue queue;
  const Numbers numbers(1);
  rn::UserEvent start;
  queue.depend_on(start.event());
  queue.host_task([&] { add(rn::Queue(), numbers.write(), 1); });
  for (int task = 0; task < 3; ++task) {
    queue.host_task([numbers] {
      numbers.host_write()[0] *= 2;
      rn::Queue().host_task([numbers] { numbers.host_write()[0] += 1; }).wait();
      add(rn::Queue(), numbers.write(), 1);
      numbers.host_write()[0] += 1;
    });
  }
  start.trigger();
  queue.wait();
  EXPECT_EQ(values_of(numbers), Values{29});
}

TEST(HeldArray, IsRefusedAfterAWriteByALaterTaskOrByItsSubmitter) {
  const Numbers numbers(1);
  const auto overtake_a_reader = [&](auto write) {
    rn::UserEvent start;
    const rn::Event read =
        rn::Queue().host_task([numbers] { values_of(numbers); }, {.after = start.event()});
    write();
    start.trigger();
    EXPECT_ERROR(task_failed, overtaken, read.wait());
  };
  const auto write_here = [&] { numbers.host_write()[0] = 1; };
  const auto write_in_a_task = [&] { rn::Queue().host_task(write_here).wait(); };
  overtake_a_reader(write_in_a_task);
  rn::Queue().host_task([&] { overtake_a_reader(write_here); }).wait();
  rn::Queue().host_task([&] { overtake_a_reader(write_in_a_task); }).wait();
}

/// Runs `use` in a task that holds the array, after the program has added to it through `later`.
template <class Use>
rn::Event use_late(const Numbers& numbers, const rn::View<int>& later, Use use) {
  rn::UserEvent start;
  const rn::Event used =
      rn::Queue().host_task([numbers, use] { use(numbers); }, {.after = start.event()});
  add(rn::Queue(), later, 1);
  start.trigger();
  return used;
}

TEST(HeldArray, IsRefusedToWhatAnOvertakenTaskSubmits) {
  const Numbers numbers(10), snapshot(10);
  const std::function<void(const Numbers&)> uses[] = {
      [](const Numbers& own) { rn::Queue().host_task([own] { values_of(own); }).wait(); },
      [&](const Numbers& own) { rn::Queue().copy(snapshot, own); },
      [](const Numbers& own) { sum(rn::Queue(), own.slice(2, 4).read()); },
      [](const Numbers& own) { add(rn::Queue(), own.write_shared(), 1); },
      [](const Numbers& own) { rn::Queue().fill(own, 5); }};
  for (const auto& use : uses) {
    EXPECT_ERROR(task_failed, overtaken, use_late(numbers, numbers.write(), use).wait());
  }
  EXPECT_EQ(values_of(numbers), Values(10, 5));
  EXPECT_ERROR(task_failed, overtaken, use_late(numbers, numbers.write_shared(), uses[1]).wait());
  EXPECT_EQ(values_of(snapshot), Values(10, 0));
}

TEST(HeldArray, AnOvertakenTaskMaySubmitWhatGivesNoWrongValue) {
  const Numbers numbers(2);
  use_late(numbers, numbers.write_shared(), [](const Numbers& own) {
    add(rn::Queue(), own.write_shared(), 10);
  }).wait();
  use_late(numbers, numbers.slice(0, 1).write(), [](const Numbers& own) {
    add(rn::Queue(), own.slice(1, 2).write(), 100);
    own.prefetch(peer());
  }).wait();
  use_late(numbers, numbers.write(), [&](const Numbers& /*own*/) {
    add(rn::Queue(), numbers.write(), 1000);
  }).wait();
  EXPECT_EQ(values_of(numbers), (Values{1013, 1112}));
}

/// Calls `innermost` from a task that is so many generations below the caller, and waits.
void nest(int generations, const std::function<void()>& innermost) {
  if (generations == 0) return innermost();
  rn::Queue().host_task([&] { nest(generations - 1, innermost); }).wait();
}

TEST(HeldArray, SeesTheWriteOfAnEarlierSiblingThatHoldsNothing) {
  for (const int depth : {1, 2, 40}) {
    const Numbers numbers(1);
    int seen = 0;
    nest(depth, [&] {
      const rn::Queue queue;
      rn::UserEvent start;
      queue.host_task([&] { numbers.host_write()[0] = 1; }, {.after = start.event()});
      queue.host_task([numbers, &seen] { seen = numbers.host_read()[0]; });
      start.trigger();
      queue.wait();
    });
    EXPECT_EQ(seen, 1);
  }
}

TEST(HeldArray, IsRefusedAfterAWriteByAnyLaterRelative) {
  for (const int common : {0, 1, 40}) {
    for (const int readers_depth : {0, 1, 3}) {
      for (const int writers_depth : {0, 1, 2, 4}) {
        const Numbers numbers(1);
        nest(common, [&] {
          rn::UserEvent start;
          rn::Event read;
          nest(readers_depth, [&] {
            read =
                rn::Queue().host_task([numbers] { values_of(numbers); }, {.after = start.event()});
          });
          nest(writers_depth, [&] { numbers.host_write()[0] = 1; });
          start.trigger();
          EXPECT_ERROR(task_failed, overtaken, read.wait());
        });
      }
    }
  }
}

}  // namespace
}  // namespace array_test
