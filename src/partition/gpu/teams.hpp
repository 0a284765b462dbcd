// The teams of a GPU, as kernels/team.hpp describes them. Only a GPU's compiler compiles this.
#pragma once

#include "partition/kernels/sinks.hpp"
#include "runnel/detail/warp.hpp"

namespace runnel::detail {

constexpr unsigned block_threads = 128;

class WarpTeam {
 public:
  static constexpr unsigned width = warp_lanes;
  static constexpr unsigned staged_halves = 512;

  __device__ WarpTeam(Word* bits, Half* staging) : bits_(bits), staging_(staging) {}

  __device__ static unsigned lane() { return threadIdx.x % width; }
  __device__ static void sync() { sync_warp(); }
  __device__ static Count first(Count value) { return shuffle_from(value, 0); }
  __device__ static unsigned exchange(unsigned value, unsigned flip) {
    return shuffle_across(value, flip);
  }
  __device__ static unsigned ballot(bool condition) { return warp_ballot(condition); }
  __device__ static Count sum(Count value) {
    for (unsigned step = 1; step < width; step *= 2) {
      value += shuffle_across(value, step);
    }
    return value;
  }
  __device__ static unsigned sum_before(unsigned value, unsigned& total) {
    unsigned through = value;
    for (unsigned step = 1; step < width; step *= 2) {
      const unsigned lower = shuffle_from_lower(through, step);
      if (lane() >= step) through += lower;
    }
    total = shuffle_from(through, width - 1);
    return through - value;
  }

  __device__ Word* bits() const { return bits_; }
  __device__ Half* staging() const { return staging_; }
  // NVIDIA's shared memory has these atomics only for 32 bits.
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

}  // namespace runnel::detail
