#include "runnel/detail/reference_count.hpp"

#include <gtest/gtest.h>

#include <barrier>
#include <memory>
#include <thread>
#include <vector>

namespace {

using runnel::detail::ReferenceCount;

/// It has one reference.
std::unique_ptr<ReferenceCount> biased_count() {
  auto count = std::make_unique<ReferenceCount>();
  while (!count->is_biased()) {
    count->retain();
    EXPECT_FALSE(count->release());
  }
  return count;
}

class BiasedCount : public testing::Test {
  void SetUp() override {
    if (!ReferenceCount::allow_bias()) GTEST_SKIP() << "the kernel has no membarrier";
  }
};

TEST_F(BiasedCount, EndsWithItsLastReferenceWhicheverThreadsDropThem) {
  constexpr int references = 4;
  for (int elsewhere = 0; elsewhere < 1 << references; ++elsewhere) {
    const auto count = biased_count();
    for (int made = 1; made < references; ++made) count->retain();
    for (int nth = 0; nth < references; ++nth) {
      const auto drop = [&] { EXPECT_EQ(count->release(), nth == references - 1) << elsewhere; };
      (elsewhere >> nth & 1) != 0 ? std::thread(drop).join() : drop();
    }
  }
}

TEST_F(BiasedCount, HasExactlyOneLastReleaseWhenThreadsRace) {
  constexpr int others = 2;
  constexpr int rounds = 2000;
  std::unique_ptr<ReferenceCount> count;
  std::atomic<int> held = 0;
  std::atomic<int> last_releases = 0;
  std::barrier turn(1 + others);
  const auto use_and_drop = [&](int uses) {
    turn.arrive_and_wait();
    for (int use = 0; use < uses; ++use) {
      count->retain();
      EXPECT_FALSE(count->release());
    }
    --held;
    if (count->release()) {
      EXPECT_EQ(held, 0);
      ++last_releases;
    }
    turn.arrive_and_wait();
  };
  std::vector<std::jthread> threads(others);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int round = 0; round < rounds; ++round) use_and_drop(round % 5);
    });
  }
  for (int round = 0; round < rounds; ++round) {
    count = biased_count();
    for (int other = 0; other < others; ++other) count->retain();
    held = 1 + others;
    use_and_drop(round * 7 % 10'000);
  }
  EXPECT_EQ(last_releases, rounds);
}

}  // namespace
