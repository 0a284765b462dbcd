// What Runnel's threads take from the program's, and what one body leaves to the next.
#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cfenv>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <optional>
#include <runnel/runnel.hpp>
#include <thread>

#include "runtime/kernels.hpp"
#include "support/blocked.hpp"
#include "support/child.hpp"

namespace threads_test {
namespace {

namespace rn = runnel;
using namespace std::chrono_literals;

/// The names of the other threads that could take the signal.
std::string threads_open_to(int signal) {
  std::string names;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    if (task.path().filename() == std::to_string(gettid())) continue;
    std::string name;
    std::getline(std::ifstream(task.path() / "comm"), name);
    std::ifstream status(task.path() / "status");
    for (std::string word; status >> word;) {
      if (word != "SigBlk:" || !(status >> word)) continue;
      if ((std::stoull(word, nullptr, 16) >> (signal - 1) & 1) == 0) names += name + " ";
    }
  }
  return names;
}

void start_every_helper() {
  const rn::Queue queue(rn::default_device(), {.submission = rn::Submission::worker});
  const kernels::Words digits(1);
  kernels::append(queue, digits, 1);
  queue.host_task([] { std::this_thread::sleep_for(5ms); });
  kernels::append(queue, digits, 2);
  EXPECT_EQ(digits.host_read()[0], 12U);
  for (const int signal : {SIGINT, SIGTERM, SIGUSR1, SIGALRM, SIGCHLD}) {
    EXPECT_EQ(threads_open_to(signal), "") << "signal " << signal;
  }
  EXPECT_NE(threads_open_to(SIGSEGV), "");
}

TEST(ThreadsDeathTest, HelpersTakeNoSignalsButTheirOwnFaults) { in_child(start_every_helper); }

TEST(Threads, AChildThatATaskForksTakesSignals) {
  int status = -1;
  const auto fork_and_wait = [&] {
    if (const pid_t child = fork(); child != 0) return (void)waitpid(child, &status, 0);
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
    _exit(sigismember(&blocked, SIGTERM));
  };
  rn::Queue().host_task(fork_and_wait).wait();
  EXPECT_EQ(status, 0);
}

TEST(Threads, ABodysRoundingModeReachesNoOtherWork) {
  const rn::Queue queue, host(rn::Device{});
  std::atomic<int> changed = 0;
  const auto check_and_change = [&] {
    if (std::fegetround() != FE_TONEAREST) ++changed;
    std::fesetround(FE_UPWARD);
  };
  for (int round = 0; round < 20; ++round) {
    queue.host_task(check_and_change).wait();
    queue.task([&](rn::Task&) { check_and_change(); }).wait();
    host.parallel_for(1000, [](rn::Index) { std::fesetround(FE_DOWNWARD); }).wait();
  }
  EXPECT_EQ(changed, 0);
  EXPECT_EQ(std::fegetround(), FE_TONEAREST);
}

TEST(Threads, AnAccessOfAThreadThatHasEndedIsNotANewThreads) {
  const kernels::Words digits(1);
  std::optional<rn::HostAccess<kernels::Word>> open;
  std::thread([&] { open = digits.host_write(); }).join();
  // This one gets the same stack, and so the same addresses for its thread-locals.
  std::thread([&] {
    const rn::Event appended = kernels::append(rn::Queue(), digits, 2);
    EXPECT_TRUE(is_blocked_by(BlockerKind::other_thread, appended));
    EXPECT_NO_THROW((void)appended.wait_for(10ms));  // It would throw for this thread's own access.
  }).join();
  (*open)[0] = 1;
  open.reset();
  EXPECT_EQ(digits.host_read()[0], 12U);
}

}  // namespace
}  // namespace threads_test
