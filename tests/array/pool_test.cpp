// A queue's untracked memory, and the pool behind it.
#include <deque>
#include <random>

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

TEST_F(Pool, PinnedMemoryIsCachedAndIsNotHandedOutUnderPendingWork) {
  const rn::Queue there(remote());
  rn::trim_memory(host);
  auto* pinned = static_cast<int*>(there.allocate_pinned(4 * mebibyte));
  void* block = there.allocate(400);
  std::iota(pinned, pinned + 100, 0);
  const auto parked = remote().counters().deferred_launches;
  there.copy(block, pinned, 400);
  there.copy(pinned + 100, block, 400).wait();
  EXPECT_EQ(Values(pinned + 100, pinned + 200), counting(100));
  EXPECT_EQ(remote().counters().deferred_launches, parked);
  EXPECT_ERROR(invalid_argument, "did not come from", rn::Queue(peer()).free(pinned));

  rn::UserEvent gate;
  there.depend_on(gate.event());
  there.free(pinned);
  void* other = there.allocate_pinned(4 * mebibyte);
  EXPECT_NE(other, pinned);
  gate.trigger();
  there.wait();
  EXPECT_EQ(there.allocate_pinned(4 * mebibyte), pinned);
  for (void* memory : {block, other, static_cast<void*>(pinned)}) there.free(memory);
}

/// Three queues allocate, stamp, read back and free, and are now and then held up.
class RandomAllocations {
 public:
  explicit RandomAllocations(unsigned seed) : random_(seed) {}

  void step() {
    const unsigned kind = random_() % 16;
    const rn::Queue& queue = queues_[random_() % 3];
    if (kind == 0) {
      if (!gate_) gate_.emplace();
      queue.depend_on(gate_->event());
    } else if (kind == 1) {
      open_gate();
      linger(queue, 300us);
    } else if (kind == 2) {
      rn::trim_memory(device());
    } else if (live_.size() < random_() % 12) {
      allocate(queue);
    } else if (!live_.empty()) {
      std::swap(live_[random_() % live_.size()], live_.back());
      free_last();
    }
    std::size_t in_use = start_.bytes_in_use;
    for (const Block& block : live_) in_use += (block.bytes + 255) / 256 * 256;
    EXPECT_EQ(device().counters().bytes_in_use, in_use);
    EXPECT_GE(device().counters().bytes_reserved, in_use);
  }

  void finish() {
    while (!live_.empty()) free_last();
    open_gate();
    for (const rn::Queue& queue : queues_) queue.wait();
    for (const Stamp& stamp : stamps_) EXPECT_EQ(stamp.read, stamp.written);
    rn::trim_memory(device());
    const rn::DeviceCounters end = device().counters();
    EXPECT_EQ(end.bytes_reserved, start_.bytes_reserved);
    EXPECT_EQ(end.allocations - start_.allocations, stamps_.size());
    const std::size_t crossed = device() == host ? 0 : stamps_.size() * sizeof(int);
    EXPECT_EQ(end.bytes_copied_in - start_.bytes_copied_in, crossed);
    EXPECT_EQ(end.bytes_copied_out - start_.bytes_copied_out, crossed);
  }

 private:
  struct Stamp {
    int written, read;
  };
  struct Block {
    [[nodiscard]] bool overlaps(const Block& other) const {
      return memory < other.memory + other.bytes && other.memory < memory + bytes;
    }
    char* memory;
    std::size_t bytes;
    const rn::Queue* queue;
    Stamp* stamp;
    rn::Event last_use = {};
  };

  void allocate(const rn::Queue& queue) {
    const std::size_t most = std::size_t{256} << random_() % 15;
    const std::size_t bytes = random_() % 2 == 0 ? most : sizeof(int) + random_() % most;
    Stamp& stamp = stamps_.emplace_back(Stamp{static_cast<int>(stamps_.size()), -1});
    const Block block{static_cast<char*>(queue.allocate(bytes)), bytes, &queue, &stamp};
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(block.memory) % 256, 0U);
    for (const Block& other : live_) EXPECT_FALSE(block.overlaps(other));
    std::erase_if(freed_, [](const Block& freed) { return freed.last_use.done(); });
    for (const Block& freed : freed_) {
      EXPECT_TRUE(!block.overlaps(freed) || (freed.queue == &queue && &queue != &queues_[2]));
    }
    live_.push_back(block);
    live_.back().last_use = queue.copy(block.memory, &stamp.written, sizeof(int));
  }

  void free_last() {
    Block& block = freed_.emplace_back(live_.back());
    live_.pop_back();
    block.last_use =
        block.queue->copy(&block.stamp->read, block.memory, sizeof(int), {.after = block.last_use});
    block.queue->free(block.memory);
  }

  void open_gate() {
    if (gate_) gate_->trigger();
    gate_.reset();
  }

  const rn::DeviceCounters start_ = device().counters();
  const rn::Queue queues_[3] = {rn::Queue(), rn::Queue(), dataflow()};
  std::mt19937 random_;
  std::vector<Block> live_, freed_;
  std::deque<Stamp> stamps_;
  std::optional<rn::UserEvent> gate_;
};

TEST_F(Pool, RandomAllocationsNeverShareMemoryTooEarly) {
  for (unsigned seed = 1; seed <= 20 && !HasFailure(); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    RandomAllocations allocations(seed);
    for (int step = 0; step < 300; ++step) allocations.step();
    allocations.finish();
  }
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
