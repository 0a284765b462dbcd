// The default mode as the driver sees it. The stand-in runs a kernel when it gets it, so memory
// shows what has been sent.
#include <gtest/gtest.h>

#include <runnel/runnel.hpp>
#include <thread>

#include "stand_in.hpp"
#include "stand_in_loop.hpp"
#include "support/child.hpp"

namespace batching {

namespace rn = runnel;

struct Counter {
  /// Two kernels that do not commute, so that a node which runs the wrong one shows.
  void step(unsigned choice) {
    const auto to = value.write();
    if (choice % 2 == 0) {
      stand_in::parallel_for(queue, 1, [to, choice](rn::Index) { to[0] += choice; });
      expected += choice;
    } else {
      stand_in::parallel_for(queue, 1, [to](rn::Index) { to[0] *= 3; });
      expected *= 3;
    }
  }

  rn::Queue queue{rn::find_device("cuda:0")};
  rn::Array<unsigned> value{1};
  unsigned expected = 0;
};

TEST(BatchingDeathTest, ABodyWithAPointerHasRunOnReturnAndSoHasAllBeforeIt) {
  in_child([] {
    Counter counter;
    counter.step(2);
    counter.queue.wait();
    unsigned seen = 0;
    for (unsigned round = 0; round < 200; ++round) {
      for (unsigned step = 0; step < round % 40; ++step) counter.step(step + round);
      stand_in::parallel_for(
          counter.queue, 1,
          [from = counter.value.read(), to = &seen](rn::Index) { *to = from[0]; });
      ASSERT_EQ(seen, counter.expected) << "round " << round;
    }
  });
}

TEST(BatchingDeathTest, GraphsTakeKernelsInAnyOrder) {
  in_child([] {
    constexpr int launches = 1500;
    Counter counter;
    rn::UserEvent start;
    counter.queue.depend_on(start.event());
    for (unsigned step = 0; step < launches; ++step) counter.step(step * step * 2654435761U >> 13);
    start.trigger();
    EXPECT_EQ(counter.value.host_read()[0], counter.expected);
    EXPECT_LT(stand_in::count_calls("cuLaunchKernelEx"), launches / 2);
    EXPECT_LT(stand_in::count_calls("cuGraphAddKernelNode"), launches / 4);
  });
}

/// Steps in which the host reads a value that kernels before and after the read leave alone.
void read_in_each_step(int steps) {
  Counter read, unread{.queue = read.queue};
  rn::Replay replay;
  for (int step = 0; step < steps; ++step) {
    replay([&] {
      unread.step(1);
      read.step(2 * step);
      unread.step(2);
      EXPECT_EQ(read.value.host_read()[0], read.expected) << "step " << step;
    });
  }
  EXPECT_EQ(unread.value.host_read()[0], unread.expected);
}

TEST(BatchingDeathTest, ASmallReadInARepeatedStepIsCopiedByTheGraph) {
  in_child([] {
    read_in_each_step(100);
    EXPECT_LT(stand_in::count_calls("cuMemcpyAsync"), 10);
    EXPECT_LT(stand_in::count_calls("cuGraphLaunch"), 101);
  });
}

TEST(BatchingDeathTest, ItIsCopiedAsUsualIfTheGraphOrThePinningIsRefused) {
  for (const char* call : {"cuGraphInstantiateWithFlags", "cuMemHostRegister"}) {
    in_child([call] {
      // The first memory to be registered is that of the progress words.
      stand_in::fail_call(call == std::string_view("cuMemHostRegister") ? 2 : 1,
                          CUDA_ERROR_INVALID_VALUE, call);
      read_in_each_step(100);
      EXPECT_GE(stand_in::count_calls("cuMemcpyAsync"), 100);
    });
  }
}

TEST(BatchingDeathTest, ARefusedStreamForThatCopyDoesNotLoseTheGpu) {
  in_child([] {
    const rn::Queue queue(rn::find_device("cuda:0"));
    const rn::Array<int> value(1);
    stand_in::parallel_for(queue, 1, [](rn::Index) {}).wait();  // The queue now has its own stream.
    stand_in::fail_call(1, CUDA_ERROR_OUT_OF_MEMORY, "cuStreamCreateWithPriority");
    rn::Replay replay;
    for (int step = 0; step < 20; ++step) {
      replay([&] {
        stand_in::parallel_for(queue, 1,
                               [to = value.overwrite(), step](rn::Index) { to[0] = step; });
        EXPECT_EQ(value.host_read()[0], step);
      });
    }
    EXPECT_TRUE(stand_in::has_failed_a_call());
  });
}

TEST(BatchingDeathTest, ADroppedQueueLeavesNoGraphBehind) {
  in_child([] {
    {
      Counter counter;
      rn::UserEvent start;
      counter.queue.depend_on(start.event());
      for (unsigned step = 0; step < 600; ++step) counter.step(step);
      start.trigger();
      counter.queue.wait();
    }
    const int built = stand_in::count_calls("cuGraphInstantiateWithFlags");
    EXPECT_GT(built, 0);
    while (stand_in::count_calls("cuGraphExecDestroy") < built) std::this_thread::yield();
  });
}

TEST(BatchingDeathTest, AGraphThatTheDriverRefusesGoesOutKernelByKernel) {
  for (const char* call : {"cuGraphInstantiateWithFlags", "cuGraphExecKernelNodeSetParams"}) {
    in_child([call] {
      Counter counter;
      stand_in::fail_call(1, CUDA_ERROR_INVALID_VALUE, call);
      rn::UserEvent start;
      counter.queue.depend_on(start.event());
      for (unsigned step = 0; step < 600; ++step) counter.step(step);
      start.trigger();
      EXPECT_EQ(counter.value.host_read()[0], counter.expected);
      EXPECT_TRUE(stand_in::has_failed_a_call());
    });
  }
}

}  // namespace batching
