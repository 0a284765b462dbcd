// What arrays do only on the CUDA backend.
#include <gtest/gtest.h>

#include <memory>
#include <runnel/runnel.hpp>

#include "stand_in.hpp"
#include "stand_in_loop.hpp"
#include "support/child.hpp"
#include "support/expect_error.hpp"

namespace {

namespace rn = runnel;

rn::Event set_to(const rn::Queue& queue, const rn::Array<int>& array, int value) {
  return stand_in::parallel_for(queue, array.size(),
                                [value, to = array.overwrite()](rn::Index i) { to[i] = value; });
}

TEST(ArraysDeathTest, DataThatAFaultCatchesOnItsWayOutIsNotReadAsZeros) {
  in_child([] {
    const rn::Queue queue(rn::find_device("cuda:0"));
    const rn::Array<int> array(16);
    set_to(queue, array, 42).wait();
    stand_in::set_busy(true);
    array.prefetch(rn::Device{});
    const rn::Event evicted = array.evict(queue.device());
    stand_in::fail_call(1, CUDA_ERROR_ILLEGAL_ADDRESS, "cuLaunchKernelEx");
    stand_in::parallel_for(queue, 1, [](rn::Index) {});
    EXPECT_THROW(queue.wait(), rn::Error);
    evicted.wait();
    EXPECT_TRUE(throws_error(rn::ErrorCode::device_lost, "lost", [&] { array.host_read(); }));
  });
}

TEST(QueuesDeathTest, ManyShareStreamsAndMayBeDroppedAfterAReset) {
  in_child([] {
    std::vector<rn::Queue> queues;
    while (queues.size() < 500) {
      queues.emplace_back(rn::find_device("cuda:0"));
      stand_in::parallel_for(queues.back(), 1, [](rn::Index) {}).wait();
    }
    EXPECT_EQ(stand_in::count_calls("cuStreamCreateWithPriority"), 128 + 4);
    stand_in::reset(0);
    queues
        .clear();  // The stand-in aborts if it is given a destroyed handle, at exit at the latest.
  });
}

TEST(ArraysDeathTest, PinnedMemoryIsKeptForReuseButNotForEverySize) {
  in_child([] {
    constexpr rn::Index mebibyte = 1 << 20;
    const rn::Queue queue(rn::find_device("cuda:0"));
    const auto pin = [&](rn::Index bytes) { queue.free(queue.allocate_pinned(bytes)); };
    for (rn::Index size = 100; size <= 200; size += 4) pin(size * mebibyte);
    EXPECT_LE(rn::Device{}.counters().bytes_reserved, (200 + 1024) * mebibyte);

    const auto step = [&] {
      pin(1500 * mebibyte);
      pin(mebibyte);
    };
    step();
    const int pinnings = stand_in::count_calls("cuMemHostRegister");
    step();
    EXPECT_EQ(stand_in::count_calls("cuMemHostRegister"), pinnings);
  });
}

using Owner = std::shared_ptr<rn::Array<int>>;

Owner borrow(int& value) {
  return std::make_shared<rn::Array<int>>(rn::Array<int>::borrow(&value, 1, {}, {}));
}

TEST(ArraysDeathTest, AHostTaskOnAGpusQueueMayOwnTheLastHandle) {
  in_child([] {
    const rn::Queue queue(rn::find_device("cuda:0"));
    int mine = 0;
    rn::UserEvent gate;
    {
      const Owner owner = borrow(mine);
      queue.host_task([owner, view = owner->write()] { view[0] = 7; }, {.after = gate.event()});
    }
    gate.trigger();
    queue.wait();
    EXPECT_EQ(mine, 7);
  });
}

void drop_the_last_handle_ahead_of_a_kernel(bool in_a_task) {
  alarm(120);
  setenv("RUNNEL_CUPTI", "off", 1);
  const rn::Queue queue(rn::find_device("cuda:0"));
  int mine = 0;
  rn::UserEvent gate;
  {
    const Owner owner = borrow(mine);
    if (in_a_task) {
      queue.task([owner](rn::Task&) {}, {.after = gate.event()});
    } else {
      stand_in::parallel_for(queue, 1, [owner](rn::Index) {}, {.after = gate.event()});
    }
    set_to(queue, *owner, 1);
  }
  gate.trigger();
  queue.wait();
}

TEST(ArraysDeathTest, ABodysCapturesDoNotWaitForEverForTheKernelBehindIt) {
  EXPECT_DEATH(drop_the_last_handle_ahead_of_a_kernel(true), "last handle");
  EXPECT_DEATH(drop_the_last_handle_ahead_of_a_kernel(false), "last handle");
}

}  // namespace
