// The work of the plain cases, which both sides share: a dozen loops that do not commute.
#pragma once

#include <array>
#include <cstdint>
#include <runnel/config.hpp>
#include <vector>

namespace bench::plain {

using Word = std::uint32_t;

constexpr int points = 4096, loops = 12, many_arrays = 12;

/// Loop `which` gives a point of array `which % 3` this value. It takes the same point of the next
/// array, and the following point of the one after that.
RUNNEL_FN inline Word update(int which, Word own, Word next, Word last, int point, Word step) {
  return own * (2 * which + 3) + (next ^ (last >> (which % 5))) + point + step;
}
RUNNEL_FN inline int following(int point) { return (point + 1) % points; }

/// On a GPU, lets so much time pass.
RUNNEL_FN inline void take_time([[maybe_unused]] std::uint64_t nanoseconds) {
#if defined(__HIP__) && defined(RUNNEL_ON_GPU)
  constexpr std::uint64_t tick = 10;  // Of the GPU's steady clock.
  for (const auto start = wall_clock64(); (wall_clock64() - start) * tick < nanoseconds;) {
  }
#elif defined(RUNNEL_ON_GPU)
  std::uint64_t start = 0, now = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
  do {
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  } while (now - start < nanoseconds);
#endif
}

/// What one round does.
struct Program {
  std::vector<std::array<int, loops>> steps;  ///< The order of the loops in each.
  bool reads = false;                         ///< The host reads a value after each step.
  bool has_foreign_kernel = false;            ///< The first loop of each is not Runnel's.
};

/// What it leaves, having begun with zeros.
struct Outcome {
  std::array<std::vector<Word>, 3> arrays;
  Word sum_of_reads = 0;

  bool operator==(const Outcome&) const = default;
};

}  // namespace bench::plain
