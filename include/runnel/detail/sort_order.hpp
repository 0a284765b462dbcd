// The two orders that Runnel knows, and can therefore extend to NaNs and sort by radix.
#pragma once

#include <cstdint>
#include <cstring>
#include <functional>
#include <type_traits>
#include <utility>

#include "runnel/config.hpp"
#include "runnel/detail/not_a_number.hpp"

#ifdef __NVCC__
#include <cuda/std/functional>
#endif

namespace runnel::detail {

template <class T, class... Types>
constexpr bool is_one_of = (std::is_same_v<T, Types> || ...);

/// The unsigned integer that is as wide as a float or a double.
template <class T>
using FloatBits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;

template <class T>
RUNNEL_FN bool is_nan_key(const T& key) {
  if constexpr (is_one_of<T, float, double>) {
    // The caller may compile with -ffast-math, which removes a test that uses arithmetic.
    constexpr auto infinity =
        static_cast<FloatBits<T>>(sizeof(T) == 4 ? 0x7F80'0000 : 0x7FF0'0000'0000'0000);
    FloatBits<T> bits = 0;
    memcpy(&bits, &key, sizeof bits);
    return bits << 1 > infinity << 1;
  } else {
    return is_nan(key);
  }
}

/// Orders keys by `<`, or by its reverse.
template <bool Descends>
struct PlainOrder {
  template <class T>
  RUNNEL_FN bool operator()(const T& a, const T& b) const {
    return Descends ? b < a : a < b;
  }
};

/// The same, but in both directions NaNs come last, and equal each other.
template <bool Descends>
struct NaturalOrder {
  static constexpr bool descends = Descends;

  template <class T>
  RUNNEL_FN bool operator()(const T& a, const T& b) const {
    if (is_nan_key(a) || is_nan_key(b)) return !is_nan_key(a);
    return PlainOrder<Descends>{}(a, b);
  }
};

/// The default order of a sort.
using Less = NaturalOrder<false>;
using Greater = NaturalOrder<true>;

template <class Order, class Key>
constexpr bool is_standard_less =
#ifdef __NVCC__
    is_one_of<Order, ::cuda::std::less<Key>, ::cuda::std::less<void>> ||
#endif
    is_one_of<Order, std::less<Key>, std::less<>, std::ranges::less>;

template <class Order, class Key>
constexpr bool is_standard_greater =
#ifdef __NVCC__
    is_one_of<Order, ::cuda::std::greater<Key>, ::cuda::std::greater<void>> ||
#endif
    is_one_of<Order, std::greater<Key>, std::greater<>, std::ranges::greater>;

/// The order that a sort uses when it is given `order`. The standard orders of numbers are
/// replaced, since they leave NaNs unordered and have no device code.
template <class Key, class Order>
auto order_for([[maybe_unused]] const Order& order) {
  constexpr bool is_number = std::is_arithmetic_v<Key> || has_nans<Key>;
  if constexpr (is_number && is_standard_less<Order, Key>) {
    return Less{};
  } else if constexpr (is_number && is_standard_greater<Order, Key>) {
    return Greater{};
  } else {
    return order;
  }
}

template <class Key, class Order>
using OrderFor = decltype(order_for<Key>(std::declval<const Order&>()));

}  // namespace runnel::detail
