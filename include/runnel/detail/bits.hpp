// Bit counting and searching that work on the host and on GPUs.
#pragma once

#include <cstdint>

#include "runnel/config.hpp"

namespace runnel::detail {

using Word = std::uint64_t;

RUNNEL_FN inline unsigned count_bits(Word word) {
#ifdef RUNNEL_ON_GPU
  return __popcll(word);
#else
  return __builtin_popcountll(word);
#endif
}

/// The word must not be zero.
RUNNEL_FN inline unsigned lowest_bit(Word word) {
#ifdef RUNNEL_ON_GPU
  return __ffsll(static_cast<long long>(word)) - 1;
#else
  return __builtin_ctzll(word);
#endif
}

RUNNEL_FN inline Word bits_below(unsigned bit) { return (Word{1} << bit) - 1; }

/// The place of the set bit that has `before` others below it.
RUNNEL_FN inline unsigned nth_bit(Word word, unsigned before) {
  unsigned place = 0;
  for (unsigned half = 32; half > 0; half /= 2) {
    const unsigned low = count_bits((word >> place) & bits_below(half));
    const bool above = before >= low;
    before -= above ? low : 0;
    place += above ? half : 0;
  }
  return place;
}

/// The first number in [begin, end) for which `precedes` is false, or `end`.
template <class Number, class Precedes>
RUNNEL_FN Number bisect(Number begin, Number end, const Precedes& precedes) {
  while (begin < end) {
    const Number middle = begin + (end - begin) / 2;
    if (precedes(middle)) {
      begin = middle + 1;
    } else {
      end = middle;
    }
  }
  return begin;
}

/// As bisect(), and quicker when the answer is near `begin`.
template <class Number, class Precedes>
RUNNEL_FN Number gallop(Number begin, Number end, const Precedes& precedes) {
  for (Number step = 1; step <= end - begin; step *= 2) {
    if (!precedes(begin + step - 1)) return bisect(begin, begin + step - 1, precedes);
    begin += step;
  }
  return bisect(begin, end, precedes);
}

}  // namespace runnel::detail
