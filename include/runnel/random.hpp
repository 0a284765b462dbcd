// Random numbers from a counter. This needs Random123's headers, so runnel.hpp leaves it out.
#pragma once

#include <cmath>
#include <cstdint>

#include "runnel/config.hpp"

#ifndef R123_CUDA_DEVICE
#define R123_CUDA_DEVICE RUNNEL_FN
#endif
#if defined(__HIP__) && !defined(R123_USE_SSE)
#define R123_USE_SSE 0  // That part has no device code, and clang will not mix it with the rest.
#endif
#include <Random123/philox.h>

namespace runnel {

/// Philox4x32-10. Make one inside a body: it needs no state in memory, and its bits depend only on
/// the three arguments, not on the device or the thread. It repeats after 2^33 draws.
class Random {
 public:
  /// `stream` is usually the loop's index, and `step` the number of the loop.
  RUNNEL_FN Random(std::uint64_t seed, Index stream, std::uint32_t step = 0)
      : key_{{low(seed), low(seed >> 32)}}, counter_{{0, step, low(stream), low(stream >> 32)}} {}

  /// One draw.
  RUNNEL_FN std::uint64_t bits() {
    has_spare_ = !has_spare_;
    if (!has_spare_) return spare_;
    const philox4x32_ctr_t words = philox4x32_R(10, counter_, key_);
    ++counter_.v[0];
    spare_ = words.v[2] | std::uint64_t{words.v[3]} << 32;
    return words.v[0] | std::uint64_t{words.v[1]} << 32;
  }
  /// In [0, 1), from one draw.
  RUNNEL_FN double uniform() { return static_cast<double>(bits() >> 11) * 0x1p-53; }
  /// With a mean of 0 and a variance of 1, from two draws. Its last bits differ between a CPU and a
  /// GPU, as their logarithms and cosines do.
  RUNNEL_FN double normal() {
    constexpr double turn = 6.283185307179586;
    const double radius = std::sqrt(-2 * std::log(1 - uniform()));
    return radius * std::cos(turn * uniform());
  }

 private:
  RUNNEL_FN static std::uint32_t low(std::uint64_t word) {
    return static_cast<std::uint32_t>(word);
  }

  philox4x32_key_t key_;
  philox4x32_ctr_t counter_;
  std::uint64_t spare_ = 0;
  bool has_spare_ = false;
};

}  // namespace runnel
