// The real CUPTI's clock, before and after a profile.
#include <cupti.h>
#include <dlfcn.h>
#include <gtest/gtest.h>

#include <runnel/runnel.hpp>
#include <string>
#include <thread>

#include "support/child.hpp"

namespace {

namespace rn = runnel;
using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// Null unless Runnel has loaded CUPTI.
template <class Function>
Function* from_cupti(const char* name) {
  const std::string file = "libcupti.so." + std::to_string(CUDA_VERSION / 1000);
  void* library = dlopen(file.c_str(), RTLD_NOW | RTLD_NOLOAD);
  return library == nullptr ? nullptr : reinterpret_cast<Function*>(dlsym(library, name));
}

std::uint64_t read_cuptis_clock() {
  std::uint64_t timestamp = 0;
  from_cupti<decltype(cuptiGetTimestamp)>("cuptiGetTimestamp")(&timestamp);
  return timestamp;
}

std::uint64_t count_ticks() {
  return 3 * std::chrono::nanoseconds(Clock::now().time_since_epoch()).count() + 1'000'000'000'000;
}

void expect_a_copy_at_the_right_time() {
  constexpr std::size_t bytes = 1 << 20;
  const rn::Queue queue;
  auto* memory = static_cast<std::byte*>(queue.allocate(2 * bytes));
  rn::Profiler profiler;
  const Clock::time_point before = Clock::now();
  std::this_thread::sleep_for(20ms);
  queue.copy(memory, memory + bytes, bytes).wait();
  std::this_thread::sleep_for(20ms);
  const Clock::time_point after = Clock::now();
  const rn::ProfileRecord copy = profiler.finish().at(0);
  queue.free(memory);
  ASSERT_TRUE(copy.tight && copy.on_device);
  EXPECT_TRUE(before < copy.on_device->start && copy.on_device->end < after);
}

class CuptiClockDeathTest : public testing::Test {
 protected:
  void SetUp() override {
    if (const std::string why = rn::why_no_cupti(); !why.empty()) GTEST_SKIP() << why;
    if (from_cupti<void()>("cuptiGetTimestamp") == nullptr) GTEST_SKIP() << "another CUPTI";
  }
};

TEST_F(CuptiClockDeathTest, StaysTheDefault) {
  in_child([] {
    const std::uint64_t before = read_cuptis_clock();
    expect_a_copy_at_the_right_time();
    EXPECT_GT(read_cuptis_clock(), before);  // Runnel's clock counts only from boot.
  });
}

TEST_F(CuptiClockDeathTest, StaysAnEarlierTools) {
  in_child([] {
    const auto set_clock = from_cupti<decltype(cuptiActivityRegisterTimestampCallback)>(
        "cuptiActivityRegisterTimestampCallback");
    ASSERT_EQ(set_clock(count_ticks), CUPTI_SUCCESS);
    expect_a_copy_at_the_right_time();
    const std::uint64_t before = count_ticks();
    const std::uint64_t read = read_cuptis_clock();
    EXPECT_TRUE(before <= read && read <= count_ticks());
  });
}

}  // namespace
