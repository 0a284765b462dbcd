#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>

#include "core/cores.hpp"
#include "core/settings.hpp"
#include "core/timeline.hpp"
#include "support/expect_error.hpp"

namespace {

namespace rn = runnel;
using namespace rn::detail;

TEST(Timeline, KeepsEachNumbersFirstFailureInAnyOrder) {
  Timeline& timeline = *new Timeline(rn::Device{});
  const Failure& a = Failure::make("a", std::make_exception_ptr(1));
  const Failure& b = Failure::make("b", std::make_exception_ptr(2));
  for (const int number : {7, 8, 3, 4}) timeline.fail(number, a);
  for (const int number : {5, 7}) timeline.fail(number, b);
  const std::array<const Failure*, 10> expected{nullptr, nullptr, nullptr, &a, &a,
                                                &b,      nullptr, &a,      &a};
  for (std::size_t number = 1; number < expected.size(); ++number) {
    EXPECT_EQ(timeline.failure(number), expected[number]) << number;
  }
  EXPECT_EQ(timeline.failed_range(6, 100).first, 7U);
}

TEST(Timeline, ResumesEachListenerOnceAtItsStage) {
  struct Counting final : Listener {
    void resume() noexcept override { ++calls; }
    int calls = 0;
  } on_release, on_done;
  Timeline& timeline = *new Timeline(rn::Device{});
  ASSERT_TRUE(timeline.listen(Stage::released, 2, on_release));
  ASSERT_TRUE(timeline.listen(Stage::done, 2, on_done));
  timeline.release(1);
  EXPECT_EQ(on_release.calls, 0);
  timeline.release(3);
  EXPECT_EQ(on_release.calls + 10 * on_done.calls, 1);
  timeline.complete(2);
  timeline.complete(3);
  EXPECT_EQ(on_release.calls + 10 * on_done.calls, 11);
  EXPECT_FALSE(timeline.listen(Stage::done, 3, on_done));
}

TEST(Cores, TheTightestQuotaOfAGroupAndItsAncestorsCounts) {
  const auto mount =
      std::filesystem::path(testing::TempDir()) / ("cgroup" + std::to_string(getpid()));
  std::filesystem::create_directories(mount / "job/step");
  std::ofstream(mount / "job/step/cpu.max") << "max 100000\n";
  EXPECT_EQ(cgroup_core_quota(mount, "/job/step"), std::nullopt);
  std::ofstream(mount / "job/cpu.max") << "250000 100000\n";
  EXPECT_EQ(cgroup_core_quota(mount, "/job/step"), 3);
  std::ofstream(mount / "cpu.cfs_quota_us") << "100000\n";
  std::ofstream(mount / "cpu.cfs_period_us") << "50000\n";
  EXPECT_EQ(cgroup_core_quota(mount, "/job/step"), 2);
  std::filesystem::remove_all(mount);
}

TEST(Settings, SizesTakeUnitsAndRefuseNonsense) {
  const auto size = [](const char* text) {
    setenv("TEST_SIZE", text, 1);
    return size_setting("TEST_SIZE");
  };
  EXPECT_EQ(size(""), std::nullopt);
  EXPECT_EQ(size("123"), 123U);
  EXPECT_EQ(size("2k"), 2048U);
  EXPECT_EQ(size("3 GiB"), std::size_t{3} << 30);
  for (const char* text : {"-1", "1.5G", "G", "12X", "99999999999T"}) {
    EXPECT_TRUE(throws_error(rn::ErrorCode::invalid_argument, text, [&] { size(text); }));
  }
}

}  // namespace
