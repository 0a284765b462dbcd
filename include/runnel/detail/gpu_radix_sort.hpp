// Sorts numbers on a GPU with CUB's radix sort. Only a GPU's compiler compiles this.
//
// CUB treats -0.0 and 0.0 as equal, as `<` does, but orders NaNs by their bits, so that some come
// first. So the NaNs are saved in their order, and all replaced by one that CUB puts last. The sort
// is stable, so afterwards the saved NaNs line up with their values again.
#pragma once

#include "runnel/detail/cub.hpp"
#include "runnel/detail/gpu_sort_support.hpp"
#include "runnel/detail/sort_order.hpp"

#pragma GCC visibility push(hidden)

namespace runnel::detail {

template <class Key>
constexpr bool has_radix = std::is_arithmetic_v<Key> && sizeof(Key) <= 8 &&
                           !is_one_of<Key, char8_t, char16_t, char32_t, wchar_t>;

/// NaNs are moved as integers, so that nothing can alter their bits.
template <class Key>
struct IsNanBits {
  RUNNEL_FN bool operator()(FloatBits<Key> bits) const {
    Key key = 0;
    memcpy(&key, &bits, sizeof key);
    return is_nan_key(key);
  }
};

template <class Key>
RUNNEL_SORT_KERNEL void replace_nans(FloatBits<Key>* keys, Index count, const Index* nans,
                                     FloatBits<Key> replacement) {
  if (*nans == 0) return;
  for (Index i = stride_start(); i < count; i += stride_length()) {
    if (IsNanBits<Key>{}(keys[i])) keys[i] = replacement;
  }
}

template <class Bits>
RUNNEL_SORT_KERNEL void restore_nans(Bits* keys_end, const Bits* saved, const Index* nans) {
  const Index count = *nans;
  for (Index i = stride_start(); i < count; i += stride_length()) keys_end[i - count] = saved[i];
}

/// Calls a function of CUB with the scratch that it asks for.
template <class Call>
class CubCall {
 public:
  CubCall(ScratchLayout& scratch, Call call)
      : call_(call), error_(call(nullptr, bytes_)), memory_(scratch.take<std::byte>(bytes_ + 1)) {}

  /// Does nothing if the scratch was only being measured.
  GpuError run() {
    return error_ != gpu_success || memory_ == nullptr ? error_ : call_(memory_, bytes_);
  }

 private:
  Call call_;
  std::size_t bytes_ = 0;
  GpuError error_;
  std::byte* memory_;
};

template <bool Descends, class Key, class Value>
GpuError sort_by_bits(Key* keys, Value* values, Index count, ScratchLayout& scratch,
                      NativeStream stream) {
  using Radix = cub::DeviceRadixSort;
  cub::DoubleBuffer<Key> key_pair(keys, scratch.take<Key>(count));
  cub::DoubleBuffer<Value> value_pair(values, scratch.take<Value>(count));
  CubCall sort(scratch, [&](void* own, std::size_t& bytes) {
    constexpr int bits = 8 * sizeof(Key);
    if constexpr (std::is_same_v<Value, Nothing> && Descends) {
      return Radix::SortKeysDescending(own, bytes, key_pair, count, 0, bits, stream);
    } else if constexpr (std::is_same_v<Value, Nothing>) {
      return Radix::SortKeys(own, bytes, key_pair, count, 0, bits, stream);
    } else if constexpr (Descends) {
      return Radix::SortPairsDescending(own, bytes, key_pair, value_pair, count, 0, bits, stream);
    } else {
      return Radix::SortPairs(own, bytes, key_pair, value_pair, count, 0, bits, stream);
    }
  });
  GpuError error = sort.run();
  if (error != gpu_success || scratch.is_measuring()) return error;
  error = copy_back(keys, key_pair.Current(), count, stream);
  return error == gpu_success ? copy_back(values, value_pair.Current(), count, stream) : error;
}

template <bool Descends, class Key, class Value>
GpuError sort_floats_by_bits(Key* keys, Value* values, Index count, ScratchLayout& scratch,
                             NativeStream stream) {
  using Bits = FloatBits<Key>;
  constexpr Bits last_nan = Descends ? ~Bits{0} : ~Bits{0} >> 1;
  Bits* const bits = reinterpret_cast<Bits*>(keys);
  Bits* const saved = scratch.take<Bits>(count);
  Index* const nans = scratch.take<Index>(1);
  const unsigned blocks = striding_blocks(count);
  CubCall save(scratch, [&](void* own, std::size_t& bytes) {
    return cub::DeviceSelect::If(own, bytes, bits, saved, nans, count, IsNanBits<Key>{}, stream);
  });
  GpuError error = save.run();
  if (error == gpu_success && !scratch.is_measuring()) {
    replace_nans<Key><<<blocks, sort_threads, 0, stream>>>(bits, count, nans, last_nan);
    error = peek_last_error();
  }
  if (error == gpu_success) error = sort_by_bits<Descends>(keys, values, count, scratch, stream);
  if (error != gpu_success || scratch.is_measuring()) return error;
  restore_nans<<<blocks, sort_threads, 0, stream>>>(bits + count, saved, nans);
  return peek_last_error();
}

}  // namespace runnel::detail

#pragma GCC visibility pop
