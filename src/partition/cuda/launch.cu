#include <algorithm>

#include "partition/cuda/launch.hpp"
#include "partition/kernels/list.hpp"

namespace runnel::detail {
namespace {

constexpr unsigned all_lanes = 0xffffffff;
constexpr unsigned block_threads = 128;
constexpr unsigned block_teams = block_threads / 32;
constexpr Count max_blocks = Count{1} << 22;
/// A bitmap kernel may have far fewer items than it is launched for, so its grid is kept small.
constexpr Count max_bitmap_blocks = 8192;

class WarpTeam {
 public:
  static constexpr unsigned width = 32;
  static constexpr unsigned staged_halves = 512;

  __device__ WarpTeam(Word* bits, Half* staging) : bits_(bits), staging_(staging) {}

  __device__ static unsigned lane() { return threadIdx.x % width; }
  __device__ static void sync() { __syncwarp(); }
  __device__ static Count first(Count value) { return __shfl_sync(all_lanes, value, 0); }
  __device__ static unsigned exchange(unsigned value, unsigned flip) {
    return __shfl_xor_sync(all_lanes, value, flip);
  }
  __device__ static unsigned ballot(bool condition) { return __ballot_sync(all_lanes, condition); }
  __device__ static Count sum(Count value) {
    for (unsigned step = 1; step < width; step *= 2) {
      value += __shfl_xor_sync(all_lanes, value, step);
    }
    return value;
  }
  __device__ static unsigned sum_before(unsigned value, unsigned& total) {
    unsigned through = value;
    for (unsigned step = 1; step < width; step *= 2) {
      const unsigned lower = __shfl_up_sync(all_lanes, through, step);
      if (lane() >= step) through += lower;
    }
    total = __shfl_sync(all_lanes, through, width - 1);
    return through - value;
  }

  __device__ Word* bits() const { return bits_; }
  __device__ Half* staging() const { return staging_; }
  // Shared memory has these atomics only for 32 bits.
  __device__ void set_bits(unsigned word, Word mask) const {
    each_half(word, mask, [](unsigned* half, unsigned part) { atomicOr(half, part); });
  }
  __device__ void clear_bits(unsigned word, Word mask) const {
    each_half(word, mask, [](unsigned* half, unsigned part) { atomicAnd(half, ~part); });
  }
  __device__ void put_bit(unsigned at, bool value) const {
    unsigned* half = reinterpret_cast<unsigned*>(bits_) + at / 32;
    value ? atomicOr(half, 1U << at % 32) : atomicAnd(half, ~(1U << at % 32));
  }
  __device__ unsigned bit(unsigned at) const {
    return (reinterpret_cast<const unsigned*>(bits_)[at / 32] >> at % 32) & 1;
  }

 private:
  template <class Apply>
  __device__ void each_half(unsigned word, Word mask, const Apply& apply) const {
    auto* halves = reinterpret_cast<unsigned*>(bits_ + word);
    const auto low = static_cast<unsigned>(mask);
    const auto high = static_cast<unsigned>(mask >> 32);
    apply(halves + (low != 0 ? 0 : 1), low != 0 ? low : high);
    if (low != 0 && high != 0) apply(halves + 1, high);
  }

  Word* bits_;
  Half* staging_;
};

struct BlockTeam {
  static constexpr unsigned width = block_threads;

  __device__ static unsigned lane() { return threadIdx.x; }

  /// A block's points mostly reach a few words, which it gathers in shared memory. Each slot there
  /// serves the first word to ask for it. All lanes must make one and finish it.
  class CanvasWriter {
   public:
    __device__ explicit CanvasWriter(const Canvas& canvas) : canvas_(canvas) {
      slots().words[lane()] = none;
      slots().masks[lane()] = 0;
      __syncthreads();
    }

    __device__ void add(Count piece, Run run) const {
      canvas_.each_word(piece, run, [&](Count word, Word mask) {
        const unsigned slot = word % width;
        auto* const claim = reinterpret_cast<unsigned long long*>(slots().words + slot);
        Count owner = shared_load(slots().words + slot);
        if (owner == none) owner = atomicCAS(claim, none, word);
        if (owner != none && owner != word) return shared_or(canvas_.bits + word, mask);
        WarpTeam(slots().masks, nullptr).set_bits(slot, mask);
      });
    }

    __device__ void finish() const {
      __syncthreads();
      const Count word = slots().words[lane()];
      if (word != none) shared_or(canvas_.bits + word, slots().masks[lane()]);
    }

   private:
    struct Slots {
      Count words[width];
      Word masks[width];
    };
    __device__ static Slots& slots() {
      __shared__ Slots all;
      return all;
    }

    const Canvas& canvas_;
  };
};

/// Shared memory has room for six blocks with bitmaps, and their registers must not allow fewer.
template <class Kernel>
__global__ void __launch_bounds__(block_threads, std::is_base_of_v<BitmapKernel, Kernel> ? 6 : 0)
    run_partition_kernel(const __grid_constant__ Kernel kernel, Count count) {
  const Count thread = Count{blockIdx.x} * block_threads + threadIdx.x;
  const Count threads = Count{gridDim.x} * block_threads;
  if constexpr (std::is_base_of_v<BitmapKernel, Kernel>) {
    __shared__ alignas(16) Word bitmaps[block_teams][chunk_words];
    __shared__ Half staging[block_teams][WarpTeam::staged_halves];
    const WarpTeam team(bitmaps[threadIdx.x / 32], staging[threadIdx.x / 32]);
    count = kernel.items();
    for (Count i = thread / 32; i < count; i += threads / 32) {
      kernel(i, team);
      team.sync();
    }
  } else if constexpr (std::is_base_of_v<CrowdKernel, Kernel>) {
    for (Count i = blockIdx.x; i < count; i += gridDim.x) kernel(i, BlockTeam{});
  } else if constexpr (std::is_base_of_v<TeamKernel, Kernel>) {
    const WarpTeam team(nullptr, nullptr);
    for (Count i = thread / 32; i < count; i += threads / 32) kernel(i, team);
  } else {
    for (Count i = thread; i < count; i += threads) kernel(i);
  }
}

template <class Kernel>
cudaError_t launch(cudaStream_t stream, const void* kernel, Count count) {
  const Count per_block = std::is_base_of_v<CrowdKernel, Kernel>  ? 1
                          : std::is_base_of_v<TeamKernel, Kernel> ? block_teams
                                                                  : block_threads;
  const Count most = std::is_base_of_v<BitmapKernel, Kernel> ? max_bitmap_blocks : max_blocks;
  const auto blocks = static_cast<unsigned>(std::min(divide_up(count, per_block), most));
  void* arguments[] = {const_cast<void*>(kernel), &count};
  return cudaLaunchKernel(reinterpret_cast<const void*>(run_partition_kernel<Kernel>), blocks,
                          block_threads, arguments, 0, stream);
}

template <class... Kernels>
cudaError_t launch_from(KernelList<Kernels...> /*list*/, cudaStream_t stream, std::size_t number,
                        const void* kernel, Count count) {
  static constexpr cudaError_t (*by_number[])(cudaStream_t, const void*,
                                              Count) = {&launch<Kernels>...};
  return by_number[number](stream, kernel, count);
}

}  // namespace

cudaError_t launch_on_gpu(cudaStream_t stream, std::size_t number, const void* kernel,
                          Count count) {
  return launch_from(AllKernels{}, stream, number, kernel, count);
}

}  // namespace runnel::detail
