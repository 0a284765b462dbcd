// What queues keep on a GPU once the program has dropped them.
#include <gtest/gtest.h>

#include <runnel/queue.hpp>
#include <thread>
#include <vector>

namespace {

namespace rn = runnel;

struct One {
  RUNNEL_FN int operator()(rn::Index /*i*/) const { return 1; }
};

std::ptrdiff_t free_mebibytes() {
  std::size_t free = 0, total = 0;
  EXPECT_EQ(cudaMemGetInfo(&free, &total), cudaSuccess);
  return static_cast<std::ptrdiff_t>(free >> 20);
}

TEST(DroppedQueues, GiveTheirMemoryBackAndTheirLanesStillWork) {
  const auto reduce_on = [](const rn::Queue& queue) {
    EXPECT_EQ(queue.reduce(10'000, 0, rn::Sum{}, One{}).get(), 10'000);
  };
  reduce_on(rn::Queue());
  const std::ptrdiff_t before = free_mebibytes();
  for (int round = 0; round < 2; ++round) {
    std::vector<rn::Queue> queues(2000);
    for (const rn::Queue& queue : queues) reduce_on(queue);
    ASSERT_GT(before - free_mebibytes(), 200);
    queues.clear();
    // The driver keeps about 70 MiB for the streams. Workers free the rest, and no call waits for
    // that.
    constexpr std::ptrdiff_t most_kept = 110;
    for (int look = 0; look < 1000 && before - free_mebibytes() > most_kept; ++look) {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    ASSERT_LE(before - free_mebibytes(), most_kept);
  }
}

}  // namespace
