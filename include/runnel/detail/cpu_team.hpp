// A team's loops, reductions and scans on the CPU, where each thread takes a stretch of the
// indices. gpu_team.hpp has the same functions for a GPU.
#pragma once

#include "runnel/config.hpp"

#ifndef RUNNEL_ON_GPU

#include <cstddef>
#include <type_traits>
#include <vector>

#include "runnel/detail/box_domain.hpp"
#include "runnel/detail/host_loop.hpp"
#include "runnel/detail/team_seat.hpp"
#include "runnel/reducers.hpp"

#pragma GCC visibility push(hidden)

namespace runnel::detail {

struct TeamShare {
  Index first, past;
};

inline TeamShare share_of(const TeamSeat& seat, Index count) {
  if (seat.turns == nullptr || count <= 0) return {0, count};
  return {slice_start(count, seat.size, seat.rank), slice_start(count, seat.size, seat.rank + 1)};
}

inline void team_barrier(const TeamSeat& seat) {
  if (seat.turns != nullptr) pass_turn(*seat.turns, seat.rank);
}

template <class Body>
inline void team_for_each(const TeamSeat& seat, Index count, const Body& body) {
  const auto [first, past] = share_of(seat, count);
  for (Index i = first; i < past; ++i) body(i);
}

/// Plain nested loops, whose bounds the compiler knows if the box is a constant.
template <int Axis, int N, class Body>
inline void nest_loops(const Box<N>& box, Point<N> point, const Body& body) {
  for (point[Axis] = box.begin[Axis]; point[Axis] < box.end[Axis]; ++point[Axis]) {
    if constexpr (Axis + 1 == N) {
      body(point);
    } else {
      nest_loops<Axis + 1>(box, point, body);
    }
  }
}

template <int N, class Body>
inline void team_for_each(const TeamSeat& seat, const Box<N>& box, const Body& body) {
  if (seat.turns == nullptr && box.volume() > 0) return nest_loops<0>(box, box.begin, body);
  const auto [first, past] = share_of(seat, box.volume());
  walk_box(box, first, past, body);
}

/// The range must not be empty. A compiler may not reorder a floating-point sum, so numbers go to
/// several totals side by side, which it can keep in vectors.
template <class T, class Combine, class Value>
inline T fold_range(Index first, Index past, const Combine& combine, const Value& value_at) {
  T total = value_at(first++);
  if constexpr (std::is_arithmetic_v<T> && std::is_base_of_v<Commutative, Combine>) {
    constexpr Index width = 8;
    if (past - first >= 2 * width) {
      T totals[width];
      for (Index lane = 0; lane < width; ++lane) totals[lane] = value_at(first + lane);
      for (first += width; past - first >= width; first += width) {
        for (Index lane = 0; lane < width; ++lane) {
          totals[lane] = combine(totals[lane], value_at(first + lane));
        }
      }
      for (const T part : totals) total = combine(total, part);
    }
  }
  for (; first < past; ++first) total = combine(total, value_at(first));
  return total;
}

/// Folds the threads' parts into `total`, and those of lower ranks into `before`. A thread with no
/// part gives null.
template <class T, class Combine>
void fold_parts(const TeamSeat& seat, const T* own, const Combine& combine, T& before, T& total) {
  const void* const* parts = show_to_team(*seat.turns, seat.rank, own, sizeof(T));
  for (int rank = 0; rank < seat.size; ++rank) {
    if (rank == seat.rank) before = total;
    if (parts[rank] != nullptr) total = combine(total, *static_cast<const T*>(parts[rank]));
  }
  team_barrier(seat);
}

template <class T, class Combine, class Value>
inline T team_reduce(const TeamSeat& seat, Index count, T total, const Combine& combine,
                     const Value& value_at) {
  const auto [first, past] = share_of(seat, count);
  const T own = first < past ? fold_range<T>(first, past, combine, value_at) : total;
  if (seat.turns == nullptr) return first < past ? T(combine(total, own)) : total;
  T before = total;
  fold_parts(seat, first < past ? &own : nullptr, combine, before, total);
  return total;
}

template <class T, class Combine, class Value, class Take>
inline T team_scan(const TeamSeat& seat, Index count, T total, const Combine& combine,
                   const Value& value_at, const Take& take) {
  if (seat.turns == nullptr) {
    for (Index i = 0; i < count; ++i) {
      const T before = total;
      total = combine(total, value_at(i));
      take(i, before);
    }
    return total;
  }
  const auto [first, past] = share_of(seat, count);
  std::vector<T> folds;  // Of this thread's values, up to each.
  for (Index i = first; i < past; ++i) {
    folds.push_back(i == first ? value_at(i) : T(combine(T(folds.back()), value_at(i))));
  }
  const T own = first < past ? T(folds.back()) : total;
  T earlier = total;
  fold_parts(seat, first < past ? &own : nullptr, combine, earlier, total);
  for (Index i = first; i < past; ++i) {
    const T before = i == first ? earlier : T(combine(earlier, T(folds[i - first - 1])));
    take(i, before);
  }
  team_barrier(seat);
  return total;
}

}  // namespace runnel::detail

#pragma GCC visibility pop

#endif
