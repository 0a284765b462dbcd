#pragma once

#include <algorithm>
#include <atomic>
#include <new>
#include <type_traits>

#include "runnel/detail/host_sort.hpp"
#include "runnel/detail/sort_order.hpp"

#ifdef RUNNEL_GPU_COMPILER
#include "runnel/detail/gpu_merge_sort.hpp"
#include "runnel/detail/gpu_radix_sort.hpp"
#endif

#pragma GCC visibility push(hidden)

namespace runnel::detail {

/// Of keys alone if Value is Nothing.
template <class Key, class Value, class Order, class Compiler>
struct Sort {
  static_assert(BodyFor<Order, const Key&, const Key&>,
                "sort: the order must be const and take two keys");
  static constexpr Operation operation = Operation::sort;
  static constexpr bool has_host_code = !is_device_only<Order>;
  static constexpr bool is_marked = check_lambdas<Order>();
  static constexpr bool has_values = !std::is_same_v<Value, Nothing>;

  using Row = SortRow<Key, Value>;

  [[nodiscard]] Index size() const { return keys.size(); }
  [[nodiscard]] std::size_t host_scratch() const {
    return size() * (has_values ? 2 * sizeof(Row) : sizeof(Key));
  }

  void run_on_host(std::byte* scratch) const {
    if constexpr (is_one_of<Order, Less, Greater> && has_nans<Key>) {
      // Looking for NaNs once costs less than looking in each comparison.
      if (!has_nan_key()) return sort_on_host_by(PlainOrder<Order::descends>{}, scratch);
    }
    sort_on_host_by(less, scratch);
  }

  [[nodiscard]] bool has_nan_key() const {
    std::atomic<bool> found = false;
    host_loop(size(), [&](Index first, Index past) {
      if (std::any_of(keys.data() + first, keys.data() + past,
                      [](Key key) { return is_nan_key(key); })) {
        found = true;
      }
    });
    return found;
  }

  template <class Compare>
  void sort_on_host_by(const Compare& order, std::byte* scratch) const {
    if constexpr (has_values) {
      auto* const rows = reinterpret_cast<Row*>(scratch);
      for_each_slice(size(), [&](Index i) { new (rows + i) Row{keys[i], values[i]}; });
      sort_on_host(rows, rows + size(), size(), ByKey<Compare>{order});
      for_each_slice(size(), [&](Index i) {
        keys[i] = rows[i].key;
        values[i] = rows[i].value;
      });
    } else {
      sort_on_host(keys.data(), reinterpret_cast<Key*>(scratch), size(), order);
    }
  }

#ifdef RUNNEL_GPU_COMPILER
  GpuError run_on_gpu(std::byte* scratch, std::size_t& bytes, NativeStream stream) const {
    ScratchLayout layout(scratch);
    const GpuError error =
        sort_on_gpu(scratch != nullptr ? keys.data() : nullptr,
                    scratch != nullptr ? values.data() : nullptr, layout, stream);
    bytes = layout.bytes();
    return error;
  }

  GpuError sort_on_gpu(Key* key_data, Value* value_data, ScratchLayout& layout,
                       NativeStream stream) const {
    if constexpr (!(is_one_of<Order, Less, Greater> && has_radix<Key> && sizeof(Value) <= 16)) {
      const Binary<bool, Key, Order> order{less};
      return merge_sort_on_gpu(key_data, value_data, size(), order, layout, stream);
    } else if constexpr (has_nans<Key>) {
      if constexpr (most_cub_items < INT64_MAX) {  // The NaNs could not be selected.
        if (size() > most_cub_items) {
          return merge_sort_on_gpu(key_data, value_data, size(), less, layout, stream);
        }
      }
      return sort_floats_by_bits<Order::descends>(key_data, value_data, size(), layout, stream);
    } else {
      return sort_by_bits<Order::descends>(key_data, value_data, size(), layout, stream);
    }
  }
#endif

  View<Key> keys;
  View<Value> values;
  Order less;
};

}  // namespace runnel::detail

#pragma GCC visibility pop
