// Division by a number that is fixed for a whole loop, as a multiplication and a shift.
#pragma once

#include <cstdint>

#include "runnel/config.hpp"

namespace runnel::detail {

/// With `shift` the least for which d <= 2^shift, and m = ceil(2^(b + shift) / d), the quotient of
/// any n < 2^b is n m / 2^(b + shift), rounded down. m has b + 1 bits; here b is 31 and 63.
struct Divisor {
  /// The dividend's highest bit must be clear.
  [[nodiscard]] RUNNEL_FN std::uint32_t quotient(std::uint32_t dividend) const {
#ifdef RUNNEL_ON_GPU
    return __umulhi(2 * dividend, narrow) >> shift;
#else
    return static_cast<std::uint32_t>(2 * std::uint64_t{dividend} * narrow >> 32) >> shift;
#endif
  }
  [[nodiscard]] RUNNEL_FN std::uint64_t quotient(std::uint64_t dividend) const {
#ifdef RUNNEL_ON_GPU
    return __umul64hi(2 * dividend, wide) >> shift;
#else
    return static_cast<std::uint64_t>(2 * __uint128_t{dividend} * wide >> 64) >> shift;
#endif
  }

  /// Divides `number`, and returns the remainder.
  template <class Unsigned>
  RUNNEL_FN Unsigned divide(Unsigned& number) const {
    const Unsigned before = number;
    number = quotient(before);
    return before - number * static_cast<Unsigned>(value);
  }

  std::uint64_t value, wide;
  std::uint32_t narrow, shift;
};

/// The divisors and dividends below this may be divided as 32-bit numbers.
constexpr Index narrow_division_limit = Index{1} << 31;

/// The value must be positive.
RUNNEL_API Divisor make_divisor(Index value);

}  // namespace runnel::detail
