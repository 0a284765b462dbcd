// A chain of kernels that goes wrong if any load runs before its predecessor has ended.
#pragma once

#include <runnel/queue.hpp>

/// `Tag` gives each file its own kernel.
template <class Tag>
struct ReadOnlyLoads {
  __device__ static int load(const int* __restrict__ from, runnel::Index i) {
    return __ldg(from) + from[i];
  }
  RUNNEL_FN void operator()(runnel::Index i) const {
#ifdef __CUDA_ARCH__
    const int value = load(from.data(), (i + 1234) % from.size()) / 2 + 1;
    if (i % 64 == 0) __nanosleep(5000);
    to[i] = value;
#else
    static_cast<void>(i);
#endif
  }
  runnel::View<int> to;
  runnel::View<const int> from;
};

/// Returns how many elements are not `steps`, which must be even.
template <class Tag, class Repeat>
runnel::Index count_stale(runnel::Index length, int steps, Repeat repeat) {
  const runnel::Queue queue;
  const runnel::Array<int> a(length), b(length);
  for (int step = 0; step < steps; step += 2) {
    repeat([&] {
      queue.parallel_for(length, ReadOnlyLoads<Tag>{b.overwrite(), a.read()});
      queue.parallel_for(length, ReadOnlyLoads<Tag>{a.overwrite(), b.read()});
    });
  }
  runnel::Index stale = 0;
  for (const int value : a.host_read()) stale += value != steps ? 1 : 0;
  return stale;
}

runnel::Index count_stale_on_old_architecture(runnel::Index length, int steps);
