// Overlapped launches, and events that are precise without being recorded.
#include <gtest/gtest.h>

#include <runnel/replay.hpp>

#include "cuda/chain.cuh"
#include "cuda/gate.cuh"
#include "support/expect_error.hpp"

struct ThisArchitecture;

namespace {

namespace rn = runnel;
using namespace std::chrono_literals;

TEST(Overlap, NoLoadRunsAheadOfThePredecessor) {
  for (const rn::Index length : {1, 5000, 100'000, 1'000'000}) {
    rn::Replay replay;
    EXPECT_EQ(count_stale<ThisArchitecture>(length, 1000, [](auto step) { step(); }), 0);
    EXPECT_EQ(count_stale<ThisArchitecture>(length, 1000, std::ref(replay)), 0);
  }
}

TEST(Overlap, IsLeftOutForCodeWithoutTheWait) {
  for (const rn::Index length : {1, 5000})
    EXPECT_EQ(count_stale_on_old_architecture(length, 1000), 0);
}

struct SlowStore {
  RUNNEL_FN void operator()(rn::Index i) const {
#ifdef __CUDA_ARCH__
    if (slow) __nanosleep(500'000);
#endif
    values[i] = value;
  }
  int* values;
  int value;
  bool slow;
};

TEST(Events, DoNotWaitForALongKernelBehindThem) {
  for (const bool replayed : {false, true}) {
    const rn::Queue queue, other;
    const rn::Array<int> first(1), second(1);
    rn::Replay replay;
    for (int round = 1; round <= 4; ++round) {
      queue.fill(first, 0);
      other.copy(second, first).wait();
      second.host_read();
      Gate gate;
      rn::Event event, behind;
      const auto step = [&] {
        event = queue.fill(first, round);
        behind = queue.single(gate.body());
      };
      replayed ? replay(step) : step();
      const rn::Event copied = other.copy(second, first);
      ASSERT_TRUE(copied.wait_for(10s));
      ASSERT_TRUE(event.wait_for(10s));
      EXPECT_EQ(second.host_read()[0], round);
      EXPECT_FALSE(behind.done());
    }
  }
}

TEST(Events, MakeAKernelsWritesToPinnedMemoryVisible) {
  constexpr int length = 4096;
  int* values = nullptr;
  ASSERT_EQ(cudaMallocHost(&values, (length + 1) * sizeof(int)), cudaSuccess);
  const rn::Queue queue;
  for (int round = 1; round <= 5000; ++round) {
    const rn::Event event = queue.parallel_for(length, SlowStore{values, round, round % 1000 == 0});
    queue.parallel_for(1, SlowStore{values + length, round, false});
    event.wait();
    ASSERT_EQ(std::count(values, values + length, round), length);
  }
  queue.wait();
  cudaFreeHost(values);
}

TEST(Dataflow, ABranchRunsBesideALongKernel) {
  const rn::Queue queue(rn::default_device(), {.order = rn::Order::dataflow});
  const rn::Array<int> value(1);
  queue.fill(value, 0).wait();
  Gate gate;
  const rn::Event held = queue.single(gate.body());
  EXPECT_TRUE(queue.fill(value, 1).wait_for(10s));
  EXPECT_FALSE(held.done());
}

int through_device_lambdas(const rn::Queue& queue) {
  const rn::Array<int> numbers(100);
  const auto out = numbers.overwrite();
  const auto in = numbers.read();
  queue.parallel_for(100, [=] __device__(rn::Index i) { out[i] = static_cast<int>(i); });
  queue.single([=, all = numbers.write()] __device__() { all[0] = 50; });
  return queue.reduce(100, 0, rn::Sum{}, [=] __device__(rn::Index i) { return in[i]; }).get();
}

TEST(DeviceLambdas, RunOnAGpuAndAreRefusedElsewhere) {
  EXPECT_EQ(through_device_lambdas(rn::Queue()), 5000);
  EXPECT_TRUE(throws_error(rn::ErrorCode::unsupported, "RUNNEL_FN",
                           [] { through_device_lambdas(rn::Queue(rn::Device{})); }));
}

}  // namespace
