// A full device, on which only events make anything happen.
#include "core/manual_event.hpp"
#include "schedule/fixture.hpp"

namespace schedule_test {
namespace {

/// It stands for an array that must be copied out and back. The test ends those copies.
class TestAllocation final : public Allocation {
 public:
  TestAllocation(Scheduler& scheduler, std::size_t bytes)
      : Allocation(scheduler.memory(), scheduler.memory().pool(), bytes, "test"),
        scheduler_(scheduler) {}

  bool save(const Block& /*block*/, Dependency /*contents*/,
            Event& last_eviction) noexcept override {
    if (host_is_full) return false;
    last_eviction = last_copy = copy();
    ++evictions;
    return is_saved_ = true;
  }
  [[nodiscard]] bool has_saved_contents() const override { return is_saved_; }
  Event restore(const Block* block) override {
    return std::exchange(is_saved_, false) && block != nullptr ? last_copy = copy() : Event{};
  }
  bool is_about_to_be_freed(EventList& /*holders*/) override { return false; }

  bool host_is_full = false;
  int evictions = 0;
  Event last_copy;

 private:
  Event copy() {
    const Placement placement = scheduler_.housekeeping().place(std::make_unique<Work>());
    placement.lane->dispatch_to_helper(placement);
    return placement.event;
  }

  Scheduler& scheduler_;
  bool is_saved_ = false;
};

class FullDevice : public Stepped {
 protected:
  static constexpr std::size_t quarter = 16 * mebibyte;

  void TearDown() override {
    Stepped::TearDown();
    EXPECT_TRUE(memory.waiting().is_empty());
    for (TestAllocation& allocation : arrays) memory.free(allocation, {});
    EXPECT_EQ(memory.pool().in_use(), 0U);
  }

  TestAllocation& array(std::size_t bytes = quarter) {
    return arrays.emplace_back(scheduler, bytes);
  }
  /// On a lane of its own.
  Event use(std::initializer_list<TestAllocation*> used, const rn::Events& after = {},
            bool overwrites = false, Batch* batch = nullptr) {
    auto work = kernel(after);
    for (TestAllocation* one : used)
      work->memory.add(*one, nullptr, 0, overwrites, work->dependencies);
    return submit(in_order_lane(), std::move(work), batch);
  }
  /// Four arrays, each with a kernel that is still running.
  std::vector<Event> fill_device() {
    std::vector<Event> running;
    while (running.size() < 4) running.push_back(use({&array()}));
    return running;
  }
  [[nodiscard]] std::vector<int> evictions() const {
    std::vector<int> counts;
    for (const TestAllocation& allocation : arrays) counts.push_back(allocation.evictions);
    return counts;
  }
  static std::string message_of(Event event) {
    return failure_of(event) == nullptr ? "" : failure_of(event)->message();
  }
  void block_a_thread_behind(Event event, Clock::duration duration) {
    clock.elapsed += duration;
    note_blocked_behind(root_of(event), {duration, false});
    executor.run_all();
  }

  MemoryManager& memory = scheduler.memory();
  std::deque<TestAllocation> arrays;
};

TEST_F(FullDevice, OnlyTheLeastRecentlyUsedIsEvictedAndItsMemoryIsReusedAfterTheCopy) {
  fill_device();
  use({&arrays[0]});
  finish_all();
  const Event late = use({&array()});
  executor.run_all();
  EXPECT_EQ(evictions(), (std::vector{0, 1, 0, 0, 0}));
  EXPECT_TRUE(is_parked(late));
  finish(arrays[1].last_copy);
  executor.run_all();
  EXPECT_TRUE(is_on_stream(late));
  EXPECT_EQ(evictions(), (std::vector{0, 1, 0, 0, 0}));
}

TEST_F(FullDevice, WhatReleasedWorkUsesStaysUntilThatIsDone) {
  const std::vector<Event> running = fill_device();
  const Event late = use({&array()});
  EXPECT_TRUE(is_parked(late));
  block_a_thread_behind(late, 1h);
  EXPECT_TRUE(is_parked(late));
  EXPECT_EQ(evictions(), std::vector(5, 0));
  finish(running[2]);
  executor.run_all();
  EXPECT_EQ(evictions(), (std::vector{0, 0, 1, 0, 0}));
}

TEST_F(FullDevice, ParkedWorkHoldsNoMemoryAndGetsItsDataBack) {
  TestAllocation& early = array(3 * quarter);
  finish(use({&early}));
  rn::UserEvent& loaded = gate();
  const Event held = use({&early}, loaded.event());
  const Event other = use({&array(3 * quarter)});
  finish_all();
  EXPECT_TRUE(other.done());
  loaded.trigger();
  finish_all();
  EXPECT_EQ(message_of(held), "");
  EXPECT_TRUE(is_ordered(early.last_copy, held));
}

TEST_F(FullDevice, DataThatIsAboutToBeOverwrittenIsNotBroughtBack) {
  TestAllocation& early = array(3 * quarter);
  use({&early});
  use({&array(3 * quarter)});
  finish_all();
  const Event saved = early.last_copy;
  const Event overwriting = use({&early}, {}, true);
  finish_all();
  EXPECT_TRUE(overwriting.done());
  EXPECT_TRUE(same_event(early.last_copy, saved));
}

TEST_F(FullDevice, WhatCannotFitFailsAtOnceAndEvictsNothing) {
  memory.set_reserved(array(), true);
  use({&arrays[0], &array()});
  Block& untracked = memory.allocate(quarter, "a test");
  const Event refused = use({&array(2 * quarter), &arrays[1]});
  EXPECT_NE(message_of(refused).find("take 50331648 bytes together"), std::string::npos);
  EXPECT_EQ(evictions(), std::vector(3, 0));
  memory.pool().free(untracked);
}

TEST_F(FullDevice, TwoOperationsThatEachNeedMostOfItDoNotHoldHalfEach) {
  const std::vector<Event> running = fill_device();
  const Event first = use({&array(), &array(2 * quarter)});
  const Event second = use({&array(), &array(2 * quarter)});
  for (const Event event : running) {
    finish(event);
    executor.run_all();
  }
  finish_all();
  EXPECT_TRUE(first.done() && second.done());
  EXPECT_EQ(message_of(first) + message_of(second), "");
}

TEST_F(FullDevice, ABlockThatIsAboutToComeFreeIsWaitedForRatherThanAnArrayEvicted) {
  finish(use({&array(2 * quarter)}));
  const Event running = submit(in_order_lane());
  memory.pool().free(memory.allocate(2 * quarter, "a test"), {&running, 1});
  const Event late = use({&array(2 * quarter)});
  EXPECT_TRUE(is_parked(late));
  finish(running);
  executor.run_all();
  EXPECT_TRUE(is_on_stream(late));
  EXPECT_EQ(evictions(), std::vector(2, 0));
}

TEST_F(FullDevice, ABlockBehindAUserEventIsWaitedForAsLongAsNoThreadIsBlocked) {
  rn::UserEvent& loaded = gate();
  const Event held = submit(in_order_lane(), kernel(loaded.event()));
  memory.pool().free(memory.allocate(3 * quarter, "a test"), {&held, 1});
  const Event impatient = use({&array(2 * quarter)});
  const Event patient = use({&array(2 * quarter)});
  block_a_thread_behind(impatient, WaitList::patience - 1s);
  EXPECT_TRUE(is_parked(impatient));
  block_a_thread_behind(impatient, WaitList::patience);
  EXPECT_NE(message_of(impatient).find("behind a user event"), std::string::npos);
  clock.elapsed += 1h;
  loaded.trigger();
  finish_all();
  EXPECT_TRUE(patient.done());
  EXPECT_EQ(message_of(patient), "");
}

TEST_F(FullDevice, AWaitForWhatTheWaitingThreadHoldsOpenFailsAtOnce) {
  const Event access = open_manual_event(ManualKind::access);
  timeline_of(access)->status().set_thread(this_thread_state().identity());
  finish(use({&array(3 * quarter)}));
  memory.residents().extend_use(arrays[0], access);
  const Event late = use({&array(2 * quarter)});
  note_blocked_behind(root_of(late), {1s, true});
  executor.run_all();
  EXPECT_TRUE(is_parked(late)) << "a wait with a deadline may yet be followed by the access's end";
  block_a_thread_behind(late, 0s);
  EXPECT_NE(message_of(late).find("open access"), std::string::npos);
  close_manual_event(access);
}

TEST_F(FullDevice, AFullHostIsNamedAndLosesNothing) {
  array(3 * quarter).host_is_full = true;
  finish(use({&arrays[0]}));
  EXPECT_NE(message_of(use({&array(2 * quarter)})).find("host has no room"), std::string::npos);
  EXPECT_TRUE(is_on_stream(use({&arrays[0]})));
}

TEST_F(FullDevice, GatheredWorkIsSentOutToGetItsMemory) {
  Batch batch(backend);
  const Event gathered = use({&array(3 * quarter)}, {}, false, &batch);
  EXPECT_FALSE(is_on_stream(gathered));
  use({&array(2 * quarter)});
  EXPECT_TRUE(is_on_stream(gathered));
}

TEST_F(FullDevice, AFreedBlockWakesOneOfManyWaitersAndNotAll) {
  const std::vector<Event> running = fill_device();
  constexpr std::size_t waiters = 200;
  for (std::size_t count = 0; count < waiters; ++count) use({&array()});
  std::size_t runs = 0;
  do {
    for (; !executor.is_idle(); ++runs) ManualExecutor::run_one(executor.for_launch_thread);
    // One operation ends at a time, which is the worst case.
    const auto busy = std::ranges::find_if(backend.timelines, [](const Timeline* timeline) {
      return timeline->completed() < timeline->released();
    });
    if (busy == backend.timelines.end()) break;
    (*busy)->complete((*busy)->completed() + 1);
  } while (true);
  EXPECT_EQ(backend.kernels, 4 + waiters);
  EXPECT_LT(runs, 10 * waiters);
}

TEST_F(FullDevice, ARequestThatLacksLessIsNotKeptBehindASmallerOne) {
  use({&array(2 * quarter)});
  const Event running = use({&array(quarter + quarter / 2)});
  const Event smaller = use({&array(2 * quarter + mebibyte)});
  const Event larger = use({&arrays[0], &array(quarter)});
  finish(running);
  executor.run_all();
  finish(arrays[1].last_copy);
  executor.run_all();
  EXPECT_TRUE(is_parked(smaller));
  EXPECT_TRUE(is_on_stream(larger));
}

TEST_F(FullDevice, NorIsOneThatCouldEvictWhatTheSmallerOneKeeps) {
  use({&array(29 * mebibyte)});
  const Event running = use({&array(26 * mebibyte)});
  const Event smaller = use({&arrays[1], &array(12 * mebibyte)});
  const Event larger = use({&arrays[0], &array(20 * mebibyte)});
  finish(running);
  executor.run_all();
  ASSERT_EQ(arrays[1].evictions, 1);
  finish(arrays[1].last_copy);
  executor.run_all();
  EXPECT_TRUE(is_parked(smaller));
  EXPECT_TRUE(is_on_stream(larger));
}

TEST_F(FullDevice, JobsTakeTurnsWhenThereIsLittleToShare) {
  const Event first = submit(in_order_lane());
  const Event second = submit(in_order_lane());
  EXPECT_TRUE(memory.jobs().request(first).done());
  const Event granted = memory.jobs().request(second);
  EXPECT_FALSE(granted.done());
  EXPECT_TRUE(same_event(root_of(granted).event, first));
  memory.jobs().leave(first);
  EXPECT_TRUE(granted.done());
  EXPECT_EQ(memory.jobs().divisor_for(second), 2U);
  memory.jobs().leave(second);
}

}  // namespace
}  // namespace schedule_test
