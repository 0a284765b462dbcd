// A program that resets a GPU's context. The stand-in aborts at any use of what that destroyed.
#include <gtest/gtest.h>

#include <algorithm>
#include <runnel/runnel.hpp>
#include <thread>

#include "stand_in.hpp"
#include "stand_in_loop.hpp"
#include "support/child.hpp"
#include "support/expect_error.hpp"

namespace {

namespace rn = runnel;

rn::Queue queue_on(int gpu) { return rn::Queue(rn::find_device("cuda:" + std::to_string(gpu))); }

rn::Event assign(const rn::Queue& queue, const rn::Array<int>& array, int value) {
  return stand_in::parallel_for(queue, array.size(),
                                [value, to = array.overwrite()](rn::Index i) { to[i] = value; });
}

template <class Call>
testing::AssertionResult blames_the_reset(Call call) {
  return throws_error(rn::ErrorCode::device_lost, "has reset", call);
}

/// The scenario is given a function that resets GPU 0. It runs with and without that context
/// current, and with and without a later CUDA call that revives it. It must report no failure.
template <class Scenario>
void around_a_reset(Scenario scenario) {
  for (const bool is_current : {false, true}) {
    for (const bool is_revived : {false, true}) {
      const auto run = [&] {
        if (is_current) stand_in::make_current(0);
        scenario([=] {
          stand_in::reset(0);
          if (is_revived) std::thread(stand_in::make_current, 0).join();
        });
      };
      with_setting("RUNNEL_CUPTI", "off", run, "^(runnel: timing GPU work by events[^\n]*\n)?$");
    }
  }
}

TEST(ResetDeathTest, BeforeDestructorsAndExitIsQuiet) {
  around_a_reset([](auto reset) {
    const rn::Queue queue = queue_on(0);
    const rn::Array<int> mirrored(16);
    const rn::Array<int> pinned(16, "pinned", rn::Memory::pinned);
    const rn::Array<int> managed(16, "managed", rn::Memory::managed);
    rn::Profiler profiler;
    for (const auto& array : {mirrored, pinned, managed}) assign(queue, array, 1);
    EXPECT_EQ(mirrored.host_read()[0], 1);
    profiler.finish();
    assign(queue, mirrored, 2);  // Nothing waits for it, so the exit handler asks about it.
    reset();
  });
}

TEST(ResetDeathTest, LeavesGraphsAndProfilesSafeToEnd) {
  around_a_reset([](auto reset) {
    const rn::Queue queue = queue_on(0);
    const rn::Array<int> array(16);
    rn::Replay replay;
    for (int step = 0; step < 40; ++step) {
      replay([&] {
        for (int loop = 0; loop < 16; ++loop) assign(queue, array, loop);
      });
    }
    EXPECT_GT(stand_in::count_calls("cuGraphLaunch"), 0);
    rn::Profiler profiler;
    assign(queue, array, 1);
    reset();
    EXPECT_EQ(profiler.finish().size(), 1U);
  });
}

TEST(ResetDeathTest, MakesEachKindOfLaterUseFail) {
  using Use = void (*)(const rn::Queue&, const rn::Array<int>&);
  const std::initializer_list<Use> uses{
      [](auto& queue, auto& array) { assign(queue, array, 2).wait(); },
      [](auto& queue, auto&) { queue.task([](rn::Task&) { ADD_FAILURE(); }).wait(); },
      [](auto& queue, auto&) { queue.free(queue.allocate(4)); },
      [](auto&, auto& array) { array.host_read(); },
      [](auto&, auto& array) { array.clone().host_read(); },
      [](auto&, auto& array) {
        stand_in::parallel_for(queue_on(1), 1, [view = array.read()](rn::Index) {}).wait();
      },
      [](auto&, auto& array) { assign(queue_on(0), array, 2).wait(); }};
  for (const Use use : uses) {
    around_a_reset([use](auto reset) {
      const rn::Queue queue = queue_on(0);
      const rn::Array<int> array(16);
      assign(queue, array, 1).wait();
      reset();
      EXPECT_TRUE(blames_the_reset([&] { use(queue, array); }));
    });
  }
}

TEST(ResetDeathTest, SparesTheHostsCopies) {
  around_a_reset([](auto reset) {
    const rn::Queue queue = queue_on(0);
    const rn::Array<int> fetched(16);
    const rn::Array<int> pinned(16, "pinned", rn::Memory::pinned);
    int mine = 0;
    {
      const auto borrowed = rn::Array<int>::borrow(&mine, 1, {}, {});
      for (const auto& array : {fetched, pinned, borrowed}) assign(queue, array, 7);
      EXPECT_EQ(fetched.host_read()[0] + borrowed.host_read()[0], 14);
      reset();
    }
    EXPECT_EQ(fetched.host_read()[15] + pinned.host_read()[15] + mine, 21);
  });
}

TEST(ResetDeathTest, KeepsTheHostFromManagedMemory) {
  around_a_reset([](auto reset) {
    const rn::Array<int> managed(16, "managed", rn::Memory::managed);
    const auto read_on = [&](const rn::Queue& queue) {
      stand_in::parallel_for(queue, 1, [from = managed.read()](rn::Index) {
        EXPECT_EQ(from[0], 7);
      }).wait();
    };
    assign(queue_on(0), managed, 7).wait();
    read_on(rn::Queue(rn::Device{}));
    read_on(queue_on(1));
    reset();
    EXPECT_TRUE(blames_the_reset([&] { read_on(rn::Queue(rn::Device{})); }));
    EXPECT_TRUE(blames_the_reset([&] { read_on(queue_on(1)); }));
    EXPECT_TRUE(blames_the_reset([&] { managed.host_read(); }));
    EXPECT_TRUE(
        blames_the_reset([] { rn::Array<int>(16, "new", rn::Memory::managed).host_write(); }));
  });
}

TEST(ResetDeathTest, LetsAnotherGpuPinMemoryAgain) {
  around_a_reset([](auto reset) {
    const rn::Array<int> pinned(16, "pinned", rn::Memory::pinned);
    assign(queue_on(0), pinned, 1).wait();
    assign(queue_on(1), pinned, 2).wait();
    reset();
    assign(queue_on(1), pinned, 3).wait();
    const auto values = pinned.host_read();
    EXPECT_EQ(stand_in::pinned_by(&values[0]), 1);
  });
}

TEST(ResetDeathTest, FailsWorkThatThePollerWasWatching) {
  around_a_reset([](auto reset) {
    const rn::Queue queue = queue_on(0);
    const rn::Array<int> array(16);
    stand_in::set_busy(true);
    const rn::Event kernel = assign(queue, array, 1);
    const rn::Event follower = rn::Queue(rn::Device{}).host_task([] {}, {.after = kernel});
    const auto poller_has_asked = [] {
      return std::ranges::any_of(stand_in::calls(), [](const stand_in::Call& call) {
        return call.result == CUDA_ERROR_NOT_READY && call.thread != std::this_thread::get_id();
      });
    };
    while (!poller_has_asked()) std::this_thread::yield();
    reset();
    EXPECT_TRUE(blames_the_reset([&] { follower.wait(); }));
  });
}

TEST(ResetDeathTest, InATasksBodyFailsTheTask) {
  around_a_reset([](auto reset) {
    const rn::Event task = queue_on(0).task([&](rn::Task&) { reset(); });
    EXPECT_TRUE(blames_the_reset([&] { task.wait(); }));
  });
}

TEST(ResetDeathTest, AfterAFaultLeavesPoolsSafeToTrim) {
  around_a_reset([](auto reset) {
    const rn::Queue queue = queue_on(0);
    {
      const rn::Array<int> array(16);
      assign(queue, array, 1);
      array.host_read();
      stand_in::fail_call(1, CUDA_ERROR_ILLEGAL_ADDRESS, "cuLaunchKernelEx");
      EXPECT_THROW(assign(queue, array, 2).wait(), rn::Error);
    }
    reset();
    EXPECT_THROW(queue.wait(), rn::Error);
    EXPECT_GT(rn::trim_memory(queue.device()), 0U);
    EXPECT_GT(rn::trim_memory(rn::Device{}), 0U);
  });
}

TEST(ResetDeathTest, IsLookedForWithoutAnExtraCallForEachLaunch) {
  with_setting("RUNNEL_CUPTI", "off", [] {
    constexpr int launches = 200;
    const rn::Queue queue = queue_on(0);
    const auto context_calls_per_launch = [&] {
      const std::size_t before = stand_in::calls().size();
      for (int launch = 0; launch < launches; ++launch) {
        stand_in::parallel_for(queue, 1, [](rn::Index) {});
      }
      const std::vector<stand_in::Call> calls = stand_in::calls();
      const auto count =
          std::count_if(calls.begin() + static_cast<std::ptrdiff_t>(before), calls.end(),
                        [](const auto& call) { return call.function.starts_with("cuCtx"); });
      queue.wait();
      return static_cast<double>(count) / launches;
    };
    context_calls_per_launch();
    EXPECT_LT(context_calls_per_launch(), 3.1);
    stand_in::make_current(0);
    context_calls_per_launch();
    EXPECT_LT(context_calls_per_launch(), 1.1);
  });
}

}  // namespace
