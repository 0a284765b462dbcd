#pragma once

#include <new>
#include <type_traits>

#include "runnel/detail/host_sort.hpp"

#ifdef __CUDACC__
#include <cub/device/device_merge_sort.cuh>
#include <cub/device/device_radix_sort.cuh>
#endif

namespace runnel::detail {

/// The default order of a sort. With it, a GPU sorts numbers by radix.
struct Less {
  template <class T>
  RUNNEL_FN bool operator()(const T& a, const T& b) const {
    return a < b;
  }
};

template <class T, class... Types>
constexpr bool is_one_of = (std::is_same_v<T, Types> || ...);

template <class Key>
constexpr bool has_radix = std::is_arithmetic_v<Key> && sizeof(Key) <= 8 &&
                           !is_one_of<Key, char8_t, char16_t, char32_t, wchar_t>;

/// Of keys alone if Value is Nothing.
template <class Key, class Value, class Order, class Compiler>
struct Sort {
  static_assert(BodyFor<Order, const Key&, const Key&>,
                "sort: the order must be const and take two keys");
  static constexpr Operation operation = Operation::sort;
  static constexpr bool has_host_code = !is_device_only<Order>;
  static constexpr bool has_values = !std::is_same_v<Value, Nothing>;

  struct Pair {
    Key key;
    Value value;
  };

  [[nodiscard]] Index size() const { return keys.size(); }
  [[nodiscard]] std::size_t host_scratch() const {
    return size() * (has_values ? 2 * sizeof(Pair) : sizeof(Key));
  }

  void run_on_host(std::byte* scratch) const {
    if constexpr (has_values) {
      auto* const pairs = reinterpret_cast<Pair*>(scratch);
      for_each_slice(size(), [&](Index i) { new (pairs + i) Pair{keys[i], values[i]}; });
      const Pair* sorted =
          sort_on_host(pairs, pairs + size(), size(),
                       [this](const Pair& a, const Pair& b) { return less(a.key, b.key); });
      for_each_slice(size(), [&](Index i) {
        keys[i] = sorted[i].key;
        values[i] = sorted[i].value;
      });
    } else {
      const Key* sorted = sort_on_host(keys.data(), reinterpret_cast<Key*>(scratch), size(),
                                       [this](const Key& a, const Key& b) { return less(a, b); });
      if (sorted != keys.data()) for_each_slice(size(), [&](Index i) { keys[i] = sorted[i]; });
    }
  }

#ifdef __CUDACC__
  cudaError_t run_on_gpu(std::byte* scratch, std::size_t& bytes, cudaStream_t stream) const {
    Key* const key_data = scratch != nullptr ? keys.data() : nullptr;
    Value* const value_data = scratch != nullptr ? values.data() : nullptr;
    const Binary<bool, Key, Order> order{less};
    if constexpr (std::is_same_v<Order, Less> && has_radix<Key> && sizeof(Value) <= 16) {
      return sort_by_radix(key_data, value_data, scratch, bytes, stream);
    } else if constexpr (has_values) {
      return cub::DeviceMergeSort::StableSortPairs(scratch, bytes, key_data, value_data, size(),
                                                   order, stream);
    } else {
      return cub::DeviceMergeSort::StableSortKeys(scratch, bytes, key_data, size(), order, stream);
    }
  }

  /// The scratch holds spare keys, spare values and then CUB's own.
  cudaError_t sort_by_radix(Key* key_data, Value* value_data, std::byte* scratch,
                            std::size_t& bytes, cudaStream_t stream) const {
    const std::size_t room = (size() + 255) / 256 * 256;
    const std::size_t spare = room * (sizeof(Key) + (has_values ? sizeof(Value) : 0));
    const auto at = [=](std::size_t offset) {
      return scratch != nullptr ? scratch + offset : nullptr;
    };
    cub::DoubleBuffer<Key> key_pair(key_data, reinterpret_cast<Key*>(at(0)));
    cub::DoubleBuffer<Value> value_pair(value_data,
                                        reinterpret_cast<Value*>(at(room * sizeof(Key))));
    std::size_t own = scratch != nullptr ? bytes - spare : 0;
    cudaError_t error = cudaSuccess;
    if constexpr (has_values) {
      error = cub::DeviceRadixSort::SortPairs(at(spare), own, key_pair, value_pair, size(), 0,
                                              8 * sizeof(Key), stream);
    } else {
      error = cub::DeviceRadixSort::SortKeys(at(spare), own, key_pair, size(), 0, 8 * sizeof(Key),
                                             stream);
    }
    bytes = spare + own;
    const auto copy_back = [&](auto* data, const auto* sorted) {
      if (error != cudaSuccess || scratch == nullptr || sorted == data) return;
      error = cudaMemcpyAsync(data, sorted, size() * sizeof *data, cudaMemcpyDefault, stream);
    };
    copy_back(key_data, key_pair.Current());
    copy_back(value_data, value_pair.Current());
    return error;
  }
#endif

  View<Key> keys;
  View<Value> values;
  Order less;
};

}  // namespace runnel::detail
