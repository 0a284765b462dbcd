// Atomic updates for loop bodies, on integers and floating-point numbers of 4 or 8 bytes. Each
// returns the old value, and orders no other access to memory.
#pragma once

#include <cstring>
#include <type_traits>

#include "runnel/config.hpp"
#include "runnel/min_max.hpp"

namespace runnel {

namespace detail {

template <class T>
using AtomicBits = std::conditional_t<sizeof(T) == 4, unsigned, unsigned long long>;

template <class To, class From>
RUNNEL_FN To reinterpret_bits(From value) {
  static_assert(std::is_arithmetic_v<From> && (sizeof(From) == 4 || sizeof(From) == 8),
                "atomics take integers and floating-point numbers of 4 or 8 bytes");
  To bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

}  // namespace detail

/// Stores `desired` if the target has the same bits as `expected`.
template <class T>
RUNNEL_FN T atomic_compare_exchange(T& target, std::type_identity_t<T> expected,
                                    std::type_identity_t<T> desired) {
#ifdef __CUDA_ARCH__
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

template <class T, class Update>
RUNNEL_FN T atomic_update(T& target, Update update) {
  using Bits = AtomicBits<T>;
  T seen;
#ifdef __CUDA_ARCH__
  seen = *static_cast<volatile T*>(&target);
#else
  __atomic_load(&target, &seen, __ATOMIC_RELAXED);
#endif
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
#ifdef __CUDA_ARCH__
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

/// With these two, a NaN on either side leaves a NaN.
template <class T>
RUNNEL_FN T atomic_min(T& target, std::type_identity_t<T> value) {
  return detail::atomic_update(target, [value](T old) { return runnel::min(old, value); });
}

template <class T>
RUNNEL_FN T atomic_max(T& target, std::type_identity_t<T> value) {
  return detail::atomic_update(target, [value](T old) { return runnel::max(old, value); });
}

template <class T>
RUNNEL_FN T atomic_exchange(T& target, std::type_identity_t<T> value) {
  return detail::atomic_update(target, [value](T /*old*/) { return value; });
}

}  // namespace runnel
