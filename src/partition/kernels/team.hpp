// What the kernels assume of the processor that runs them.
//
// A kernel is a plain struct, compiled for the host and for GPUs. One kind is called as `kernel(i)`
// for each i below a count. The other derives from TeamKernel and is called as `kernel(i, team)` by
// every lane of a team: a warp on a GPU, and a single thread on the host. A team has:
//
//     width, lane(), sync()
//     sum(value)                 over all lanes
//     sum_before(value, total)   over the lower lanes
//     first(value)               lane 0's
//     exchange(value, flip)      that of lane `lane() ^ flip`; only in a warp
//     ballot(condition)          a bit for each lane; only in a warp
//
// The team of a BitmapKernel also has a chunk's bitmap, bits(), which it reads with bit(offset).
// Any lane may call set_bits(word, mask), clear_bits(word, mask) and put_bit(offset, value). A warp
// has room for `staged_halves` besides, at staging().
#pragma once

#include <cstdint>
#include <type_traits>

#include "index/regions.hpp"
#include "runnel/detail/raw_relation.hpp"
#include "runnel/detail/set_table.hpp"

/// Unrolls a loop over a small array, so that a GPU can keep the array in registers.
#ifdef RUNNEL_ON_GPU
#define RUNNEL_UNROLL _Pragma("unroll")
#define RUNNEL_NO_UNROLL _Pragma("unroll 1")
#else
#define RUNNEL_UNROLL
#define RUNNEL_NO_UNROLL
#endif

namespace runnel::detail {

struct TeamKernel {};
/// Its lanes use only `width` and lane(), so a GPU gives each item a whole block. Fewer items are
/// then under way at once, and what they write stays in the cache. A block has a CanvasWriter.
struct CrowdKernel : TeamKernel {};
/// It has `Count items() const`, which may read a count that an earlier kernel left.
struct BitmapKernel : TeamKernel {};

inline constexpr Count none = ~Count{0};

/// A team takes this many consecutive slots of work at a time, dealt out to its lanes in turn.
inline constexpr Count strip_slots = 1024;

RUNNEL_FN constexpr Count divide_up(Count a, Count b) { return a / b + (a % b != 0 ? 1 : 0); }
RUNNEL_FN constexpr Count strips(Count slots) { return divide_up(slots, strip_slots); }

/// The bits must not be zero.
RUNNEL_FN inline unsigned lowest_bit_of_32(unsigned bits) {
#ifdef RUNNEL_ON_GPU
  return 31 - __clz(static_cast<int>(bits & (0U - bits)));  // One slow instruction; __ffs has two.
#else
  return __builtin_ctz(bits);
#endif
}

RUNNEL_FN inline unsigned count_bits_of_32(unsigned bits) {
#ifdef RUNNEL_ON_GPU
  return __popc(bits);
#else
  return __builtin_popcount(bits);
#endif
}

// The atomics order nothing: kernels only hand data over by ending.

RUNNEL_FN inline void shared_or(Word* word, Word mask) {
#ifdef RUNNEL_ON_GPU
  atomicOr(reinterpret_cast<unsigned long long*>(word), mask);
#else
  if ((__atomic_load_n(word, __ATOMIC_RELAXED) & mask) != mask) {
    __atomic_fetch_or(word, mask, __ATOMIC_RELAXED);
  }
#endif
}

RUNNEL_FN inline Count shared_add(Count* counter, Count amount) {
#ifdef RUNNEL_ON_GPU
  return atomicAdd(reinterpret_cast<unsigned long long*>(counter), amount);
#else
  return __atomic_fetch_add(counter, amount, __ATOMIC_RELAXED);
#endif
}

RUNNEL_FN inline Count shared_load(const Count* counter) {
#ifdef RUNNEL_ON_GPU
  return *static_cast<const volatile Count*>(counter);
#else
  return __atomic_load_n(counter, __ATOMIC_RELAXED);
#endif
}

RUNNEL_FN inline void shared_min(Count* least, Count value) {
#ifdef RUNNEL_ON_GPU
  atomicMin(reinterpret_cast<unsigned long long*>(least), value);
#else
  Count seen = shared_load(least);
  while (value < seen && !__atomic_compare_exchange_n(least, &seen, value, true, __ATOMIC_RELAXED,
                                                      __ATOMIC_RELAXED)) {
  }
#endif
}

/// Takes the next `Amount` numbers from a counter. The lanes that call it together share one
/// atomic, which AMD's compiler arranges by itself.
template <unsigned Amount = 1>
RUNNEL_FN Count take_next(Count* counter) {
#if defined(RUNNEL_ON_GPU) && !defined(RUNNEL_HIP)
  const unsigned callers = __activemask();
  const unsigned before = __popc(callers & ((1U << (threadIdx.x % 32)) - 1));
  const Count first = before == 0 ? shared_add(counter, Amount * __popc(callers)) : 0;
  return __shfl_sync(callers, first, __ffs(static_cast<int>(callers)) - 1) + Amount * before;
#else
  return shared_add(counter, Amount);
#endif
}

/// For data that is read once, and should not push the rest out of a GPU's cache.
template <class Number>
RUNNEL_FN Number load_once(const Number* number) {
#if defined(RUNNEL_ON_GPU) && !defined(RUNNEL_HIP)
  return __ldcs(number);
#else
  return *number;
#endif
}

RUNNEL_FN inline void prefetch([[maybe_unused]] const void* data) {
#ifndef RUNNEL_ON_GPU
  __builtin_prefetch(data);
#endif
}

RUNNEL_FN inline Word load_unsigned(const void* data, unsigned bytes, Count i) {
  if (bytes == 8) return static_cast<const std::uint64_t*>(data)[i];
  if (bytes == 4) return static_cast<const std::uint32_t*>(data)[i];
  if (bytes == 2) return static_cast<const std::uint16_t*>(data)[i];
  return static_cast<const std::uint8_t*>(data)[i];
}

/// An array of integers whose type is known only at run time.
struct Integers {
  const void* data;
  IntegerType type;

  RUNNEL_FN Index operator[](Count i) const { return decode(load(i)); }

  /// Loading is apart from decoding so that several loads can be in flight.
  [[nodiscard]] RUNNEL_FN Word load(Count i) const { return load_unsigned(data, type.bytes, i); }
  /// An unsigned value too large for an Index gives the largest Index, which is in no box.
  [[nodiscard]] RUNNEL_FN Index decode(Word bits) const {
    if (!type.is_signed) return static_cast<Index>(lesser(bits, none >> 1));
    const unsigned unused = 64 - 8 * type.bytes;
    return static_cast<Index>(bits << unused) >> unused;
  }

  /// Calls `visit(read)`, where `read(i)` is as operator[] but has not to look at the type.
  template <class Visit>
  RUNNEL_FN void with_type(const Visit& visit) const {
    if (type.bytes == 8) return with_width<std::int64_t>(visit);
    if (type.bytes == 4) return with_width<std::int32_t>(visit);
    visit([this](Count i) { return (*this)[i]; });
  }

 private:
  template <class Signed, class Visit>
  RUNNEL_FN void with_width(const Visit& visit) const {
    using Unsigned = std::make_unsigned_t<Signed>;
    if (type.is_signed) {
      return visit([this](Count i) { return Index{static_cast<const Signed*>(data)[i]}; });
    }
    visit([this](Count i) {
      return static_cast<Index>(lesser(Word{static_cast<const Unsigned*>(data)[i]}, none >> 1));
    });
  }
};

/// The key of a one-dimensional point.
RUNNEL_FN constexpr Key line_key(Index point) { return static_cast<Key>(point) ^ (Key{1} << 63); }

}  // namespace runnel::detail
