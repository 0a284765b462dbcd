// What exit() does with pending work and with failures. Each test runs in a child process.
#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <runnel/runnel.hpp>
#include <stdexcept>
#include <thread>

#include "support/child.hpp"

namespace exit_test {
namespace {

namespace rn = runnel;
using namespace std::chrono_literals;
using testing::ExitedWithCode;

struct Log {
  ~Log() { std::fputs("closed", stderr); }
};

void write_to_log(const char* words) {
  static const Log log;
  std::fputs(words, stderr);
}

void leave_a_use_of_a_new_static_pending() {
  alarm(120);
  const rn::Queue queue;
  queue.host_task([] { write_to_log("first "); }).wait();
  queue.host_task([] {
    std::this_thread::sleep_for(100ms);
    write_to_log("last ");
  });
}

void exit_on_another_thread() {
  std::thread([] {
    leave_a_use_of_a_new_static_pending();
    leave_child();
  }).join();
}

TEST(ExitDeathTest, PendingWorkRunsBeforeStaticsAreDestroyed) {
  const char* in_order = "^first last closed$";
  in_child(leave_a_use_of_a_new_static_pending, in_order);
  in_child([] { std::thread(leave_a_use_of_a_new_static_pending).join(); }, in_order);
  in_child(exit_on_another_thread, in_order);
}

TEST(ExitDeathTest, AThreadThatGoesOnSubmittingDoesNotPutItOff) {
  in_child([] {
    static std::atomic<int> rounds = 0;
    std::thread([] {
      // Its queue is never empty unless it is held back.
      const rn::Queue queue(rn::Device{});
      for (rn::Event earlier; rounds++ < 20'000;) {
        std::exchange(earlier, queue.host_task([] { std::this_thread::sleep_for(1ms); })).wait();
      }
      std::_Exit(1);
    }).detach();
    while (rounds < 3) std::this_thread::yield();
  });
}

TEST(ExitDeathTest, ATaskMayHaveAThreadOfItsOwnSubmitForIt) {
  const auto submit_many = [] {
    std::this_thread::sleep_for(100ms);
    const rn::Queue queue(rn::Device{});
    for (int i = 0; i < 2000; ++i) queue.host_task([] {}).wait();
    std::fputs("all submitted", stderr);
  };
  in_child([&] { rn::Queue().host_task([=] { std::thread(submit_many).join(); }); },
           "all submitted");
}

[[noreturn]] void exit_on_a_thread_that_never_used_runnel() {
  std::thread([] { std::exit(0); }).join();
  std::abort();
}

rn::Event log_later(const char* words) {
  return rn::Queue().host_task([words] {
    std::this_thread::sleep_for(100ms);
    write_to_log(words);
  });
}

TEST(ExitDeathTest, AThreadThatNeverUsedRunnelFinishesWorkFirstToo) {
  const auto with_a_static_of_the_submitter = [] {
    rn::Queue().host_task([] {}).wait();
    write_to_log("first ");
    log_later("last ");
    exit_on_a_thread_that_never_used_runnel();
  };
  const auto with_a_static_of_the_body = [] {
    log_later("first ").wait();
    log_later("last ");
    exit_on_a_thread_that_never_used_runnel();
  };
  in_child(with_a_static_of_the_submitter, "^first last closed$");
  in_child(with_a_static_of_the_body, "^first last closed$");
}

TEST(Exit, AThreadThatEndsDoesNotWaitForWork) {
  std::atomic<bool> has_ended = false;
  rn::Event event;
  std::thread([&] { event = rn::Queue().host_task([&] { has_ended.wait(false); }); }).join();
  EXPECT_FALSE(event.done());
  has_ended = true;
  has_ended.notify_all();
  event.wait();
}

void leave_slow_work() {
  rn::Queue().host_task([] { std::this_thread::sleep_for(4500ms); }, {.name = "upload"});
}

TEST(ExitDeathTest, ALongWaitSaysWhatItIsFor) {
  if (rn::default_device() != rn::Device{}) GTEST_SKIP() << "a host task is the same everywhere";
  in_child(leave_slow_work, "exit has waited . s for host_task 'upload' on host");
}

rn::Event fail_to_save() {
  return rn::Queue().host_task([] { throw std::runtime_error("disk full"); }, {.name = "save"});
}

[[noreturn]] void ignore_a_failure(int status) {
  std::atexit([] { std::fputs("handler ", stderr); });
  fail_to_save();
  std::exit(status);
}

TEST(ExitDeathTest, AFailureThatNobodySawFailsTheProgramAfterItsOwnHandlers) {
  const char* printed = "^handler runnel: nobody waited .*'save' failed: disk full";
  EXPECT_EXIT(ignore_a_failure(0), ExitedWithCode(1), printed);
  EXPECT_EXIT(ignore_a_failure(7), ExitedWithCode(7), printed);
}

void hear_of_a_failure_in_a_handler() {
  static rn::Event saved;
  std::atexit([] { EXPECT_THROW(saved.wait(), rn::Error); });
  saved = fail_to_save();
}

TEST(ExitDeathTest, AFailureThatWasThrownLeavesTheStatusAlone) {
  in_child([] { EXPECT_THROW(fail_to_save().wait(), rn::Error); }, "^$");
  in_child(hear_of_a_failure_in_a_handler, "^$");
}

void cancel_work() {
  const rn::UserEvent dropped;
  rn::Queue().host_task([] { std::abort(); }, {.after = dropped.event()});
}

TEST(ExitDeathTest, ADroppedUserEventLeavesTheStatusAlone) {
  in_child(cancel_work, "destroyed before it was triggered");
}

}  // namespace
}  // namespace exit_test
