#include "core/recycler.hpp"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <thread>

#include "core/process.hpp"
#include "support/child.hpp"
#include "support/effort.hpp"

namespace runnel::detail {
namespace {

/// More blocks than a thread keeps to itself, so that it needs the shared lock.
void cycle_blocks() {
  constexpr std::size_t bytes = 2048;
  std::array<void*, 64> blocks{};
  for (void*& block : blocks) block = take_block(bytes);
  for (void* block : blocks) give_block(block, bytes);
}

TEST(RecyclerDeathTest, ServesAChildForkedWhileAnotherThreadHeldItsLock) {
  in_child([] {
    enter_runtime();
    std::atomic<bool> is_cycling = false;
    const std::jthread other([&](const std::stop_token& stop) {
      for (; !stop.stop_requested(); is_cycling = true) cycle_blocks();
    });
    cycle_blocks();
    while (!is_cycling) std::this_thread::yield();
    for (int round = 0; round < scaled(200); ++round) {
      const pid_t child = fork();
      if (child == 0) {
        alarm(20);
        cycle_blocks();
        _exit(0);
      }
      int status = -1;
      waitpid(child, &status, 0);
      ASSERT_EQ(status, 0);
    }
  });
}

}  // namespace
}  // namespace runnel::detail
