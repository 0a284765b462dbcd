#include <gtest/gtest.h>
#include <sys/stat.h>

#include <atomic>
#include <latch>
#include <runnel/runnel.hpp>
#include <thread>

#include "runtime/kernels.hpp"
#include "support/child.hpp"

namespace {

namespace rn = runnel;
using namespace kernels;
using namespace std::chrono_literals;

/// In a death test's child, stderr is a file.
void await_a_report() {
  struct stat file {};
  while (fstat(STDERR_FILENO, &file) == 0 && file.st_size == 0) std::this_thread::sleep_for(5ms);
}

template <class Scenario>
void expect_report(Scenario scenario, const std::string& lines) {
  with_setting("RUNNEL_WATCHDOG", "0.3", scenario,
               "runnel: thread [0-9]+ has waited [0-9.]+ s for\n" + lines);
}

TEST(WatchdogDeathTest, FollowsDataAndQueuesDownToAUserEvent) {
  const auto scenario = [] {
    const rn::Queue queue;
    const Words digits(1);
    queue.fill(digits, 0);
    rn::UserEvent gate;
    queue.host_task([] {}, {.name = "load", .after = gate.event()});
    append(queue, digits, 1, {.name = "flux"});
    const rn::Event last = append(rn::Queue(), digits, 2, {.name = "update"});
    EXPECT_FALSE(last.wait_for(1ms));
    const std::jthread opener([&] {
      await_a_report();
      gate.trigger();
    });
    last.wait();
    EXPECT_EQ(digits.host_read()[0], 12U);
  };
  expect_report(scenario, "  single 'update' on " + rn::default_device().id() +
                              ", which waits for\n"
                              "  single 'flux' on [a-z:0]+, which is queued behind\n"
                              "  host_task 'load' on [a-z:0]+, which waits for\n"
                              "  a user event, which is still open\n");
}

TEST(WatchdogDeathTest, NamesARunningKernelThatATaskWaitsFor) {
  const auto scenario = [] {
    const rn::Queue queue;
    auto* const open = static_cast<int*>(queue.allocate_pinned(sizeof(int)));
    *open = 0;
    const rn::Event held = hold_until(queue, open);
    const rn::Event task =
        rn::Queue(rn::Device{}).host_task([] {}, {.name = "save", .after = held});
    const std::jthread opener([&] {
      await_a_report();
      std::atomic_ref(*open).store(1);
    });
    task.wait();
  };
  expect_report(scenario,
                "  host_task 'save' on host, which waits for\n"
                "  single 'hold' on [a-z:0]+, which is running\n");
}

TEST(WatchdogDeathTest, NamesAnArrayThatAnotherThreadHoldsOpen) {
  const auto scenario = [] {
    const Words digits(1, "digits");
    std::latch opened(1);
    const std::jthread holder([&] {
      const auto access = digits.host_write();
      opened.count_down();
      await_a_report();
    });
    opened.wait();
    digits.host_read();
  };
  expect_report(scenario, "  host_write of .*'digits' on host, which is still open\n");
}

TEST(WatchdogDeathTest, NamesATaskThatHoldsUpTheExit) {
  const auto scenario = [] { rn::Queue().host_task(await_a_report, {.name = "checkpoint"}); };
  expect_report(scenario, "  host_task 'checkpoint' on [a-z:0]+, which is running\n");
}

TEST(WatchdogDeathTest, IsSilentForShorterWaits) {
  const auto scenario = [] {
    rn::Queue().host_task([] { std::this_thread::sleep_for(20ms); }).wait();
  };
  with_setting("RUNNEL_WATCHDOG", "100", scenario, "^$");
}

}  // namespace
