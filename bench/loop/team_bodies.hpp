// The bodies of the team cases, for the GPU and for the host.
#pragma once

#include <runnel/teams.hpp>

#include "loop/rounds.hpp"

namespace bench::teams {

namespace rn = runnel;
using rn::Index;

constexpr int sums_side = 4096, transpose_side = 8192, tile = 32;

struct SumRow {
  RUNNEL_FN void operator()(const rn::Team& team) const {
    const double sum =
        team.reduce(in.extent(1), 0.0, rn::Sum{}, [&](Index j) { return in(team.index(), j); });
    team.once([&] { sums[team.index()] = sum; });
  }
  rn::View<double> sums;
  rn::View<const double, 2> in;
};

struct TransposeTile {
  static constexpr int across = transpose_side / tile, pitch = tile + 1;
  static constexpr rn::Teams teams{.count = Index{across} * across,
                                   .shared_bytes = sizeof(double) * tile * pitch};

  RUNNEL_FN void operator()(const rn::Team& team) const {
    double* const held = team.shared<double>(Index{tile} * pitch);
    const Index top = team.index() / across * tile, left = team.index() % across * tile;
    const rn::Box<2> square({0, 0}, {tile, tile});
    team.for_each(square, [&](Index i, Index j) { held[i * pitch + j] = in(top + i, left + j); });
    team.barrier();
    team.for_each(square, [&](Index j, Index i) { out(left + j, top + i) = held[i * pitch + j]; });
  }
  rn::View<double, 2> out;
  rn::View<const double, 2> in;
};

inline bool are_row_sums(const double* sums) {
  for (Index i = 0; i < sums_side; ++i) {
    double expected = 0;
    for (Index j = 0; j < sums_side; ++j) expected += scrambled(i * sums_side + j);
    if (sums[i] != expected) return false;
  }
  return true;
}

inline bool is_transposed(const double* out) {
  constexpr Index side = transpose_side;
  for (Index at = 0; at < side * side; ++at) {
    if (out[at] != scrambled(at % side * side + at / side)) return false;
  }
  return true;
}

inline rn::Array<double, 2> scrambled_square(Index side) {
  rn::Array<double, 2> square({side, side});
  const auto open = square.host_write();
  for (Index at = 0; at < side * side; ++at) open.data()[at] = scrambled(at);
  return square;
}

}  // namespace bench::teams
