// Atomics under contention, against CUDA's own.
#include <runnel/atomic.hpp>

#include "loop/on_gpu.cuh"

namespace bench::atomics {

namespace rn = runnel;
using rn::Index;

constexpr int threads = 65'536, words = 4, updates = 16;

/// Each value goes to the word that it equals modulo their number.
RUNNEL_FN int value_of(int thread, int update) { return update * threads + thread; }

template <bool IsMax>
__global__ void update_words(int* targets) {
  const int thread = blockIdx.x * blockDim.x + threadIdx.x;
  for (int update = 0; update < updates; ++update) {
    int* const target = targets + thread % words;
    IsMax ? atomicMax(target, value_of(thread, update))
          : atomicExch(target, value_of(thread, update));
  }
}

template <bool IsMax>
struct UpdateWords {
  RUNNEL_FN void operator()(Index i) const {
    const auto thread = static_cast<int>(i);
    for (int update = 0; update < updates; ++update) {
      int& target = targets[thread % words];
      IsMax ? rn::atomic_max(target, value_of(thread, update))
            : rn::atomic_exchange(target, value_of(thread, update));
    }
  }
  rn::View<int> targets;
};

template <bool IsMax>
Measurement measure() {
  const OnGpu gpu;
  const rn::Array<int> ours(words);
  const auto theirs = device_memory<int>(words);
  const Measurement measured = gpu.compare(
      20, [&] { gpu.queue.parallel_for(threads, UpdateWords<IsMax>{ours.write()}); },
      [&] { update_words<IsMax><<<threads / 256, 256, 0, gpu.stream>>>(theirs.get()); });
  for (int word = 0; word < words; ++word) {
    const int least = value_of(IsMax ? threads - words : 0, updates - 1);
    for (const int found : {ours.host_read()[word], read_back(theirs.get() + word)}) {
      require(found % words == word && least <= found && found < value_of(0, updates),
              "each word holds a last update");
    }
  }
  return measured;
}

const Registration cases({
    {"atomic.max", "ms", 1.05, "65,536 threads on four words, against atomicMax", Needs::gpu,
     measure<true>},
    {"atomic.exchange", "ms", 1.05, "the same, against atomicExch", Needs::gpu, measure<false>},
});

}  // namespace bench::atomics
