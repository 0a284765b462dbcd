// Waiting for memory on a full device, and being refused it.
#include <atomic>
#include <random>
#include <thread>

#include "array/full_device.hpp"
#include "core/outside_work.hpp"
#include "runnel/memory.hpp"
#include "runnel/partitioning.hpp"
#include "support/child.hpp"

namespace array_test {
namespace {

TEST_F(FullDevice, CachedBlocksGoFirst) {
  queue.free(queue.allocate(3 * mebibyte));
  void* small = queue.allocate(mebibyte);
  void* large = queue.allocate(3 * mebibyte);
  EXPECT_EQ(device().counters().bytes_in_use, 4U * mebibyte);
  queue.free(small);
  queue.free(large);
  queue.free(queue.allocate(4 * mebibyte));
}

TEST_F(FullDevice, PendingBlocksAreWaitedFor) {
  const rn::Queue other;
  void* block = other.allocate(3 * mebibyte);
  const rn::Event running = linger(other, 30ms);
  other.free(block);
  queue.free(queue.allocate(3 * mebibyte));
  EXPECT_TRUE(running.done());
}

TEST_F(FullDevice, AShortageParksTheWorkAndNotItsSubmitter) {
  const rn::Queue other;
  auto* flag = static_cast<int*>(other.allocate_pinned(sizeof(int)));
  *flag = 0;
  // The driver may wait for running kernels when it loads another, or takes memory back.
  const Numbers small(1);
  count_up(queue, small.overwrite(), 0).wait();
  rn::trim_memory(device());
  void* hog = other.allocate(3 * mebibyte);
  const rn::Event running = run_until_set(other, flag);
  other.free(hog);
  const Numbers numbers(3 * quarter);
  EXPECT_FALSE(count_up(queue, numbers.overwrite(), 0).done());
  EXPECT_FALSE(running.done());
  std::atomic_ref(*flag).store(1);
  EXPECT_EQ(values_of(numbers.slice(0, 10)), counting(10));
  other.free(flag);
}

TEST_F(FullDevice, RedundantCopiesMakeRoomAndComeBackWhenNeeded) {
  std::vector<Numbers> arrays;
  for (int value = 0; value < 10; ++value) arrays.emplace_back(Values(quarter, value));
  const Numbers only_here(quarter);
  add(queue, only_here.write(), 5);
  std::vector<rn::Future<Index>> totals;
  for (int index = 0; index < 20; ++index) totals.push_back(sum(queue, arrays[index % 10].read()));
  for (int index = 0; index < 20; ++index) EXPECT_EQ(totals[index].get(), index % 10 * quarter);
  EXPECT_EQ(values_of(only_here), Values(quarter, 5));
}

TEST_F(FullDevice, AStreamOfTemporariesFits) {
  const Numbers total(quarter);
  for (int round = 0; round < 30; ++round) {
    const Numbers temporary(2 * quarter);
    add(queue, temporary.write(), 1);
    mix(queue, total.write(), temporary.slice(0, quarter).read());
  }
  int expected = 0;
  for (int round = 0; round < 30; ++round) expected = mixed(expected, 1);
  EXPECT_EQ(values_of(total), Values(quarter, expected));
}

TEST_F(FullDevice, ALaterUploadDoesNotTakeWhatAnEarlierOneWillNeed) {
  const Numbers digest(1);
  {
    const Numbers first(3 * quarter), second(Values(3 * quarter, 2));
    rn::Queue(host).host_task([view = first.write()] {
      std::this_thread::sleep_for(30ms);
      view[0] = 1;
    });
    for (const Numbers& table : {first, second}) mix(queue, digest.write(), table.write());
  }
  EXPECT_EQ(values_of(digest), Values{mixed(1, 2)});
}

TEST_F(FullDevice, WorkThatIsHeldBackDoesNotKeepMemoryFromLaterWork) {
  rn::UserEvent gate;
  const Numbers later(3 * quarter);
  const rn::Event held =
      count_up(rn::Queue(), Numbers(3 * quarter).overwrite(), 0, {.after = gate.event()});
  count_up(queue, later.overwrite(), 0).wait();
  later.evict(device());
  gate.trigger();
  held.wait();
}

TEST_F(FullDevice, TwoSlicesThatWaitForOneArraysMemoryBothGetIt) {
  const Numbers numbers(3 * quarter);
  const rn::Queue others[] = {rn::Queue(), rn::Queue()};
  rn::UserEvent gate;
  void* hog = queue.allocate(3 * mebibyte);
  for (const int half : {0, 1}) {
    count_up(others[half], numbers.slice(half, half + 1).overwrite(), half,
             {.after = gate.event()});
  }
  linger(queue, 30ms);
  queue.free(hog);
  gate.trigger();
  EXPECT_EQ(values_of(numbers.slice(0, 2)), counting(2));
}

TEST_F(FullDevice, FailsWithSizesAndThenStillWorks) {
  Numbers hog(3 * quarter);
  hog.reserve(device());
  add(queue, hog.write(), 1);
  const Numbers late(Values(2 * quarter, 1), "late");
  EXPECT_ERROR(out_of_memory,
               "array 'late' needs 2097152 bytes, and Runnel has 3145728 of 4194304 in use "
               "(RUNNEL_MEMORY_LIMIT)",
               late.reserve(device()));
  const auto total = sum(queue, late.read());
  EXPECT_ERROR(out_of_memory, "array 'late'", queue.wait());
  EXPECT_ERROR(out_of_memory, "array 'late'", total.get());
  EXPECT_EQ(values_of(hog.slice(0, 1)), Values{1});
  hog = {};
  EXPECT_EQ(sum(queue, late.read()).get(), 2 * quarter);
}

TEST_F(FullDevice, ASharedWriteThatIsTriedAgainDoesNotStartFromZeros) {
  const Numbers counters(Values(2 * quarter, 100));
  void* hog = queue.allocate(3 * mebibyte);
  add(queue, counters.write_shared(), 1);
  EXPECT_ERROR(out_of_memory, "needs", queue.wait());
  queue.free(hog);
  add(queue, counters.write_shared(), 1);
  EXPECT_ERROR(out_of_memory, "needs", queue.wait());
  count_up(queue, counters.overwrite(), 0);
  EXPECT_EQ(values_of(counters.slice(0, 3)), counting(3));
}

TEST_F(FullDevice, ADeviceWriteThatIsRefusedLosesNothing) {
  const Values values = counting(5 * quarter);
  const Numbers numbers(values);
  EXPECT_ERROR(out_of_memory, "needs", numbers.device_write(rn::Queue::borrow(nullptr, device())));
  EXPECT_EQ(values_of(numbers), values);
}

TEST(FullDeviceDeathTest, ARefusedAccessIsNotReportedAgainAtExit) {
  const auto refuse_accesses = [] {
    const rn::Queue mine = rn::Queue::borrow(nullptr, device());
    const Numbers copied(counting(5 * quarter)), zeroed(5 * quarter);
    EXPECT_ERROR(out_of_memory, "needs", copied.device_read(mine));
    EXPECT_ERROR(out_of_memory, "needs", copied.device_write(mine));
    EXPECT_ERROR(out_of_memory, "needs", zeroed.device_write(mine));
  };
  in_child(refuse_accesses, "^$");
}

TEST_F(FullDevice, SkippedWorkKeepsNoMemoryFromLaterWork) {
  const Numbers skipped(5 * quarter), unreached(5 * quarter), unfetched(5 * quarter);
  count_up(queue, skipped.overwrite(), 0, {.after = failed_event()});
  EXPECT_ERROR(task_failed, "on purpose", queue.wait());
  count_up(rn::Queue(host), unfetched.overwrite(), 0, {.after = failed_event()});
  EXPECT_ERROR(task_failed, "on purpose", unfetched.prefetch(device()).wait());
  mix(queue, Numbers(5 * quarter).overwrite(), unreached.read());
  EXPECT_ERROR(out_of_memory, "needs", queue.wait());

  EXPECT_TRUE(finishes(count_up(queue, Numbers(4 * quarter).overwrite(), 0)));
}

TEST_F(FullDevice, SkippedWorkLeavesTheMemoryOfOtherWorkOnItsArray) {
  const Numbers later(Values(3 * quarter, 2));
  {
    const Numbers earlier(3 * quarter);
    const rn::Event slow = rn::Queue(host).host_task([] { std::this_thread::sleep_for(100ms); });
    count_up(queue, earlier.slice(0, 1).overwrite(), 0, {.after = slow});
    const rn::Event skipped =
        count_up(rn::Queue(), earlier.slice(1, 2).overwrite(), 0, {.after = failed_event()});
    EXPECT_ERROR(task_failed, "on purpose", skipped.wait());
  }
  EXPECT_EQ(sum(queue, later.read()).get(), 6 * quarter);
}

TEST_F(FullDevice, AMessageThatWillFreeMemoryIsMovedOnAndWaitedFor) {
  using Clock = std::chrono::steady_clock;
  static thread_local rn::Event message;
  static thread_local Clock::time_point arrival;
  void* hog = queue.allocate(3 * mebibyte);
  message = rn::detail::open_outside_event();
  linger(queue, 0ms, {.after = message});
  queue.free(hog);
  arrival = Clock::now() + 100ms;
  rn::detail::set_progress_hook([]() noexcept {
    if (arrival != Clock::time_point{} && Clock::now() > arrival) {
      arrival = {};
      rn::detail::close_outside_event(message);
    }
    return rn::detail::PollRate::occasional;
  });
  const rn::Queue other;
  EXPECT_NO_THROW(other.free(other.allocate(3 * mebibyte)));
  queue.wait();
  rn::detail::set_progress_hook(nullptr);
}

TEST_F(FullDevice, ReservedMemoryIsNotTakenBack) {
  const Numbers reserved(Values(3 * quarter, 1));
  reserved.reserve(device());
  EXPECT_EQ(sum(queue, reserved.read()).get(), 3 * quarter);
  EXPECT_ERROR(out_of_memory, "Queue::allocate", queue.allocate(2 * mebibyte));
}

TEST_F(FullDevice, ReservedMemoryThatPendingWorkWillFreeIsWaitedFor) {
  rn::UserEvent gate;
  {
    const Numbers dropped(3 * quarter);
    dropped.reserve(device());
    count_up(rn::Queue(), dropped.overwrite(), 0, {.after = gate.event()});
  }
  const Numbers later(3 * quarter);
  count_up(queue, later.overwrite(), 0);
  gate.trigger();
  EXPECT_EQ(values_of(later), counting(3 * quarter));
}

TEST_F(FullDevice, ABorrowedStreamHearsAtOnceOfWhatCannotFit) {
  const rn::Queue mine = rn::Queue::borrow(nullptr, device());
  const Numbers to(3 * quarter), from(2 * quarter);
  const rn::Event refused = mix(mine, to.slice(0, 1).overwrite(), from.slice(0, 1).read());
  EXPECT_NE(rn::detail::peek_at_failure(refused), std::nullopt);
  EXPECT_ERROR(out_of_memory, "arrays take 5242880 bytes together", mine.wait());
}

TEST_F(FullDevice, ImagesThatEachFitMayBeSubmittedAllAtOnce) {
  std::mt19937 random(1);
  Values targets(quarter / 4);
  for (int& target : targets) target = static_cast<int>(random() % targets.size());
  const rn::Relation<> links = rn::pointers(rn::Field<int>(Numbers(targets)));
  const rn::IndexSpace<> all = rn::Box<>(0, quarter / 4);
  const rn::Partition<> sources = rn::partition_equally(all, 256);
  std::vector<rn::Partition<>> images;
  while (images.size() < 8) images.push_back(rn::image(links, sources, all, {.device = device()}));
  const auto expected = rn::image(links, sources, all, {.device = host}).volumes();
  for (const rn::Partition<>& image : images) EXPECT_EQ(image.volumes(), expected);
}

TEST_F(FullDevice, EvictingMakesRoomForWorkSubmittedAfterIt) {
  const Numbers arrays[] = {Numbers(3 * quarter), Numbers(3 * quarter)};
  for (int round = 0; round < 6; ++round) {
    add(queue, arrays[round % 2].write(), round);
    arrays[round % 2].evict(device());
  }
  EXPECT_EQ(values_of(arrays[0]), Values(3 * quarter, 0 + 2 + 4));
  EXPECT_EQ(values_of(arrays[1]), Values(3 * quarter, 1 + 3 + 5));
}

TEST_F(FullDevice, AnImageThatOutgrowsItLeavesRoomForItsOwnScratch) {
  std::mt19937 random(1);
  Values targets(2 * quarter);
  for (int& target : targets) target = static_cast<int>(random() >> 2);
  const rn::Relation<> links = rn::pointers(rn::Field<int>(Numbers(targets)));
  const rn::Partition<> sources =
      rn::partition_equally(rn::IndexSpace<>(rn::Box<>(0, 2 * quarter)), 16);
  const rn::IndexSpace<> within = rn::Box<>(0, 1 << 30);
  const rn::Partition<> found = rn::image(links, sources, within, {.device = device()});
  EXPECT_EQ(found.volumes(), rn::image(links, sources, within, {.device = host}).volumes());
  EXPECT_EQ(found.report().path, rn::PartitionPath::device);
}

}  // namespace
}  // namespace array_test
