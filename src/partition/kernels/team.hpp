// What the kernels assume of the processor that runs them.
//
// A kernel is a plain struct, compiled for the host and for GPUs. One kind is called as `kernel(i)`
// for each i below a count. The other derives from TeamKernel and is called as `kernel(i, team)` by
// every lane of a team: a warp on a GPU, and a single thread on the host. A team has:
//
//     static constexpr unsigned width;     unsigned lane() const;     void sync() const;
//     Count sum(Count) const;              the sum over all lanes
//     unsigned sum_before(unsigned value, unsigned& total) const;     over the lower lanes
//     Count first(Count) const;            lane 0's value
//     Word* bits() const;                  a chunk's bitmap, for a BitmapKernel
//     void set_bits(unsigned word, Word mask) const;     and clear_bits; safe against other lanes
#pragma once

#include "index/regions.hpp"
#include "runnel/detail/raw_relation.hpp"
#include "runnel/detail/set_table.hpp"

namespace runnel::detail {

struct TeamKernel {};
/// It has `Count items() const`, which may read a count that an earlier kernel left.
struct BitmapKernel : TeamKernel {};

inline constexpr Count none = ~Count{0};

/// A team takes this many consecutive slots of work at a time, dealt out to its lanes in turn.
inline constexpr Count strip_slots = 1024;

RUNNEL_FN constexpr Count divide_up(Count a, Count b) { return a / b + (a % b != 0 ? 1 : 0); }
RUNNEL_FN constexpr Count strips(Count slots) { return divide_up(slots, strip_slots); }

// The atomics order nothing: kernels only hand data over by ending.

RUNNEL_FN inline void shared_or(Word* word, Word mask) {
#ifdef __CUDA_ARCH__
  atomicOr(reinterpret_cast<unsigned long long*>(word), mask);
#else
  if ((__atomic_load_n(word, __ATOMIC_RELAXED) & mask) != mask) {
    __atomic_fetch_or(word, mask, __ATOMIC_RELAXED);
  }
#endif
}

RUNNEL_FN inline Count shared_add(Count* counter, Count amount) {
#ifdef __CUDA_ARCH__
  return atomicAdd(reinterpret_cast<unsigned long long*>(counter), amount);
#else
  return __atomic_fetch_add(counter, amount, __ATOMIC_RELAXED);
#endif
}

RUNNEL_FN inline Count shared_load(const Count* counter) {
#ifdef __CUDA_ARCH__
  return *static_cast<const volatile Count*>(counter);
#else
  return __atomic_load_n(counter, __ATOMIC_RELAXED);
#endif
}

RUNNEL_FN inline void shared_min(Count* least, Count value) {
#ifdef __CUDA_ARCH__
  atomicMin(reinterpret_cast<unsigned long long*>(least), value);
#else
  Count seen = shared_load(least);
  while (value < seen && !__atomic_compare_exchange_n(least, &seen, value, true, __ATOMIC_RELAXED,
                                                      __ATOMIC_RELAXED)) {
  }
#endif
}

/// Takes the next number from a counter. The lanes that call it together share one atomic.
RUNNEL_FN inline Count claim(Count* counter) {
#ifdef __CUDA_ARCH__
  const unsigned callers = __activemask();
  const unsigned before = __popc(callers & ((1U << (threadIdx.x % 32)) - 1));
  const Count first = before == 0 ? shared_add(counter, __popc(callers)) : 0;
  return __shfl_sync(callers, first, __ffs(static_cast<int>(callers)) - 1) + before;
#else
  return shared_add(counter, 1);
#endif
}

/// An array of integers whose type is known only at run time.
struct Integers {
  const void* data;
  IntegerType type;

  /// An unsigned value too large for an Index gives the largest Index, which is in no box.
  RUNNEL_FN Index operator[](Count i) const {
    if (type.bytes == 8) {
      const Index value = static_cast<const Index*>(data)[i];
      return value < 0 && !type.is_signed ? static_cast<Index>(none >> 1) : value;
    }
    if (type.bytes == 4) return extend<std::int32_t>(static_cast<const std::uint32_t*>(data)[i]);
    if (type.bytes == 2) return extend<std::int16_t>(static_cast<const std::uint16_t*>(data)[i]);
    return extend<std::int8_t>(static_cast<const std::uint8_t*>(data)[i]);
  }

 private:
  template <class Signed, class Unsigned>
  [[nodiscard]] RUNNEL_FN Index extend(Unsigned bits) const {
    return type.is_signed ? Index{static_cast<Signed>(bits)} : Index{bits};
  }
};

/// The key of a one-dimensional point.
RUNNEL_FN constexpr Key line_key(Index point) { return static_cast<Key>(point) ^ (Key{1} << 63); }

}  // namespace runnel::detail
