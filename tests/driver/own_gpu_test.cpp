// A context lasts until its process ends, so each scenario has a process of its own.
#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <optional>
#include <runnel/runnel.hpp>
#include <span>
#include <thread>

#include "stand_in.hpp"
#include "stand_in_loop.hpp"
#include "support/child.hpp"
#include "support/expect_error.hpp"

namespace {

namespace rn = runnel;
using namespace std::chrono_literals;
using Gpus = std::set<int>;

/// Whether another thread has queried a stream or an event, after so many calls to the driver.
bool another_thread_has_polled(std::size_t earlier_calls) {
  const std::vector<stand_in::Call> calls = stand_in::calls();
  return std::ranges::any_of(
      std::span(calls).subspan(earlier_calls), [](const stand_in::Call& call) {
        return call.function.ends_with("Query") && call.thread != std::this_thread::get_id();
      });
}

template <class Scenario>
void as_local_rank(int rank, Scenario scenario) {
  with_setting("OMPI_COMM_WORLD_LOCAL_RANK", std::to_string(rank), [&] {
    unsetenv("RUNNEL_DEVICE");
    setenv("RUNNEL_CUPTI", "off", 1);  // It needs the real driver.
    scenario();
  });
}

rn::Event add_one(const rn::Queue& queue, const rn::Array<int>& array,
                  const rn::LaunchOptions& options = {}) {
  return stand_in::parallel_for(
      queue, array.size(), [values = array.write()](rn::Index i) { ++values[i]; }, options);
}

/// Takes a device through all that calls the driver, from every kind of thread.
void use_everything(rn::Device device) {
  for (const auto memory : {rn::Memory::managed, rn::Memory::pinned, rn::Memory::mirrored}) {
    const rn::Array<int> array(1000, "values", memory);
    array.host_write()[7] = 100;
    int added = 0;
    for (const auto submission : {rn::Submission::instant, rn::Submission::worker}) {
      for (const auto order : {rn::Order::in_order, rn::Order::dataflow}) {
        const rn::Queue queue(device, {.order = order, .submission = submission});
        std::optional<rn::Profiler> profiler;
        if (order == rn::Order::in_order) profiler.emplace();
        rn::UserEvent gate;
        add_one(queue, array, {.after = gate.event()});
        queue.host_task([values = array.write()] { ++values[7]; });
        queue.task([values = array.read()](rn::Task&) {});
        gate.trigger();
        queue.wait();
        if (profiler) {
          EXPECT_FALSE(profiler->finish().empty());
        }
        added += 2;
      }
    }
    const rn::Queue queue(device);
    rn::Replay replay;
    for (int step = 0; step < 4; ++step, added += 8) {
      replay([&] {
        for (int kernel = 0; kernel < 8; ++kernel) add_one(queue, array);
      });
    }
    EXPECT_EQ(array.clone().host_read()[7], 100 + added);
  }

  const rn::Queue queue(device);
  void* pinned = queue.allocate_pinned(64);
  void* plain = queue.allocate(64);
  const std::array<char, 64> pageable{'x'};
  queue.copy(plain, pageable.data(), 64);
  queue.copy(pinned, plain, 64).wait();
  EXPECT_EQ(*static_cast<char*>(pinned), 'x');

  // Host work behind a busy GPU starts the polling thread.
  stand_in::set_busy(true);
  const rn::Event copied = queue.copy(pinned, plain, 64);
  const std::size_t earlier_calls = stand_in::calls().size();
  std::atomic<bool> is_busy = true;
  const rn::Event after =
      rn::Queue(rn::Device{}).host_task([&] { EXPECT_FALSE(is_busy); }, {.after = copied});
  while (!another_thread_has_polled(earlier_calls) && !after.done()) std::this_thread::yield();
  is_busy = false;
  stand_in::set_busy(false);
  after.wait();

  queue.free(pinned);
  queue.free(plain);
  queue.wait();
  for (const rn::Device& listed : rn::devices()) rn::trim_memory(listed);
  EXPECT_FALSE(rn::rough_scratch(rn::Operation::image, 1000, 1000, 4).empty());
}

void expect_only(int gpu) {
  EXPECT_EQ(stand_in::contexts(), Gpus{gpu});
  EXPECT_EQ(stand_in::touched_gpus(), Gpus{gpu});
  std::set<std::thread::id> threads;
  for (const stand_in::Call& call : stand_in::calls()) {
    if (!call.gpus.empty()) threads.insert(call.thread);
    if (call.result == CUDA_ERROR_NOT_READY) continue;
    EXPECT_EQ(call.result, CUDA_SUCCESS) << call.function;
  }
  EXPECT_GE(threads.size(), 3U);
  for (const char* function :
       {"cuLaunchKernelEx", "cuGraphLaunch", "cuMemHostRegister", "cuMemHostGetDevicePointer",
        "cuMemAllocManaged", "cuMemFree", "cuEventElapsedTime"}) {
    EXPECT_GT(stand_in::count_calls(function), 0) << function;
  }
}

TEST(OwnGpu, FollowsTheLocalRankAndWrapsAround) {
  as_local_rank(0, [] {
    for (int rank = 0; rank < 9; ++rank) {
      setenv("OMPI_COMM_WORLD_LOCAL_RANK", std::to_string(rank).c_str(), 1);
      for (const rn::Device& device :
           {rn::default_device(), rn::find_device("auto"), rn::find_device("cuda")}) {
        EXPECT_EQ(device.name(), "Stand-in " + std::to_string(rank % 4));
      }
    }
    setenv("OMPI_COMM_WORLD_LOCAL_RANK", "1", 1);
    setenv("RUNNEL_DEVICE", "cuda:3", 1);
    EXPECT_EQ(rn::default_device().id(), "cuda:3");
  });
}

TEST(OwnGpu, IsFoundWithoutTouchingAny) {
  as_local_rank(2, [] {
    ASSERT_EQ(rn::devices().size(), 5U);
    for (const rn::Device& device : rn::devices()) {
      EXPECT_GT(device.memory_bytes(), 0U);
      EXPECT_EQ(device.counters().launches, 0U);
    }
    EXPECT_FALSE(rn::default_device().is_active());
    const rn::Array<int> array(100);
    add_one(rn::Queue(rn::Device{}), array).wait();
    EXPECT_EQ(stand_in::touched_gpus(), Gpus{});
  });
}

TEST(OwnGpu, IsTheOnlyOneThatARankTouches) {
  for (int rank = 0; rank < stand_in::gpu_count; ++rank) {
    as_local_rank(rank, [rank] {
      use_everything(rn::default_device());
      expect_only(rank);
      EXPECT_EQ(stand_in::current_gpu(), -1);
    });
  }
}

TEST(OwnGpu, IsTheOneThatTheCallerMadeCurrentOnEveryThread) {
  as_local_rank(1, [] {
    stand_in::make_current(3);
    EXPECT_EQ(rn::default_device().id(), "cuda:3");
    std::thread([] { use_everything(rn::default_device()); }).join();
    expect_only(3);
    EXPECT_EQ(stand_in::current_gpu(), 3);
  });
}

TEST(OwnGpu, IsNotChangedByATaskOnAnother) {
  as_local_rank(1, [] {
    rn::Device inside;
    rn::Queue(rn::find_device("cuda:2"))
        .task([&inside](rn::Task&) { inside = rn::default_device(); })
        .wait();
    EXPECT_EQ(inside.id(), "cuda:2");
    EXPECT_EQ(rn::default_device().id(), "cuda:1");
  });
}

TEST(SeveralGpus, AnArrayMovesBetweenThoseNamedAndTheCallersContextStays) {
  as_local_rank(0, [] {
    stand_in::make_current(0);
    const std::array queues{rn::Queue(rn::find_device("cuda:1")),
                            rn::Queue(rn::find_device("cuda:3"))};
    const rn::Array<int> array(1000);
    for (int turn = 0; turn < 10; ++turn) {
      add_one(queues[turn % 2], array);
      EXPECT_EQ(stand_in::current_gpu(), 0);
    }
    EXPECT_EQ(array.host_read()[999], 10);
    EXPECT_EQ(stand_in::touched_gpus(), (Gpus{1, 3}));
  });
}

TEST(Streams, OneInOrderQueueMakesOne) {
  as_local_rank(2, [] {
    const rn::Queue queue;
    int runs = 0;
    for (int i = 0; i < 100; ++i) stand_in::parallel_for(queue, 1, [&runs](rn::Index) { ++runs; });
    queue.wait();
    EXPECT_EQ(runs, 100);
    EXPECT_EQ(stand_in::count_calls("cuStreamCreateWithPriority"), 1);
  });
}

// Over hours the two clocks drift apart, and a float of milliseconds grows coarse.
TEST(TimesByEvents, FollowTheHostsClockAgainOnceTheGpusIsHoursAhead) {
  as_local_rank(0, [] {
    const auto launch = [](const rn::Queue& queue) {
      stand_in::parallel_for(queue, 1, [](rn::Index) {});
    };
    rn::Profiler profiler;
    const rn::Queue first;
    launch(first);
    stand_in::advance_gpu_clock(10h);
    std::this_thread::sleep_for(1s);  // The clocks are compared once a second.
    // A comparison that is interrupted is tried again at a later launch.
    for (const rn::Queue& queue : std::vector<rn::Queue>(8)) {
      launch(queue);
      std::this_thread::sleep_for(60ms);
    }
    const rn::ProfileRecord last = profiler.finish().back();
    ASSERT_TRUE(last.on_device);
    EXPECT_LE(last.submitted, last.on_device->start);
    EXPECT_LE(last.on_device->start, last.on_device->end);
    EXPECT_LE(last.on_device->end, std::chrono::steady_clock::now());
  });
}

TEST(DriverFaults, AContextThatCannotBeMadeIsAnErrorAndMayBeTriedAgain) {
  as_local_rank(2, [] {
    stand_in::fail_call(1, CUDA_ERROR_OUT_OF_MEMORY, "cuDevicePrimaryCtxRetain");
    EXPECT_TRUE(throws_error(rn::ErrorCode::out_of_memory, "creating a context on cuda:2",
                             [] { rn::Queue(); }));
    EXPECT_EQ(stand_in::contexts(), Gpus{});
    add_one(rn::Queue(), rn::Array<int>(10)).wait();
    EXPECT_EQ(stand_in::contexts(), Gpus{2});
  });
}

TEST(DriverFaults, OneLostGpuLeavesTheOthersWorking) {
  as_local_rank(2, [] {
    const rn::Queue queue;
    const rn::Array<int> array(10);
    stand_in::fail_call(2, CUDA_ERROR_ILLEGAL_ADDRESS, "cuLaunchKernelEx");
    add_one(queue, array).wait();
    EXPECT_TRUE(
        throws_error(rn::ErrorCode::device_lost, "cuda:2", [&] { add_one(queue, array).wait(); }));
    const rn::Array<int> other(10);
    add_one(rn::Queue(rn::find_device("cuda:0")), other);
    EXPECT_EQ(other.host_read()[0], 1);
  });
}

}  // namespace
