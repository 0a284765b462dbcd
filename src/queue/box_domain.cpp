// What a loop over a box works out once, when it is submitted.
#include "runnel/detail/box_domain.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>

#include "core/errors.hpp"

namespace runnel::detail {

Divisor make_divisor(Index value) {
  const auto divisor = static_cast<std::uint64_t>(value);
  const auto shift = static_cast<std::uint32_t>(std::bit_width(divisor - 1));
  const auto wide =
      static_cast<std::uint64_t>(((__uint128_t{1} << (63 + shift)) - 1) / divisor + 1);
  return {divisor, wide, static_cast<std::uint32_t>(((wide - 1) >> 32) + 1), shift};
}

Index box_volume(const Index* begin, const Index* end, int dimensions) {
  for (int axis = 0; axis < dimensions; ++axis) {
    if (end[axis] <= begin[axis]) return 0;
  }
  Index volume = 1;
  for (int axis = 0; axis < dimensions; ++axis) {
    Index extent = 0;
    if (__builtin_sub_overflow(end[axis], begin[axis], &extent) ||
        __builtin_mul_overflow(volume, extent, &volume)) {
      throw_error(
          ErrorCode::invalid_argument,
          "a loop's box must have fewer than 2^63 points, and this one goes from ({}) to ({})",
          fmt::join(begin, begin + dimensions, ", "), fmt::join(end, end + dimensions, ", "));
    }
  }
  return volume;
}

// A tile is a warp wide and fills a default block, unless that would add more than a sixteenth to
// the threads along an axis. Without tiles, the threads take the points in their order.
Tiling choose_tiling(const Index* extents, int dimensions, Index volume) {
  constexpr Index most_padded_volume = Index{1} << 62;  // Its slots can still be counted.
  constexpr Index fewest_threads = Index{1} << 20;      // They fill a large GPU a few times.
  constexpr Index longest_run = 8;
  const auto fits = [](Index extent, std::uint32_t bits) {
    return (-extent & ((Index{1} << bits) - 1)) <= extent / 16;
  };
  Tiling tiling;
  if (volume > most_padded_volume) return tiling;
  const bool has_tiles = fits(extents[dimensions - 1], 5);
  // With less than a block across the other axes, runs would pull a warp's points apart.
  if (has_tiles || volume / extents[0] >= 256) {
    const Index most = std::clamp<Index>(volume / fewest_threads, 1, longest_run);
    const Index runs = (extents[0] - 1) / most + 1;
    tiling.run = static_cast<std::uint32_t>((extents[0] - 1) / runs + 1);
  }
  if (!has_tiles) return tiling;
  const Index height = (extents[dimensions - 2] - 1) / (dimensions == 2 ? tiling.run : 1) + 1;
  tiling.width_bits = 5;
  tiling.height_bits = 3;
  while (!fits(height, tiling.height_bits)) --tiling.height_bits;
  return tiling;
}

}  // namespace runnel::detail
