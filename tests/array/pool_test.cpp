// A queue's untracked memory, and the pool behind it.
#include "array/support.hpp"
#include "runnel/memory.hpp"

namespace array_test {
namespace {

constexpr std::size_t mebibyte = 1 << 20;

class Pool : public testing::Test {
 protected:
  void SetUp() override {
    queue.wait();
    rn::trim_memory(device());
  }

  const rn::Queue queue;
};

TEST_F(Pool, AFreedBlockIsTheSameQueuesAtOnceAndAnothersAfterItsLastUse) {
  const rn::Queue other;
  rn::UserEvent gate;
  void* block = queue.allocate(4 * mebibyte);
  queue.depend_on(gate.event());
  queue.free(block);
  void* elsewhere = other.allocate(4 * mebibyte);
  EXPECT_NE(elsewhere, block);
  EXPECT_EQ(queue.allocate(4 * mebibyte), block);
  queue.free(block);
  gate.trigger();
  queue.wait();
  EXPECT_EQ(other.allocate(4 * mebibyte), block);
  other.free(block);
  other.free(elsewhere);
}

TEST_F(Pool, ABlockFreedUnderRunningWorkIsNotHandedToAnotherQueue) {
  const rn::Queue other;
  void* block = queue.allocate(4 * mebibyte);
  const rn::Event running = linger(queue, 20ms);
  queue.free(block);
  void* next = other.allocate(4 * mebibyte);
  EXPECT_TRUE(next != block || running.done());
  other.free(next);
  queue.wait();
}

TEST_F(Pool, ADroppedArrayKeepsItsMemoryUntilItsWorkEnds) {
  const Numbers kept(1000);
  linger(queue, 10ms);
  {
    const Numbers dropped(1000);
    count_up(queue, dropped.overwrite(), 0);
    linger(queue, 10ms);
    mix(queue, kept.write(), dropped.read());
  }
  for (int round = 0; round < 20; ++round) {
    count_up(rn::Queue(), Numbers(1000).overwrite(), -1).wait();
    linger(rn::Queue(), 1ms).wait();
  }
  EXPECT_EQ(values_of(kept), counting(1000));
}

TEST_F(Pool, ARejectedFreeChangesNothing) {
  auto* block = static_cast<char*>(queue.allocate(1024));
  const auto in_use = device().counters().bytes_in_use;
  EXPECT_ERROR(invalid_argument, "did not come from", queue.free(block + 256));
  EXPECT_ERROR(invalid_argument, "emulated:1", rn::Queue(peer()).free(block));
  EXPECT_EQ(device().counters().bytes_in_use, in_use);
  queue.free(block);
  EXPECT_ERROR(invalid_argument, "free already", queue.free(block));
  queue.free(nullptr);
  EXPECT_EQ(queue.allocate(0), nullptr);
  EXPECT_EQ(device().counters().bytes_in_use, in_use - 1024);
}

TEST_F(Pool, BlocksSplitAndMerge) {
  void* whole = queue.allocate(16 * mebibyte);
  const auto reserved = device().counters().bytes_reserved;
  queue.free(whole);
  std::vector<void*> parts;
  for (int part = 0; part < 4; ++part) parts.push_back(queue.allocate(4 * mebibyte));
  for (const int part : {1, 3, 0, 2}) queue.free(parts[part]);
  EXPECT_EQ(queue.allocate(16 * mebibyte), whole);
  EXPECT_EQ(device().counters().bytes_reserved, reserved);
  queue.free(whole);
}

TEST_F(Pool, TrimmingReturnsWhatNothingUses) {
  const rn::DeviceCounters before = device().counters();
  void* kept = queue.allocate(4 * mebibyte);
  queue.free(queue.allocate(8 * mebibyte));
  const rn::DeviceCounters after = device().counters();
  EXPECT_EQ(after.allocations, before.allocations + 2);
  EXPECT_EQ(after.bytes_in_use, before.bytes_in_use + 4 * mebibyte);
  EXPECT_GE(after.peak_bytes_in_use, before.bytes_in_use + 12 * mebibyte);
  EXPECT_EQ(rn::trim_memory(device()), 8 * mebibyte);
  EXPECT_EQ(device().counters().bytes_reserved, before.bytes_reserved + 4 * mebibyte);
  queue.free(kept);
}

TEST_F(Pool, TrimmingDoesNotActivateADevice) {
  const rn::Device unused = rn::find_device("emulated:7");
  EXPECT_EQ(rn::trim_memory(unused), 0U);
  EXPECT_FALSE(unused.is_active());
}

TEST_F(Pool, MoreThanTheDeviceHasIsAClearError) {
  EXPECT_ERROR(out_of_memory, "needs 1125899906842624 bytes", queue.allocate(1ULL << 50));
  EXPECT_ERROR(out_of_memory, "out of memory", queue.allocate(SIZE_MAX));
  EXPECT_ERROR(out_of_memory, "array 'vast'", Numbers(1LL << 50, "vast").reserve(device()));
}

TEST(RawCopy, CountsTheBytesThatCrossToAnotherDevice) {
  const rn::Queue queue(remote());
  const Values source = counting(1000);
  Values target(1000);
  void* first = queue.allocate(4000);
  void* second = queue.allocate(4000);
  const Traffic traffic(remote());
  queue.copy(first, source.data(), 4000);
  queue.copy(second, first, 4000);
  queue.copy(target.data(), second, 2000);
  queue.copy(target.data() + 500, source.data() + 500, 2000);
  queue.free(first);
  queue.free(second);
  queue.wait();
  EXPECT_EQ(target, source);
  EXPECT_EQ(traffic.in(), 1000);
  EXPECT_EQ(traffic.out(), 500);
  EXPECT_ERROR(invalid_argument, "null", queue.copy(nullptr, source.data(), 4));
  EXPECT_ERROR(invalid_argument, "overlap", queue.copy(target.data(), target.data() + 1, 8));
}

}  // namespace
}  // namespace array_test
