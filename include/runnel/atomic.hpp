// Atomic updates for loop bodies, on integers and floating-point numbers of 4 or 8 bytes. Each
// returns the old value, and orders no other access to memory.
#pragma once

#include <concepts>
#include <cstring>
#include <type_traits>

#include "runnel/config.hpp"
#include "runnel/min_max.hpp"

namespace runnel {

namespace detail {

template <class T>
using AtomicBits = std::conditional_t<sizeof(T) == 4, unsigned, unsigned long long>;

template <class T>
RUNNEL_FN constexpr void check_atomic() {
  static_assert(std::is_arithmetic_v<T> && (sizeof(T) == 4 || sizeof(T) == 8),
                "atomics take integers and floating-point numbers of 4 or 8 bytes");
}

template <class To, class From>
RUNNEL_FN To reinterpret_bits(From value) {
  check_atomic<From>();
  To bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

}  // namespace detail

/// Stores `desired` if the target has the same bits as `expected`.
template <class T>
RUNNEL_FN T atomic_compare_exchange(T& target, std::type_identity_t<T> expected,
                                    std::type_identity_t<T> desired) {
#ifdef RUNNEL_ON_GPU
  using Bits = detail::AtomicBits<T>;
  return detail::reinterpret_bits<T>(atomicCAS(reinterpret_cast<Bits*>(&target),
                                               detail::reinterpret_bits<Bits>(expected),
                                               detail::reinterpret_bits<Bits>(desired)));
#else
  __atomic_compare_exchange(&target, &expected, &desired, false, __ATOMIC_RELAXED,
                            __ATOMIC_RELAXED);
  return expected;
#endif
}

namespace detail {

template <class T>
RUNNEL_FN T atomic_load(T& target) {
#ifdef RUNNEL_ON_GPU
  return *static_cast<volatile T*>(&target);
#else
  T seen;
  __atomic_load(&target, &seen, __ATOMIC_RELAXED);
  return seen;
#endif
}

template <class T, class Update>
RUNNEL_FN T atomic_update(T& target, Update update) {
  using Bits = AtomicBits<T>;
  T seen = atomic_load(target);
  while (true) {
    const T wanted = update(seen);
    const Bits before = reinterpret_bits<Bits>(seen);
    if (reinterpret_bits<Bits>(wanted) == before) return seen;
    seen = atomic_compare_exchange(target, seen, wanted);
    if (reinterpret_bits<Bits>(seen) == before) return seen;
  }
}

}  // namespace detail

template <class T>
RUNNEL_FN T atomic_add(T& target, std::type_identity_t<T> value) {
#ifdef RUNNEL_ON_GPU
  using Native = std::conditional_t<std::is_integral_v<T>, detail::AtomicBits<T>, T>;
  return detail::reinterpret_bits<T>(
      atomicAdd(reinterpret_cast<Native*>(&target), detail::reinterpret_bits<Native>(value)));
#else
  if constexpr (std::is_integral_v<T>) {
    return __atomic_fetch_add(&target, value, __ATOMIC_RELAXED);
  } else {
    return detail::atomic_update(target, [value](T old) { return old + value; });
  }
#endif
}

template <class T>
RUNNEL_FN T atomic_exchange(T& target, std::type_identity_t<T> value) {
#ifdef RUNNEL_ON_GPU
  using Bits = detail::AtomicBits<T>;
  return detail::reinterpret_bits<T>(
      atomicExch(reinterpret_cast<Bits*>(&target), detail::reinterpret_bits<Bits>(value)));
#else
  detail::check_atomic<T>();
  T old;
  __atomic_exchange(&target, &value, &old, __ATOMIC_RELAXED);
  return old;
#endif
}

namespace detail {

enum class Extreme { least, greatest };

template <Extreme Wanted, class T>
RUNNEL_FN T extreme_of(T old, T value) {
  return Wanted == Extreme::least ? runnel::min(old, value) : runnel::max(old, value);
}

/// Compares the target's bits with the value's as integers of that type, as a GPU can in one step.
template <Extreme Wanted, class Integer, class T>
RUNNEL_FN T atomic_extreme_as(T& target, T value) {
  const auto bits = reinterpret_bits<Integer>(value);
#ifdef RUNNEL_ON_GPU
  auto* const place = reinterpret_cast<Integer*>(&target);
  return reinterpret_bits<T>(Wanted == Extreme::least ? atomicMin(place, bits)
                                                      : atomicMax(place, bits));
#else
  return atomic_update(target, [bits](T old) {
    return reinterpret_bits<T>(extreme_of<Wanted>(reinterpret_bits<Integer>(old), bits));
  });
#endif
}

/// A GPU has no such instruction for floating-point numbers. But a positive one compares with any
/// other as their bits do when read as signed integers, and a negative one in the reverse order of
/// their unsigned bits. A NaN of the right sign is then the most extreme value of all.
template <Extreme Wanted, class T>
RUNNEL_FN T atomic_extreme_by_bits(T& target, T value) {
  using Bits = AtomicBits<T>;
  constexpr Extreme opposite = Wanted == Extreme::least ? Extreme::greatest : Extreme::least;
  constexpr Bits nan_bits = Wanted == Extreme::least ? ~Bits{0} : ~Bits{0} >> 1;
  const T nan = reinterpret_bits<T>(nan_bits);
  const T seen = atomic_load(target);
  if (is_nan(seen) || (Wanted == Extreme::least ? seen <= value : value <= seen)) return seen;
  if (is_nan(value)) return atomic_exchange(target, nan);
  if (value == 0) {  // The two zeros are equal, and their bits are not.
    return atomic_update(target, [value](T old) { return extreme_of<Wanted>(old, value); });
  }
  const T old = value > 0 ? atomic_extreme_as<Wanted, std::make_signed_t<Bits>>(target, value)
                          : atomic_extreme_as<opposite, Bits>(target, value);
  // Another kind of update may just have stored a NaN of the other sign, which that replaced.
  if (is_nan(old) && reinterpret_bits<Bits>(old) != nan_bits) atomic_exchange(target, nan);
  return old;
}

template <Extreme Wanted, class T>
RUNNEL_FN T atomic_extreme(T& target, T value) {
#ifdef RUNNEL_ON_GPU
  using Bits = AtomicBits<T>;
  if constexpr (std::is_floating_point_v<T>) {
    return atomic_extreme_by_bits<Wanted>(target, value);
  } else {
    using Native = std::conditional_t<std::is_signed_v<T>, std::make_signed_t<Bits>, Bits>;
    return atomic_extreme_as<Wanted, Native>(target, value);
  }
#else
  return atomic_update(target, [value](T old) { return extreme_of<Wanted>(old, value); });
#endif
}

}  // namespace detail

/// With these two, a NaN on either side leaves a NaN.
template <class T>
RUNNEL_FN T atomic_min(T& target, std::type_identity_t<T> value) {
  return detail::atomic_extreme<detail::Extreme::least>(target, value);
}

template <class T>
RUNNEL_FN T atomic_max(T& target, std::type_identity_t<T> value) {
  return detail::atomic_extreme<detail::Extreme::greatest>(target, value);
}

/// These three are for integers.
template <std::integral T>
RUNNEL_FN T atomic_and(T& target, std::type_identity_t<T> bits) {
  detail::check_atomic<T>();
#ifdef RUNNEL_ON_GPU
  using Bits = detail::AtomicBits<T>;
  return static_cast<T>(atomicAnd(reinterpret_cast<Bits*>(&target), static_cast<Bits>(bits)));
#else
  return __atomic_fetch_and(&target, bits, __ATOMIC_RELAXED);
#endif
}

template <std::integral T>
RUNNEL_FN T atomic_or(T& target, std::type_identity_t<T> bits) {
  detail::check_atomic<T>();
#ifdef RUNNEL_ON_GPU
  using Bits = detail::AtomicBits<T>;
  return static_cast<T>(atomicOr(reinterpret_cast<Bits*>(&target), static_cast<Bits>(bits)));
#else
  return __atomic_fetch_or(&target, bits, __ATOMIC_RELAXED);
#endif
}

template <std::integral T>
RUNNEL_FN T atomic_xor(T& target, std::type_identity_t<T> bits) {
  detail::check_atomic<T>();
#ifdef RUNNEL_ON_GPU
  using Bits = detail::AtomicBits<T>;
  return static_cast<T>(atomicXor(reinterpret_cast<Bits*>(&target), static_cast<Bits>(bits)));
#else
  return __atomic_fetch_xor(&target, bits, __ATOMIC_RELAXED);
#endif
}

}  // namespace runnel
