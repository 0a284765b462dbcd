// What the cases of large loops share.
#pragma once

#include <cstdint>
#include <runnel/queue.hpp>

#include "harness/case.hpp"

namespace bench {

/// Whole numbers below 65,536, so that every order of summing gives the same result.
RUNNEL_FN inline double scrambled(runnel::Index i) {
  return static_cast<double>((static_cast<std::uint64_t>(i) * 0x9E3779B97F4A7C15) >> 48);
}

/// The milliseconds that each of several submissions takes, with one wait at the end.
template <class Submit, class Wait>
Round repeated(int repeats, Submit submit, Wait wait) {
  return [=] {
    const double time = seconds([&] {
      for (int i = 0; i < repeats; ++i) submit();
      wait();
    });
    return 1e3 * time / repeats;
  };
}

}  // namespace bench
