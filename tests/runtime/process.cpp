// Runnel as a guest: loading, forking and leaving. Each test runs in a child process.
#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>
#include <fstream>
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

void ignore_a_failure() {
  rn::Queue().host_task([] { throw std::runtime_error("disk full"); }, {.name = "save"});
}

TEST(ProcessDeathTest, AFailureThatNobodySawIsPrinted) {
  in_child(ignore_a_failure, "'save' failed: disk full");
}

void start_threads_only_when_needed() {
  const rn::Queue queue;
  const Words digits(1);
  EXPECT_FALSE(has_thread_named("runnel"));
  queue.host_task([] {}).wait();
  EXPECT_TRUE(has_thread_named("runnel"));
}

TEST(ProcessDeathTest, NoThreadStartsBeforeItIsNeeded) { in_child(start_threads_only_when_needed); }

bool is_forked = false;

// A fork keeps the memory of the other threads without the threads, so all of it seems leaked.
extern "C" int __lsan_is_turned_off() { return is_forked ? 1 : 0; }

void fork_after_use() {
  const rn::Queue queue;
  const Words digits(1);
  append(queue, digits, 1).wait();
  const pid_t child = fork();
  if (child == 0) {
    is_forked = true;
    const bool refused =
        throws_error(rn::ErrorCode::invalid_state, "forked", [&] { append(queue, digits, 2); });
    std::exit(refused ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  append(queue, digits, 3);
  EXPECT_EQ(digits.host_read()[0], 13U);
}

TEST(ProcessDeathTest, AChildForkedAfterUseGetsAClearError) { in_child(fork_after_use); }

}  // namespace
