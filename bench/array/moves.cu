// What it costs to get at data and at memory, against the same calls placed by hand.
#include <runnel/queue.hpp>
#include <string>

#include "harness/case.hpp"
#include "harness/cuda_check.hpp"

namespace bench {
namespace {

namespace rn = runnel;
using rn::Index;

template <class T>
DeviceMemory<T> pinned_memory(std::size_t count) {
  void* memory = nullptr;
  check(cudaMallocHost(&memory, count * sizeof(T)));
  return {static_cast<T*>(memory), cudaFreeHost};
}

struct LongKernel {
  __device__ static std::uint64_t now() {
    std::uint64_t nanoseconds = 0;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
    return nanoseconds;
  }
  RUNNEL_FN void operator()() const {
#ifdef __CUDA_ARCH__
    for (const std::uint64_t start = now(); now() - start < 20'000'000;) __nanosleep(10'000);
#endif
  }
};

template <class Target>
struct Add {
  RUNNEL_FN void operator()(Index i) const { values[i * stride] += 1; }
  Target values;
  Index stride;
};

__global__ void long_kernel() { LongKernel()(); }
__global__ void add(Add<double*> body) { body(threadIdx.x); }

constexpr int touched = 256;

/// With `behind`, the long kernel follows the array's writer on one queue.
Measurement measure_host_read(bool behind) {
  const rn::Queue queue(gpu());
  const rn::Queue busy_queue = behind ? queue : rn::Queue(queue.device());
  const rn::Array<double> array(touched);
  double our_rounds = 0;
  const Round ours = [&] {
    queue.parallel_for(touched, Add<rn::View<double>>{array.write(), 1});
    const rn::Event busy = busy_queue.single(LongKernel{});
    double last = 0;
    const double time = seconds([&] { last = array.host_read()[touched - 1]; });
    require(last == ++our_rounds, "the host reads what the kernel wrote");
    while (!busy.done()) {
    }
    return 1e6 * time;
  };

  const OwnedStream stream = make_stream(), other = make_stream(), copies = make_stream();
  cudaStream_t busy_stream = behind ? stream.get() : other.get();
  const auto on_device = device_memory<double>(touched);
  const auto on_host = pinned_memory<double>(touched);
  cudaEvent_t written = nullptr;
  check(cudaEventCreateWithFlags(&written, cudaEventDisableTiming));
  double their_rounds = 0;
  const Round theirs = [&] {
    add<<<1, touched, 0, stream.get()>>>({on_device.get(), 1});
    check(cudaEventRecord(written, stream.get()));
    long_kernel<<<1, 1, 0, busy_stream>>>();
    const double time = seconds([&] {
      check(cudaStreamWaitEvent(copies.get(), written));
      check(cudaMemcpyAsync(on_host.get(), on_device.get(), touched * sizeof(double),
                            cudaMemcpyDeviceToHost, copies.get()));
      check(cudaStreamSynchronize(copies.get()));
    });
    require(on_host[touched - 1] == ++their_rounds, "the baseline reads what the kernel wrote");
    while (cudaStreamQuery(busy_stream) == cudaErrorNotReady) {
    }
    return 1e6 * time;
  };
  const Measurement measured = alternate(31, ours, theirs);
  check(cudaEventDestroy(written));
  return measured;
}

/// The host and the GPU take turns to change values all over the array, which is not timed.
Measurement measure_transfer() {
  constexpr Index length = 100'000'000, stride = length / touched;
  constexpr std::size_t bytes = length * sizeof(double);
  const auto change_on_host = [](double* values, double& expected) {
    for (Index i = 0; i < touched; ++i) {
      require(values[i * stride] == expected, "the values have gone there and back");
      values[i * stride] += 1;
    }
    expected += 2;
  };

  const rn::Queue queue(gpu());
  const rn::Array<double> array(length);
  double our_value = 0, first_time = 0;
  const auto change_ours = [&] {
    const auto access = array.host_write();
    change_on_host(access.begin(), our_value);
  };
  const Round ours = [&] {
    change_ours();
    double time = seconds([&] { array.prefetch(queue.device()).wait(); });
    queue.parallel_for(touched, Add<rn::View<double>>{array.write(), stride}).wait();
    time += seconds([&] { array.host_read(); });
    if (first_time == 0) first_time = time;
    return 1e3 * time;
  };

  const OwnedStream stream = make_stream();
  const auto on_device = device_memory<double>(length);
  const auto on_host = pinned_memory<double>(length);
  std::fill_n(on_host.get(), length, 0);
  const auto copy = [&](double* to, const double* from) {
    return seconds([&] {
      check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream.get()));
      check(cudaStreamSynchronize(stream.get()));
    });
  };
  double their_value = 0;
  const Round theirs = [&] {
    change_on_host(on_host.get(), their_value);
    const double there = copy(on_device.get(), on_host.get());
    add<<<1, touched, 0, stream.get()>>>({on_device.get(), stride});
    check(cudaStreamSynchronize(stream.get()));
    return 1e3 * (there + copy(on_host.get(), on_device.get()));
  };

  constexpr int rounds = 9;
  Measurement measured = alternate(rounds, ours, theirs);
  change_ours();
  change_on_host(on_host.get(), their_value);
  const rn::DeviceCounters counters = queue.device().counters();
  require(counters.bytes_copied_in == (rounds + 1) * bytes &&
              counters.bytes_copied_out == (rounds + 1) * bytes,
          "the whole array moved each time");
  measured.note = "the first round, which allocates and page-locks, took " +
                  std::to_string(static_cast<int>(1e3 * first_time)) + " ms";
  return measured;
}

/// Every other block is larger by `extra`.
Measurement measure_pool_cycle(std::size_t extra) {
  constexpr int cycles = 20'000;
  const auto cycling = [extra](auto allocate, auto free, auto wait) -> Round {
    return [=] {
      const double time = seconds([&] {
        for (int cycle = 0; cycle < cycles; ++cycle) {
          void* memory = allocate((1 << 20) + cycle % 2 * extra);
          if (memory == nullptr) require(false, "there is memory");
          free(memory);
        }
        wait();
      });
      return 1e9 * time / cycles;
    };
  };

  const rn::Queue queue(gpu());
  const OwnedStream stream = make_stream();
  cudaMemPool_t pool = nullptr;
  check(cudaDeviceGetDefaultMemPool(&pool, queue.device().ordinal()));
  std::uint64_t keep_all = UINT64_MAX;
  check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep_all));
  const auto allocate_async = [&](std::size_t bytes) {
    void* memory = nullptr;
    check(cudaMallocAsync(&memory, bytes, stream.get()));
    return memory;
  };
  constexpr int rounds = 9;
  const Measurement measured = alternate(
      rounds,
      cycling([&](std::size_t bytes) { return queue.allocate(bytes); },
              [&](void* memory) { queue.free(memory); }, [&] { queue.wait(); }),
      cycling(
          allocate_async, [&](void* memory) { check(cudaFreeAsync(memory, stream.get())); },
          [&] { check(cudaStreamSynchronize(stream.get())); }));
  const rn::DeviceCounters counters = queue.device().counters();
  require(counters.allocations == (rounds + 1) * cycles && counters.bytes_in_use == 0,
          "every block was handed out and taken back");
  return measured;
}

const Registration cases({
    {"array.host_read", "us", 1.5,
     "reading 2 KiB that a kernel has just been launched to write, while a 20 ms kernel runs on "
     "another queue, against an event and a pinned copy on a stream of its own",
     Needs::gpu, [] { return measure_host_read(false); }},
    {"array.host_read_behind", "us", 1.5,
     "the same, with the 20 ms kernel behind the writer on its queue", Needs::gpu,
     [] { return measure_host_read(true); }},
    {"array.transfer", "ms", 1.15,
     "800 MB to the GPU and back, against cudaMemcpyAsync with cudaMallocHost's memory", Needs::gpu,
     measure_transfer},
    {"pool.cycle", "ns", 0.25,
     "allocating and freeing 1 MiB, against cudaMallocAsync and cudaFreeAsync on a pool that keeps "
     "its memory",
     Needs::gpu, [] { return measure_pool_cycle(0); }},
    {"pool.cycle_mixed", "ns", std::nullopt,
     "the same with 1 MiB and 1.5 MiB in turn, so that blocks split and merge each time",
     Needs::gpu, [] { return measure_pool_cycle(1 << 19); }},
});

}  // namespace
}  // namespace bench
