// What must not pile up, and what must not stop a submitter.
#include <gtest/gtest.h>

#include <atomic>
#include <future>
#include <runnel/runnel.hpp>

#include "support/expect_error.hpp"
#include "support/heap_bytes.hpp"

namespace {

namespace rn = runnel;

TEST(Backlog, FiveThousandSubmissionsGetPastATaskThatWaitsForThem) {
  for (const rn::Order order : {rn::Order::in_order, rn::Order::dataflow}) {
    const rn::Queue queue(rn::default_device(), {.order = order});
    std::promise<void> all_submitted;
    const rn::Event waiting =
        queue.host_task([ready = all_submitted.get_future().share()] { ready.wait(); });
    std::atomic<int> ran = 0;
    for (int count = 0; count < 5000; ++count) queue.host_task([&] { ++ran; }, {.after = waiting});
    EXPECT_EQ(ran, 0);
    all_submitted.set_value();
    queue.wait();
    EXPECT_EQ(ran, 5000);
  }
}

TEST(DroppedUserEvents, CostNextToNothingAndStillFail) {
  constexpr int count = 100'000;
  const rn::Event first = rn::UserEvent().event();
  const std::size_t before = heap_bytes();
  rn::Event triggered;
  for (int made = 0; made < count; ++made) {
    rn::UserEvent event;
    if (made % 2 != 0) continue;
    event.trigger();
    triggered = event.event();
  }
  EXPECT_LT(heap_bytes(), before + 2 * count);
  EXPECT_NO_THROW(triggered.wait());
  EXPECT_TRUE(throws_error(rn::ErrorCode::task_failed, "destroyed", [&] { first.wait(); }));
}

}  // namespace
