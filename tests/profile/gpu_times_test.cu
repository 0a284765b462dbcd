// The profile's times, against those that kernels read from the GPU's own clock.
#include <dlfcn.h>

#include <cstdio>

#include "foreign/gpu_tools.cuh"
#include "profile/records.hpp"
#include "support/child.hpp"
#include "support/effort.hpp"

namespace profile_test {
namespace {

using namespace runnel;
using namespace foreign_test;
using namespace std::chrono_literals;

/// Runs for about so many microseconds, and notes how many it really took.
struct Spin {
  __device__ static long long now() {
    long long nanoseconds = 0;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
    return nanoseconds;
  }
  RUNNEL_FN void operator()() const {
#ifdef __CUDA_ARCH__
    const long long start = now();
    while (now() - start < microseconds * 1000LL) {
    }
    *taken = static_cast<int>((now() - start) / 1000);
#endif
  }

  int microseconds;
  volatile int* taken;
};

struct SpinAndCount {
  RUNNEL_FN int operator()(Index /*i*/) const {
    spin();
    return 1;
  }

  Spin spin;
};

__global__ void spin(Spin body) { body(); }

__global__ void spin_after_predecessor(Spin body) {
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
#endif
  body();
}

double microseconds(const ProfileRecord& record) {
  const Interval interval = record.on_device.value();
  return std::chrono::duration<double, std::micro>(interval.end - interval.start).count();
}

void expect_true_length(const ProfileRecord& record, const Flag& taken) {
  const int length = *taken.get();
  std::printf("%s: %.1f us in the profile, %d by its own clock\n", record.name.c_str(),
              microseconds(record), length);
  EXPECT_NEAR(microseconds(record), length, 0.05 * length) << record.name;
}

bool is_cupti_loaded() {
  const std::string name = "libcupti.so." + std::to_string(CUDART_VERSION / 1000);
  return dlopen(name.c_str(), RTLD_NOW | RTLD_NOLOAD) != nullptr;
}

TEST(GpuTimes, AgreeWithTheKernelAloneAndInAnOverlappedChain) {
  for (const Submission submission : {Submission::instant, Submission::worker}) {
    const Queue queue(default_device(), {.submission = submission});
    const Flag unrecorded, taken[4];
    queue.single(Spin{1, unrecorded.get()}).wait();
    Profiler().finish();
    queue.single(Spin{30'000, unrecorded.get()});
    Profiler profiler;
    for (int link = 0; link < 3; ++link) {
      queue.single(Spin{1000, taken[link].get()}, {.name = "link"});
    }
    queue.wait();
    queue.single(Spin{1000, taken[3].get()}, {.name = "alone"});
    const Records records = profiler.finish();
    ASSERT_EQ(records.size(), 4U);
    for (int index = 0; index < 4; ++index) expect_true_length(records[index], taken[index]);
  }
}

TEST(GpuTimes, GoToTheRightKernelsOfAReplayedStep) {
  const Queue left, right;
  const Flag taken[5];
  Replay replay;
  const auto step = [&] {
    const auto launch = [&](const Queue& queue, int index, Event after = {}) {
      return queue.single(Spin{1000 + 400 * index, taken[index].get()},
                          {.name = "node " + std::to_string(index), .after = after});
    };
    const Event root = launch(left, 0);
    launch(left, 1);
    launch(left, 2);
    launch(left, 4, launch(right, 3, root));
  };
  // The graph is older than the profile.
  for (int round = 0; round < 3; ++round) replay(step), left.wait(), right.wait();
  const std::uint64_t replayed = default_device().counters().replayed_launches;
  Profiler profiler;
  replay(step);
  const Records records = profiler.finish();
  EXPECT_EQ(default_device().counters().replayed_launches, replayed + 5);
  ASSERT_EQ(records.size(), 5U);
  for (int index = 0; index < 5; ++index) expect_true_length(records[index], taken[index]);
}

// A stream's first reduction clears memory for it, and that is not one of the graph's kernels.
TEST(GpuTimes, GoToTheRightKernelsOfAStepWithAStreamsFirstReduction) {
  const Queue first, used, fresh;
  const Flag taken[2];
  const Array<int> count(1);
  Replay replay;
  const auto step = [&](const Queue& second) {
    replay([&] {
      const Event root = first.single(Spin{1000, taken[0].get()}, {.name = "root"});
      second.reduce_into(count, 1, 0, Sum{}, SpinAndCount{{2000, taken[1].get()}},
                         {.name = "reduction", .after = root});
    });
    second.wait();
  };
  for (int round = 0; round < 3; ++round) step(used);
  const std::uint64_t replayed = default_device().counters().replayed_launches;
  Profiler profiler;
  step(fresh);
  const Records records = profiler.finish();
  EXPECT_EQ(default_device().counters().replayed_launches, replayed + 2);
  expect_true_length(named(records, "root"), taken[0]);
  expect_true_length(named(records, "reduction"), taken[1]);
}

TEST(GpuTimes, OfATaskRunFromItsFirstKernelOrCopyToItsLast) {
  const Queue queue;
  const Flag taken;
  const auto from = device_int(1), to = device_int(0);
  const auto unrelated = make_stream();
  Profiler profiler;
  queue.task(
      [&](Task&) {
        std::this_thread::sleep_for(20ms);
        spin<<<1, 1>>>(Spin{1000, taken.get()});
        std::this_thread::sleep_for(20ms);
      },
      {.name = "sleepy"});
  spin<<<1, 1, 0, unrelated.get()>>>(Spin{3000, to.get()});
  queue.task(
      [&](Task& task) {
        cudaMemsetAsync(from.get(), 0, sizeof(int), task.stream());
        cudaStreamSynchronize(task.stream());
        std::this_thread::sleep_for(10ms);
        cudaMemcpyAsync(to.get(), from.get(), sizeof(int), cudaMemcpyDefault, task.stream());
      },
      {.name = "apart", .completion = Completion::observed});
  const Records records = profiler.finish();
  const ProfileRecord sleepy = named(records, "sleepy");
  expect_true_length(sleepy, taken);
  EXPECT_GE(sleepy.on_device->start - sleepy.submitted, 19ms);
  EXPECT_GE(microseconds(named(records, "apart")), 10'000);
}

TEST(GpuTimes, LeaveOutTheWaitOfALibrarysOverlappedKernel) {
  const Queue queue;
  const Flag ignored, taken;
  const auto overlapped = [&](Task& task) {
    cudaLaunchAttribute early{cudaLaunchAttributeProgrammaticStreamSerialization};
    early.val.programmaticStreamSerializationAllowed = 1;
    const cudaLaunchConfig_t config{1, 1, 0, task.stream(), &early, 1};
    EXPECT_CUDA(cudaLaunchKernelEx(&config, spin_after_predecessor, Spin{1000, taken.get()}));
  };
  queue.task(overlapped).wait();
  Profiler profiler;
  queue.single(Spin{5000, ignored.get()});
  queue.task(overlapped, {.name = "early", .completion = Completion::stream});
  expect_true_length(named(profiler.finish(), "early"), taken);
}

TEST(GpuTimes, AreAllThereAfterALongChain) {
  const Queue queue;
  const auto ignored = device_int(0);
  Profiler profiler;
  for (int link = 0; link < 50'000; ++link) queue.single(Spin{0, ignored.get()});
  const Records records = profiler.finish();
  EXPECT_EQ(std::count_if(records.begin(), records.end(),
                          [](const ProfileRecord& record) { return record.on_device.has_value(); }),
            50'000);
  EXPECT_EQ(profiler.dropped(), 0U);
}

TEST(GpuTimes, AreCollectedWhileOtherThreadsLaunch) {
  const Queue queue;
  const auto ignored = device_int(0);
  queue.single(Spin{0, ignored.get()}).wait();
  const Profiler outer;
  std::vector<std::jthread> launchers;
  for (int thread = 0; thread < 4; ++thread) {
    launchers.emplace_back([&](const std::stop_token& stop) {
      const auto stream = make_stream();
      while (!stop.stop_requested()) {
        for (int i = 0; i < 20; ++i) spin<<<1, 1, 0, stream.get()>>>(Spin{0, ignored.get()});
        EXPECT_CUDA(cudaStreamSynchronize(stream.get()));
      }
    });
  }
  for (int round = 0; round < scaled(2000); ++round) {
    Profiler inner;
    queue.single(Spin{0, ignored.get()}, {.name = "own"});
    ASSERT_TRUE(named(inner.finish(), "own").on_device) << "in round " << round;
  }
}

TEST(GpuTimes, OutlastAProfilerThatEndsWhileAnotherThreadIsBlockedInACopy) {
  load_kernels();
  const Queue queue;
  const Flag open, entered, taken;
  const auto cell = device_int(7);
  const auto stream = make_stream();
  queue.single(Spin{1, taken.get()}).wait();
  int copied = 0;
  {
    Profiler first;
    queue.single(Spin{1000, taken.get()}, {.name = "earlier"}).wait();
    hold<<<1, 1, 0, stream.get()>>>(open.get());
    const std::jthread copier([&] {
      *entered.get() = 1;
      EXPECT_CUDA(cudaMemcpyAsync(&copied, cell.get(), sizeof copied, cudaMemcpyDeviceToHost,
                                  stream.get()));
      EXPECT_CUDA(cudaStreamSynchronize(stream.get()));
    });
    ASSERT_TRUE(entered.await(5s));
    std::this_thread::sleep_for(20ms);
    const Records records = first.finish();
    *open.get() = 1;
    EXPECT_TRUE(named(records, "earlier").on_device || first.dropped() > 0);
  }
  EXPECT_EQ(copied, 7);
  Profiler second;
  queue.single(Spin{1000, taken.get()}, {.name = "later"});
  expect_true_length(named(second.finish(), "later"), taken);
}

void expect_timing_by_events() {
  const Queue queue;
  const Flag taken[2];
  queue.single(Spin{1, taken[0].get()}).wait();
  Profiler profiler;
  for (int link = 0; link < 600; ++link) queue.single(Spin{1, taken[0].get()});
  queue.single(Spin{5000, taken[0].get()});
  queue.single(Spin{1000, taken[1].get()}, {.name = "by events"});
  const Records records = profiler.finish();
  const ProfileRecord record = named(records, "by events");
  EXPECT_FALSE(record.tight);
  expect_true_length(record, taken[1]);
  EXPECT_LE(record.submitted, record.on_device->start);
  EXPECT_LE(record.on_device->end, std::chrono::steady_clock::now());
  EXPECT_EQ(profiler.dropped(), 0U);
}

TEST(GpuTimes, ComeFromEventsWhenCuptiIsMissing) {
  with_setting("RUNNEL_CUPTI", "/nowhere/libcupti.so", expect_timing_by_events, "cannot be loaded");
}

TEST(GpuTimes, ComeFromEventsWhenCuptiIsTaken) {
  const auto test = [] {
    const Queue queue;
    queue.task([](Task&) {}).wait();
    EXPECT_FALSE(is_cupti_loaded());
    Profiler().finish();
    ASSERT_TRUE(is_cupti_loaded());
    const std::string name = "libcupti.so." + std::to_string(CUDART_VERSION / 1000);
    using Callback = void (*)(void*, int, unsigned, const void*);
    const auto subscribe = reinterpret_cast<int (*)(void**, Callback, void*)>(
        dlsym(dlopen(name.c_str(), RTLD_NOW), "cuptiSubscribe"));
    void* subscriber = nullptr;
    ASSERT_EQ(subscribe(
                  &subscriber, [](void*, int, unsigned, const void*) {}, nullptr),
              0);
    expect_timing_by_events();
  };
  with_setting("RUNNEL_CUPTI", "", test, "another tool");
}

}  // namespace
}  // namespace profile_test
