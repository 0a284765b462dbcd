// RUNNEL_LOG=moves.
#include "array/support.hpp"
#include "support/child.hpp"

namespace array_test {
namespace {

void move_back_and_forth() {
  const rn::Queue queue(remote());
  const Numbers heat(100, "heat");
  add(queue, heat.slice(10, 30).write(), 1, {.name = "warm"}).wait();
  heat.slice(10, 15).host_read();
  queue.copy(heat.slice(50, 55), heat.slice(10, 15)).wait();
  heat.evict(remote()).wait();
}

TEST(MovesLogDeathTest, NamesTheArrayAndTheCause) {
  const std::string there = remote().id();
  with_setting(
      "RUNNEL_LOG", "moves", move_back_and_forth,
      "^runnel: allocate array 'heat', 400 bytes on " + there + ", for parallel_for 'warm'\n" +
          "runnel: zero array 'heat' \\[10, 30\\), 80 bytes on " + there +
          ", for parallel_for 'warm'\n" +
          "runnel: allocate array 'heat', 400 bytes on host, for host_read of array 'heat'\n" +
          "runnel: copy array 'heat' \\[10, 15\\), 20 bytes from " + there +
          " to host, for host_read of array 'heat'\n" +
          "runnel: copy array 'heat' \\[50, 55\\), 20 bytes from " + there + " to " + there +
          ", for a copy of array 'heat'\n" +
          "(runnel: copy array 'heat' \\[(15, 30|50, 55)\\), [26]0 bytes from " + there +
          " to host, for evict of array 'heat'\n){2}" + "runnel: free array 'heat', 400 bytes on " +
          there + "\n" + "runnel: free array 'heat', 400 bytes on host\n$");
}

void use_plain_memory() {
  const rn::Queue queue(remote());
  void* block = queue.allocate(512);
  const Values values(128);
  queue.copy(block, values.data(), 512, {.name = "upload"}).wait();
  queue.free(block);
}

TEST(MovesLogDeathTest, CoversPlainMemory) {
  with_setting("RUNNEL_LOG", "moves", use_plain_memory,
               "^runnel: allocate plain memory, 512 bytes on .*, for Queue::allocate\n"
               "runnel: copy plain memory, 512 bytes from host to .*, for copy 'upload'\n"
               "runnel: free plain memory, 512 bytes on " +
                   remote().id() + "\n$");
}

void expect_refusal() { EXPECT_ERROR(invalid_argument, "valid values are moves", Numbers(1)); }

TEST(MovesLogDeathTest, RefusesAnUnknownTopic) {
  with_setting("RUNNEL_LOG", "everything", expect_refusal, "^$");
}

}  // namespace
}  // namespace array_test
