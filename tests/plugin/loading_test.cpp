// RUNNEL_PLUGINS and KOKKOS_TOOLS_LIBS.
#include <dlfcn.h>

#include <atomic>
#include <filesystem>
#include <runnel/algorithms.hpp>
#include <runnel/profile_region.hpp>
#include <thread>

#include "array/support.hpp"
#include "support/child.hpp"

namespace array_test {
namespace {

std::string library(const std::string& name) {
  const auto build = std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
  return build / "lib" / ("lib" + name + ".so");
}

void submit_and_leave_work_pending() {
  const rn::Queue queue;
  for (int round = 0; round < 3; ++round) linger(queue, 0us, {.name = "step"});
  queue.host_task([queue] {
    std::this_thread::sleep_for(50ms);
    queue.host_task([] {}, {.name = "late"});
  });
}

TEST(PluginFileDeathTest, IsLoadedOnceAndDestroyedAfterPendingWork) {
  const std::string path = library("launch-counter");
  with_setting("RUNNEL_PLUGINS", ":" + path + "::" + path, submit_and_leave_work_pending,
               "^ +1 .unnamed.\n +1 late\n +3 step\n$");
}

/// A scenario in which each submission is refused with these words.
auto refused(const std::string& words) {
  return [=] {
    const rn::Queue queue;
    EXPECT_ERROR(invalid_argument, words, queue.host_task([] { std::abort(); }));
    EXPECT_ERROR(invalid_argument, words, linger(queue, 0us));
    queue.wait();
  };
}

TEST(PluginFileDeathTest, ThatIsMissingForeignOrOutdatedIsRefusedByName) {
  const std::string good = library("launch-counter") + ":";
  with_setting("RUNNEL_PLUGINS", good + library("absent"),
               refused("RUNNEL_PLUGINS: cannot load '" + library("absent")), "^$");
  with_setting("RUNNEL_PLUGINS", good + library("strict_connector"),
               refused("connector.so' is not a Runnel plugin"), "^$");
  with_setting("RUNNEL_PLUGINS", good + library("outdated_plugin"),
               refused("plugin.so' was built for plugin interface 0"), "^$");
}

#define EXPECT_CONNECTOR_PRINTS(scenario, pattern) \
  with_setting("KOKKOS_TOOLS_LIBS", library("strict_connector") + ";unused", scenario, pattern)

void compute_in_a_region() {
  const rn::Queue queue(remote());
  const Numbers heat(counting(100), "heat");
  {
    const rn::ProfileRegion region("solve");
    add(queue, heat.write(), 1, {.name = "warm"});
    EXPECT_TRUE(sum(queue, heat.read(), {.name = "total"}).event().done());
    queue.copy(heat.slice(0, 10), heat.slice(10, 20));
    queue.host_task([] {}, {.name = "log"});
    rn::inclusive_scan(rn::Queue(peer()), Numbers(), Numbers());
  }
  EXPECT_EQ(heat.slice(99, 100).host_read()[0], 100);
}

// Kokkos's name for a device's memory, and its number for the kind of device.
#ifdef RUNNEL_HIP
#define SPACE "HIP"
#define KIND "3"
#else
#define SPACE "Cuda"
#define KIND "2"
#endif

TEST(KokkosToolDeathTest, SeesKernelsRegionsAllocationsAndCopies) {
  EXPECT_CONNECTOR_PRINTS(compute_in_a_region,
                          "^allocate Host heat 400\npush solve\n"
                          "for warm " KIND
                          "000000\nend\n"
                          "allocate " SPACE " heat 400\ncopy " SPACE
                          " heat from Host heat 400\n"
                          "reduce total " KIND "000000\nend\nallocate " SPACE
                          " total 8\nfree " SPACE
                          " total\n"
                          "for copy " KIND "000000\nend\ncopy " SPACE " heat from " SPACE
                          " heat 40\n"
                          "for log 6000000\nend\nscan scan " KIND
                          "020000\nend\npop\n"
                          "copy Host heat from " SPACE
                          " heat 4\n"
                          "free " SPACE " heat\nfree Host heat\nfinalize after 5 kernels\n$");
}

auto with_fences(const char* kind) {
  return [=] {
    setenv("CONNECTOR_FENCES", kind, 1);
    const rn::Queue queue;
    if (kind != std::string("none")) {
      EXPECT_TRUE(linger(queue, 30ms).done());
      return;
    }
    auto* flag = static_cast<int*>(queue.allocate_pinned(sizeof(int)));
    *flag = 0;
    EXPECT_FALSE(run_until_set(queue, flag).done());
    std::atomic_ref(*flag).store(1);
  };
}

TEST(KokkosToolDeathTest, GetsFencesOnlyIfItAsks) {
  EXPECT_CONNECTOR_PRINTS(with_fences("global"), "finalize after 1 kernels");
  EXPECT_CONNECTOR_PRINTS(with_fences("own"), "finalize after 1 kernels");
  EXPECT_CONNECTOR_PRINTS(with_fences("none"), "finalize after 1 kernels");
}

void wait_for_the_program() {
  const rn::Queue queue;
  const Numbers numbers(10);
  rn::UserEvent gate;
  add(queue, numbers.write(), 1, {.after = gate.event()});
  gate.trigger();
  std::atomic<bool> go = false;
  queue.host_task([&] {
    add(rn::Queue(), numbers.write(), 1);
    go.wait(false);
  });
  for (int round = 0; round < 200; ++round) add(queue, numbers.write(), 1);
  go = true;
  go.notify_one();
  queue.wait();
  EXPECT_EQ(values_of(numbers), Values(10, 202));
}

TEST(KokkosToolDeathTest, FencesDoNotHangOnWorkThatWaitsForTheProgram) {
  EXPECT_CONNECTOR_PRINTS(wait_for_the_program, "finalize after 203 kernels");
}

void submit_from_threads_and_exit_in_a_region() {
  static const Numbers outlives_the_tool(10);
  {
    std::vector<std::jthread> threads;
    for (int index = 0; index < 4; ++index) {
      threads.emplace_back([] {
        const rn::Queue queue;
        for (int round = 0; round < 25; ++round) {
          const rn::ProfileRegion region("round");
          mix(queue, outlives_the_tool.write(), Numbers(counting(10)).read());
        }
      });
    }
  }
  const auto open = outlives_the_tool.host_read();
  EXPECT_ERROR(invalid_state, "holds it open", add(rn::Queue(), outlives_the_tool.write(), 1));
  static const rn::ProfileRegion region("unfinished");
  const rn::ProfileRegion inner("inner");
  std::exit(testing::Test::HasFailure() ? 1 : 0);
}

TEST(KokkosToolDeathTest, IsCalledByOneThreadAtATimeAndAlwaysEndsProperly) {
  EXPECT_CONNECTOR_PRINTS(submit_from_threads_and_exit_in_a_region,
                          "pop\nfinalize after 101 kernels\n$");
}

void open_regions_in_a_loop() {
  setenv("RUNNEL_WORKERS", "2", 1);
  const rn::Queue queue(host);
  queue.parallel_for(8, [](Index) {
    const rn::ProfileRegion region("piece");
    std::this_thread::sleep_for(5ms);
  });
  queue.wait();
}

TEST(KokkosToolDeathTest, ARegionInALoopsBodyDoesNotWaitForThatLoop) {
  EXPECT_CONNECTOR_PRINTS(open_regions_in_a_loop, "finalize after 1 kernels");
}

void load_the_connector_first() {
  ASSERT_NE(dlopen(library("strict_connector").c_str(), RTLD_NOW | RTLD_GLOBAL), nullptr);
  linger(rn::Queue(), 0us).wait();
}

TEST(KokkosToolDeathTest, ThatKokkosHasLoadedIsLeftAlone) {
  EXPECT_CONNECTOR_PRINTS(load_the_connector_first, "^runnel: [^\n]* is loaded already[^\n]*\n$");
}

TEST(KokkosToolDeathTest, ThatIsMissingOrForeignIsRefusedByName) {
  with_setting("KOKKOS_TOOLS_LIBS", library("absent"),
               refused("KOKKOS_TOOLS_LIBS: cannot load '" + library("absent")), "^$");
  with_setting("KOKKOS_TOOLS_LIBS", library("launch-counter"),
               refused("counter.so' is not a Kokkos Tools connector"), "^$");
}

}  // namespace
}  // namespace array_test
