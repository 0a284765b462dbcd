#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <map>

#include "core/cores.hpp"
#include "core/host_memory.hpp"
#include "core/ranks.hpp"
#include "core/settings.hpp"
#include "core/timeline.hpp"
#include "support/child.hpp"
#include "support/expect_error.hpp"

namespace {

namespace rn = runnel;
using namespace rn::detail;

TEST(Timeline, KeepsEachNumbersFirstFailureInAnyOrder) {
  Timeline& timeline = *new Timeline(rn::Device{});
  timeline.publish();
  const Failure& a = Failure::make("a", std::make_exception_ptr(1));
  const Failure& b = Failure::make("b", std::make_exception_ptr(2));
  for (const int number : {7, 8, 3, 4}) timeline.failures().record(number, a);
  for (const int number : {5, 7}) timeline.failures().record(number, b);
  const std::array<const Failure*, 10> expected{nullptr, nullptr, nullptr, &a, &a,
                                                &b,      nullptr, &a,      &a};
  for (std::size_t number = 1; number < expected.size(); ++number) {
    EXPECT_EQ(timeline.failures().of(number), expected[number]) << number;
  }
  EXPECT_EQ(timeline.failures().first_in(6, 100).first, 7U);
}

TEST(Timeline, ResumesEachListenerOnceAtItsStage) {
  struct Counting final : Listener {
    void resume() noexcept override { ++calls; }
    int calls = 0;
  } on_release, on_done;
  Timeline& timeline = *new Timeline(rn::Device{});
  timeline.publish();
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

TEST(HostMemory, TheTightestOfTheMachineAndItsGroupsCounts) {
  const auto root = std::filesystem::path(testing::TempDir()) / ("root" + std::to_string(getpid()));
  const auto job = root / "sys/fs/cgroup/job";
  std::filesystem::create_directories(job / "step");
  std::filesystem::create_directories(root / "proc/self");
  std::ofstream(root / "proc/meminfo") << "MemFree: 1 kB\nMemAvailable: 100 kB\n";
  std::ofstream(root / "proc/self/cgroup") << "0::/job/step\n";
  std::ofstream(job / "step/memory.max") << "max\n";
  EXPECT_EQ(host_memory_left(root), 102'400U);
  std::ofstream(job / "memory.max") << "50000\n";
  std::ofstream(job / "memory.current") << "30000\n";
  std::ofstream(job / "memory.stat") << "active_file 7\ninactive_file 1000\n";
  EXPECT_EQ(host_memory_left(root), 21'000U);
  std::filesystem::remove_all(root);
}

TEST(Cores, RanksDivideOnlyThoseThatTheyShare) {
  constexpr int no_quota = 1000;
  EXPECT_EQ(share_of_cores(16, 16, no_quota, 1), 16);
  EXPECT_EQ(share_of_cores(16, 16, no_quota, 3), 5);  // Unbound.
  EXPECT_EQ(share_of_cores(4, 16, no_quota, 4), 4);   // Each has its own.
  EXPECT_EQ(share_of_cores(8, 16, no_quota, 2), 8);   // Bound to sockets.
  EXPECT_EQ(share_of_cores(8, 16, no_quota, 3), 4);
  EXPECT_EQ(share_of_cores(2, 2, no_quota, 16), 1);
  EXPECT_EQ(share_of_cores(16, 16, 6, 2), 3);
}

TEST(Cores, UnboundRanksDivideTheMask) {
  with_setting("OMPI_COMM_WORLD_LOCAL_RANK", "0", [] {
    setpgid(0, 0);  // This makes the test program the launcher.
    const int cores = CPU_COUNT(&permitted_cpus());
    setenv("OMPI_COMM_WORLD_LOCAL_SIZE", std::to_string(cores).c_str(), 1);
    EXPECT_EQ(permitted_core_count(), 1);
  });
}

/// The local rank and the number of them under these variables.
std::pair<int, int> place_under(const std::map<const char*, const char*>& variables) {
  for (const auto& [name, value] : variables) setenv(name, value, 1);
  const std::shared_ptr<void> undo(nullptr, [&](void*) {
    for (const auto& variable : variables) unsetenv(variable.first);
  });
  return {local_rank(), local_rank_count()};
}

TEST(Ranks, EachLaunchersVariablesCountBeforeThoseInheritedFromSlurm) {
  for (const auto& [rank, count] :
       {std::pair{"OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE"},
        {"MV2_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_SIZE"},
        {"MPI_LOCALRANKID", "MPI_LOCALNRANKS"},
        {"PMI_LOCAL_RANK", "PMI_LOCAL_SIZE"},
        {"PALS_LOCAL_RANKID", "PALS_LOCAL_SIZE"},
        {"FLUX_TASK_LOCAL_ID", "FLUX_JOB_SIZE"},
        {"SLURM_LOCALID", "SLURM_STEP_TASKS_PER_NODE"}}) {
    with_setting("SLURM_LOCALID", "0", [rank = rank, count = count] {
      EXPECT_EQ(place_under({{rank, "2"}, {count, "6"}}), std::pair(2, 6)) << rank;
    });
  }
}

TEST(Ranks, SlurmAndFluxGiveThisMachinesCount) {
  const auto under_slurm = [](const char* machine, const char* counts) {
    return place_under(
        {{"SLURM_LOCALID", "0"}, {"SLURM_NODEID", machine}, {"SLURM_STEP_TASKS_PER_NODE", counts}});
  };
  EXPECT_EQ(under_slurm("1", "4(x2),3,8(x10)").second, 4);
  EXPECT_EQ(under_slurm("2", "4(x2),3,8(x10)").second, 3);
  EXPECT_EQ(under_slurm("12", "4(x2),3,8(x10)").second, 8);
  EXPECT_EQ(under_slurm("0", "").second, 1);
  for (const char* counts : {"4(x2)", "4(x", "four"}) {
    EXPECT_TRUE(
        throws_error(rn::ErrorCode::invalid_argument, counts, [&] { under_slurm("2", counts); }));
  }
  EXPECT_EQ(
      place_under({{"FLUX_TASK_LOCAL_ID", "1"}, {"FLUX_JOB_SIZE", "7"}, {"FLUX_JOB_NNODES", "2"}}),
      std::pair(1, 4));
  EXPECT_TRUE(throws_error(rn::ErrorCode::invalid_argument, "MPI_LOCALRANKID is '-1'", [] {
    place_under({{"MPI_LOCALRANKID", "-1"}});
  }));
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
