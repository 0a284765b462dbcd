// Runnel as a guest: loading, forking and leaving. Each test runs in a child process.
#include <gtest/gtest.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <optional>
#include <runnel/runnel.hpp>
#include <thread>

#include "runtime/kernels.hpp"
#include "support/child.hpp"
#include "support/expect_error.hpp"

namespace {

namespace rn = runnel;
using namespace kernels;
using namespace std::chrono_literals;
using testing::ExitedWithCode;

bool has_thread_named(std::string_view prefix) {
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    std::string name;
    std::getline(std::ifstream(task.path() / "comm"), name);
    if (name.starts_with(prefix)) return true;
  }
  return false;
}

void keep_handles_in_statics() {
  static const rn::Queue queue;
  static const Words digits(1);
  thread_local const Words own(1);
  static const rn::Event event = append(queue, digits, 1);
  append(queue, own, 2, {.after = event});
  std::jthread([] {
    thread_local const rn::Queue short_lived;
    thread_local const Words others(1);
    append(short_lived, others, 3, {.after = event});
  }).join();
}

TEST(ProcessDeathTest, HandlesMayLiveInStaticsAndThreadLocals) {
  in_child(keep_handles_in_statics, "^$");
}

// These are made before Runnel's first use, and so are destroyed after its exit handlers have run.
std::optional<rn::Queue> global_queue;
std::optional<rn::UserEvent> global_gate;
Words global_digits;

void exit_with_handles_alive() {
  append(global_queue.emplace(), global_digits = Words(1), 1);
  global_gate.emplace();
  const rn::Queue queue(rn::default_device(), {.order = rn::Order::dataflow});
  const rn::Future<Word> total = sum(queue, global_digits);
  const auto open = global_digits.host_read();
  leave_child();
}

TEST(ProcessDeathTest, HandlesMayLiveInGlobalsAndOnTheStackAtExit) {
  in_child(exit_with_handles_alive, "^$");
}

void leave_work_pending() {
  const rn::Queue queue;
  const Words digits(1);
  queue.host_task([] { std::this_thread::sleep_for(50ms); });
  append(queue, digits, 7);
  queue.host_task([view = digits.read()] { std::fprintf(stderr, "got %u", view[0]); });
  static auto* const never = new rn::UserEvent();
  queue.host_task([] { std::fputs(" and more", stderr); }, {.after = never->event()});
  rn::Queue().host_task([] { never->event().wait(); });
}

TEST(ProcessDeathTest, RunnableWorkIsFinishedAtExitAndTheRestDropped) {
  in_child(leave_work_pending, "^got 7$");
}

void exit_in_a_step() {
  rn::Replay()([] {
    rn::Queue(rn::find_device("emulated")).single([] { std::fputs("ran", stderr); });
    leave_child();
  });
}

TEST(ProcessDeathTest, WorkThatAReplayHoldsIsFinishedAtExit) { in_child(exit_in_a_step, "^ran$"); }

void leave_work_behind_a_global_gate() {
  const rn::Queue& queue = global_queue.emplace();
  append(queue, global_digits = Words(1), 1, {.after = global_gate.emplace().event()});
  queue.host_task([view = global_digits.read()] { std::_Exit(1); });
}

TEST(ProcessDeathTest, WorkBehindAUserEventInAGlobalIsDropped) {
  in_child(leave_work_behind_a_global_gate, "^$");
}

void exit_in_a_body(const char* device, bool in_loop) {
  alarm(120);
  const rn::Queue queue(rn::find_device(device));
  if (in_loop) {
    queue.parallel_for(1000, [](rn::Index i) {
      if (i == 999) std::exit(3);
    });
  } else {
    queue.single([] { std::exit(3); });
  }
  queue.wait();
}

TEST(ProcessDeathTest, ABodyMayCallExit) {
  EXPECT_EXIT(exit_in_a_body("host", true), ExitedWithCode(3), "");
  EXPECT_EXIT(exit_in_a_body("emulated", false), ExitedWithCode(3), "");
}

void start_threads_only_when_needed() {
  const rn::Queue queue;
  const Words digits(1);
  EXPECT_FALSE(has_thread_named("runnel"));
  queue.host_task([] {}).wait();
  EXPECT_TRUE(has_thread_named("runnel"));
}

TEST(ProcessDeathTest, NoThreadStartsBeforeItIsNeeded) { in_child(start_threads_only_when_needed); }

TEST(ProcessDeathTest, OneInOrderQueueMakesOneStream) {
  if (rn::default_device() == rn::Device{}) GTEST_SKIP() << "the host has no streams";
  in_child([] {
    const rn::Queue queue;
    const Words digits(1);
    queue.fill(digits, 0);
    for (int i = 0; i < 100; ++i) append(queue, digits, 1);
    queue.wait();
    EXPECT_EQ(queue.device().counters().streams_created, 1U);
  });
}

void work_within(int cpu) {
  const rn::Queue queue(rn::default_device(), {.order = rn::Order::dataflow});
  const Words digits(1);
  queue
      .host_task([&] {
        append(queue, digits, 1);
        queue.task([&](rn::Task&) { append(queue, digits, 2); }).wait();
        queue.host_task([&] { append(queue, digits, 3).wait(); }).wait();
      })
      .wait();
  EXPECT_EQ(digits.host_read()[0], 123U);
  std::atomic<bool> strayed = false;
  const auto note_cpu = [&](rn::Index) {
    if (sched_getcpu() != cpu) strayed = true;
  };
  rn::Queue(rn::Device{}).parallel_for(100'000, note_cpu).wait();
  EXPECT_FALSE(strayed);
  EXPECT_EQ(rn::detail::host_concurrency(), 1);
}

TEST(ProcessDeathTest, OnOneCoreWorkersStayThereAndTasksThatSubmitAndWaitFinish) {
  cpu_set_t all;
  cpu_set_t one;
  ASSERT_EQ(sched_getaffinity(0, sizeof all, &all), 0);
  int cpu = 0;
  while (!CPU_ISSET(cpu, &all)) ++cpu;
  CPU_ZERO(&one);
  CPU_SET(cpu, &one);
  (void)rn::detail::host_concurrency();    // This process keeps all its cores.
  sched_setaffinity(0, sizeof one, &one);  // The child starts with this mask, as under taskset.
  in_child([cpu] { work_within(cpu); });
  sched_setaffinity(0, sizeof all, &all);
}

// By the time of a test, main() has looked for the device.
const pid_t forked_at_load = std::getenv("TEST_FORK_AT_LOAD") != nullptr ? fork() : -1;

void work_in_both_processes() {
  const Words digits(1);
  append(rn::Queue(), digits, 4);
  EXPECT_EQ(digits.host_read()[0], 4U);
  if (forked_at_load == 0) return;
  int status = -1;
  EXPECT_EQ(waitpid(forked_at_load, &status, 0), forked_at_load);
  EXPECT_EQ(status, 0);
}

TEST(ProcessDeathTest, AfterAForkBeforeFirstUseBothProcessesUseTheDevice) {
  setenv("TEST_FORK_AT_LOAD", "1", 1);
  in_child(work_in_both_processes, "^$");
  unsetenv("TEST_FORK_AT_LOAD");
}

bool is_forked = false;

// A fork keeps the memory of the other threads without the threads, so all of it seems leaked.
extern "C" int __lsan_is_turned_off() { return is_forked ? 1 : 0; }

void fork_after_use() {
  const rn::Queue queue;
  const Words digits(1);
  append(queue, digits, 1).wait();
  rn::UserEvent gate;
  const rn::Event pending = queue.host_task([] {}, {.after = gate.event()});
  const pid_t child = fork();
  if (child == 0) {
    is_forked = true;
    const auto refuses = [](auto call) {
      return throws_error(rn::ErrorCode::invalid_state, "forked", call);
    };
    EXPECT_TRUE(refuses([&] { append(queue, digits, 2); }));
    EXPECT_TRUE(refuses([&] { pending.wait(); }));
    EXPECT_TRUE(refuses([&] { digits.host_read(); }));
    EXPECT_TRUE(refuses([] { rn::Queue(); }));
    return;
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  gate.trigger();
  append(queue, digits, 3);
  EXPECT_EQ(digits.host_read()[0], 13U);
}

TEST(ProcessDeathTest, AChildForkedAfterUseGetsAClearError) { in_child(fork_after_use); }

}  // namespace
