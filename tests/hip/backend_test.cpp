// The HIP backend on its stand-in. A device stays active for good, so each test has its own
// process.
#include <gtest/gtest.h>

#include "driver/stand_in_loop.hpp"
#include "faults/program.hpp"
#include "hip/stand_in.hpp"
#include "support/expect_error.hpp"

namespace {

namespace rn = runnel;
namespace hip = hip_stand_in;
using Gpus = std::set<int>;

template <class Scenario>
void as_local_rank(int rank, Scenario scenario) {
  with_setting("OMPI_COMM_WORLD_LOCAL_RANK", std::to_string(rank), [&] {
    unsetenv("RUNNEL_DEVICE");
    scenario();
  });
}

void use_everything(rn::Device device, rn::Device other) {
  const faults::Program<stand_in::Compiler> program(device, other);
  for (const auto& stage : program.stages()) stage();
}

int current_gpu() {
  int ordinal = -1;
  EXPECT_EQ(hipGetDevice(&ordinal), hipSuccess);
  return ordinal;
}

/// Adds one to each element if a GPU could reach it.
rn::Event add_one(const rn::Queue& queue, const rn::Array<int>& array) {
  return stand_in::parallel_for(queue, array.size(), [values = array.write()](rn::Index i) {
    if (hip::can_address(&values[i])) ++values[i];
  });
}

/// Its steps do not commute, so a node that runs with another launch's arguments shows.
struct Counter {
  void step(unsigned number) {
    stand_in::parallel_for(queue, 1,
                           [number, to = value.write()](rn::Index) { to[0] = 3 * to[0] + number; });
    expected = 3 * expected + number;
  }
  void steps_of_eight(rn::Replay& replay, unsigned count) {
    for (unsigned first = 0; first < 8 * count; first += 8) {
      replay([&] {
        for (unsigned kernel = 0; kernel < 8; ++kernel) step(first + kernel);
      });
    }
  }

  rn::Queue queue;
  rn::Array<unsigned> value{1};
  unsigned expected = 0;
};

TEST(HipDevices, AreListedAndNamedWithoutTouchingAny) {
  as_local_rank(6, [] {
    ASSERT_EQ(rn::devices().size(), 5U);
    EXPECT_EQ(rn::devices()[4].id(), "hip:3");
    EXPECT_EQ(rn::find_device("hip:3").kind(), rn::DeviceKind::hip);
    EXPECT_EQ(rn::find_device("hip").name(), "Stand-in 2");
    EXPECT_TRUE(throws_error(rn::ErrorCode::invalid_argument, "the last GPU is hip:3",
                             [] { rn::find_device("hip:4"); }));
    EXPECT_TRUE(
        throws_error(rn::ErrorCode::unsupported, "is for HIP", [] { rn::find_device("cuda"); }));
    EXPECT_EQ(rn::Array<int>(100).host_read()[99], 0);
    EXPECT_EQ(hip::touched_gpus(), Gpus{});
  });
}

TEST(HipDevices, ARankTouchesOnlyItsOwnAndLeavesTheThreadAsItWas) {
  for (int rank = 0; rank < hip::gpu_count; ++rank) {
    as_local_rank(rank, [rank] {
      use_everything(rn::default_device(), rn::default_device());
      EXPECT_EQ(hip::touched_gpus(), Gpus{rank});
      EXPECT_EQ(current_gpu(), 0);
      EXPECT_EQ(hipGetLastError(), hipSuccess);
      EXPECT_GT(hip::count_calls("hipGraphLaunch"), 0);
    });
  }
}

TEST(HipDevices, TheOneThatTheProgramHasChosenServesEveryThread) {
  as_local_rank(1, [] {
    ASSERT_EQ(hipSetDevice(3), hipSuccess);
    EXPECT_EQ(rn::default_device().id(), "hip:3");
    std::thread([] { use_everything(rn::default_device(), rn::default_device()); }).join();
    EXPECT_EQ(hip::touched_gpus(), Gpus{3});
    EXPECT_EQ(current_gpu(), 3);
    ASSERT_EQ(hipSetDevice(0), hipSuccess);
    EXPECT_EQ(rn::default_device().id(), "hip:0");
  });
}

TEST(HipDevices, ArraysMoveBetweenThoseNamed) {
  as_local_rank(0, [] {
    use_everything(rn::find_device("hip:1"), rn::find_device("hip:3"));
    EXPECT_EQ(hip::touched_gpus(), (Gpus{1, 3}));
  });
}

TEST(HipMemory, KernelsCanReachWhatIsPinned) {
  as_local_rank(1, [] {
    const rn::Queue queue;
    const rn::Array<int> array(100, "pinned", rn::Memory::pinned);
    array.host_write()[7] = 4;
    add_one(queue, array);
    EXPECT_EQ(array.host_read()[7], 5);
    void* const memory = queue.allocate_pinned(3 << 20);
    EXPECT_TRUE(hip::can_address(memory));
    queue.free(memory);
    queue.wait();
    EXPECT_GE(rn::trim_memory(rn::Device{}), 3U << 20);
    EXPECT_EQ(hip::count_calls("hipHostFree"), 1);
  });
}

TEST(HipMemory, AnArrayHasOneCopyWhereThereIsOneMemory) {
  for (const bool is_shared : {false, true}) {
    as_local_rank(1, [is_shared] {
      if (is_shared) hip::share_memory_with_host();
      const rn::Queue queue;
      const rn::Array<int> array(std::vector<int>(100, 4));
      add_one(queue, array);
      EXPECT_EQ(array.host_read()[99], 5);
      EXPECT_EQ(hip::count_calls("hipMemcpyAsync"), is_shared ? 0 : 2);
      EXPECT_EQ(hip::count_calls("hipDeviceSynchronize"), 0);
      EXPECT_EQ(queue.device().counters().bytes_in_use == 0, is_shared);
      const rn::Array<int> mirrored(1, "mirrored", rn::Memory::mirrored);
      add_one(queue, mirrored).wait();
      EXPECT_GT(queue.device().counters().bytes_in_use, 0U);
      use_everything(queue.device(), rn::find_device("hip:2"));
    });
  }
}

TEST(HipGraphs, AreFewAndRightWhileTheGpuIsFarBehind) {
  as_local_rank(0, [] {
    Counter counter;
    hip::set_busy(true);
    {
      rn::Replay replay;
      counter.steps_of_eight(replay, 40);
    }
    EXPECT_EQ(hip::count_calls("hipGraphLaunch"), hip::live_executables());
    EXPECT_GE(hip::live_executables(), 8);
    EXPECT_LE(hip::live_executables(), 16);
    hip::set_busy(false);
    EXPECT_EQ(counter.value.host_read()[0], counter.expected);
  });
}

TEST(HipGraphs, AreReplacedBeforeTheirPatchesPileUp) {
  as_local_rank(0, [] {
    Counter counter;
    {
      rn::Replay replay;
      for (int round = 0; round < 1500; ++round) {
        counter.steps_of_eight(replay, 1);
        counter.queue.wait();
      }
    }
    EXPECT_EQ(counter.value.host_read()[0], counter.expected);
    EXPECT_GT(hip::count_calls("hipGraphExecKernelNodeSetParams"), 10'000);
    EXPECT_LE(hip::most_patches(), 2048);
    EXPECT_EQ(hip::live_executables(), 0);
  });
}

TEST(HipGraphs, TakeAPlainBurst) {
  as_local_rank(0, [] {
    Counter counter;
    rn::UserEvent start;
    counter.queue.depend_on(start.event());
    for (unsigned step = 0; step < 1500; ++step) counter.step(step);
    start.trigger();
    EXPECT_EQ(counter.value.host_read()[0], counter.expected);
    EXPECT_GT(hip::count_calls("hipGraphLaunch"), 4);
  });
}

TEST(HipTasks, AreFencedOnTheHostUnlessTheyKeepToTheirStream) {
  using enum rn::Completion;
  for (const rn::Completion completion : {automatic, observed, context, stream}) {
    as_local_rank(2, [completion] {
      const rn::Queue queue;
      const rn::Array<int> array(1);
      add_one(queue, array);
      queue.task(
          [completion, values = array.write()](rn::Task& task) {
            EXPECT_EQ(current_gpu(), 2);
            // The second byte, so that the first shows whether the kernel before it has run.
            auto* const bytes = reinterpret_cast<char*>(values.data());
            EXPECT_EQ(hipMemcpyAsync(bytes + 1, bytes, 1, hipMemcpyDefault,
                                     completion == stream ? task.stream() : nullptr),
                      hipSuccess);
          },
          {.completion = completion});
      add_one(queue, array);
      EXPECT_EQ(array.host_read()[0], 0x102);
      EXPECT_EQ(hip::count_calls("hipDeviceSynchronize"), completion == stream ? 0 : 1);
    });
  }
}

TEST(HipTasks, MayCaptureTheirStreamWhileTheirPredecessorIsPolled) {
  as_local_rank(0, [] {
    const rn::Queue queue;
    const rn::Array<int> array(1);
    const rn::Event added = add_one(queue, array);
    const auto capture = [added](rn::Task& task) {
      hipGraph_t graph = nullptr;
      EXPECT_EQ(hipStreamBeginCapture(task.stream(), hipStreamCaptureModeGlobal), hipSuccess);
      std::thread([&] { EXPECT_FALSE(added.done()); }).join();
      EXPECT_EQ(hipStreamEndCapture(task.stream(), &graph), hipSuccess);
    };
    hip::set_busy(true);
    const rn::Event captured = queue.task(capture, {.completion = rn::Completion::stream});
    hip::set_busy(false);
    captured.wait();
    EXPECT_EQ(array.host_read()[0], 1);
  });
}

TEST(HipStreams, ABorrowedOneMayBeDestroyedOnceItHasRunItsWork) {
  as_local_rank(0, [] {
    const rn::Array<int> array(1);
    for (int round = 1; round <= 3; ++round) {
      hipStream_t stream = nullptr;
      ASSERT_EQ(hipStreamCreateWithPriority(&stream, hipStreamNonBlocking, 0), hipSuccess);
      add_one(rn::Queue::borrow(stream, rn::default_device()), array);
      ASSERT_EQ(hipStreamSynchronize(stream), hipSuccess);
      ASSERT_EQ(hipStreamDestroy(stream), hipSuccess);
      EXPECT_EQ(array.host_read()[0], round);
    }
  });
}

TEST(HipLaunches, StayWithinTheGridsLimit) {
  as_local_rank(0, [] {
    const rn::Queue queue(rn::default_device(), {.submission = rn::Submission::instant});
    hip::set_busy(true);  // It is enough that the launch is taken.
    const rn::Event launched = stand_in::parallel_for(queue, rn::Index{1} << 40, [](rn::Index) {});
    EXPECT_EQ(hip::count_calls("hipLaunchKernel"), 1);
    EXPECT_FALSE(launched.done());
    std::_Exit(testing::Test::HasFailure() ? 1 : 0);
  });
}

TEST(HipReset, IsAnErrorThatNamesItAndThenQuiet) {
  as_local_rank(1, [] {
    const rn::Queue queue;
    const rn::Array<int> mirrored(4), pinned(4, "pinned", rn::Memory::pinned);
    add_one(queue, mirrored);
    add_one(queue, pinned).wait();
    hip::reset(1);
    for (const rn::Array<int>& array : {mirrored, pinned}) {
      EXPECT_TRUE(
          throws_error(rn::ErrorCode::device_lost, "hipDeviceReset", [&] { array.host_read(); }));
    }
  });
}

}  // namespace
