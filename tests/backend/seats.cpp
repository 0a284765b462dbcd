#include "backend/host/seats.hpp"

#include <gtest/gtest.h>
#include <sched.h>

namespace runnel::detail {
namespace {

/// How often in a hundred tries this thread changes cores, if it is worker 1 and worker 0 was last
/// seen on the same core.
int count_moves(bool other_has_left) {
  int moves = 0;
  for (int attempt = 0; attempt < 100; ++attempt) {
    Seats seats(2);
    const int before = sched_getcpu();
    seats.take(0);
    if (other_has_left) seats.leave(0);
    seats.move_if_shared(1);
    moves += static_cast<int>(sched_getcpu() != before);
  }
  return moves;
}

cpu_set_t own_mask() {
  cpu_set_t mask;
  EXPECT_EQ(sched_getaffinity(0, sizeof mask, &mask), 0);
  return mask;
}

TEST(Seats, AWorkerLeavesOnlyAnothersCoreAndKeepsItsMask) {
  const cpu_set_t before = own_mask();
  if (CPU_COUNT(&before) < 2) GTEST_SKIP() << "there is only one core";
  EXPECT_GT(count_moves(false), 50);  // The system may move a thread too.
  EXPECT_LT(count_moves(true), 50);
  const cpu_set_t after = own_mask();
  EXPECT_TRUE(CPU_EQUAL(&before, &after));
}

TEST(Seats, AWorkerThatIsBoundToOneCoreStaysThere) {
  const cpu_set_t before = own_mask();
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
  EXPECT_EQ(count_moves(false), 0);
  const cpu_set_t after = own_mask();
  EXPECT_TRUE(CPU_EQUAL(&one, &after));
  sched_setaffinity(0, sizeof before, &before);
}

}  // namespace
}  // namespace runnel::detail
