// What the body of a loop over teams gets.
#pragma once

#include <cassert>
#include <cstddef>
#include <type_traits>

#include "runnel/config.hpp"
#include "runnel/detail/body_traits.hpp"
#include "runnel/detail/box_domain.hpp"
#include "runnel/detail/cpu_team.hpp"
#include "runnel/detail/gpu_team.hpp"
#include "runnel/geometry.hpp"

namespace runnel {

/// One thread's handle on its team. Every thread of a team runs the whole body, and all must make
/// the same calls of shared(), barrier(), reduce() and scan() with the same counts.
///
/// Calls with the same count give an index to the same thread. Otherwise a thread sees another's
/// writes only after a barrier.
class Team {
 public:
  /// @cond
  RUNNEL_FN Team(const detail::TeamSeat& seat, Index index, Index count)
      : seat_(seat), index_(index), count_(count) {}
  /// @endcond
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;

  /// Which of the loop's teams this is.
  [[nodiscard]] RUNNEL_FN Index index() const { return index_; }
  [[nodiscard]] RUNNEL_FN Index count() const { return count_; }
  /// Which of the team's threads this is. A team has one on the host, and four on an emulated
  /// device.
  [[nodiscard]] RUNNEL_FN int rank() const { return seat_.rank; }
  [[nodiscard]] RUNNEL_FN int size() const { return seat_.size; }

  /// Takes the next `count` elements of the team's shared memory, with no values set, after any
  /// padding that their alignment needs. Going beyond Teams::shared_bytes fails the loop on the
  /// CPU, and is a fault on a GPU.
  template <class T>
  [[nodiscard]] RUNNEL_FN T* shared(Index count) const {
    static_assert(std::is_trivially_copyable_v<T> && alignof(T) <= detail::shared_alignment,
                  "shared memory holds trivially copyable types with an alignment of up to 16");
    const std::size_t first = (taken_ + alignof(T) - 1) / alignof(T) * alignof(T);
    const auto wanted = static_cast<std::size_t>(count);
    if (first > seat_.shared_bytes || wanted > (seat_.shared_bytes - first) / sizeof(T)) {
#ifdef RUNNEL_ON_GPU
      assert(false && "Team::shared: the team asks for more than Teams::shared_bytes");
#ifdef __HIP__
      __builtin_trap();
#else
      __trap();
#endif
#else
      detail::refuse_shared(count, sizeof(T), first, seat_.shared_bytes);
#endif
    }
    taken_ = first + wanted * sizeof(T);
    return reinterpret_cast<T*>(seat_.shared + first);
  }

  /// Waits for all the team's threads.
  RUNNEL_FN void barrier() const { detail::team_barrier(seat_); }

  /// Calls body() on the thread of rank 0. No barrier follows.
  template <class Body>
  RUNNEL_LOCAL RUNNEL_FN void once(const Body& body) const {
    if (rank() == 0) body();
  }

  /// Shares the calls of body(i) out among the threads. No barrier follows.
  template <class Body>
  RUNNEL_LOCAL RUNNEL_FN void for_each(Index count, const Body& body) const {
    detail::team_for_each(seat_, count, body);
  }
  /// The same for the points of a box, whose coordinates the body may take one by one.
  template <int N, class Body>
  RUNNEL_LOCAL RUNNEL_FN void for_each(const Box<N>& box, const Body& body) const {
    if constexpr (N == 1) {
      for_each(box.volume(), [&](Index rank) { body(box.begin + rank); });
    } else {
      detail::team_for_each(seat_, box, [&](const Point<N>& at) { detail::call_at(body, at); });
    }
  }

  /// Gives every thread the fold of `start` and body(0) to body(count - 1), in that order but with
  /// any bracketing. It ends with a barrier.
  template <class T, class Combine, class Body>
  [[nodiscard]] RUNNEL_LOCAL RUNNEL_FN T reduce(Index count, T start, const Combine& combine,
                                                const Body& body) const {
    static_assert(sizeof(T) <= detail::largest_team_value,
                  "a team's value may take up to 256 bytes");
    return detail::team_reduce(seat_, count, start, combine,
                               [&](Index i) { return detail::widen_to<T>(body(i)); });
  }

  /// As reduce(), and also calls take(i, before) with the fold of `start` and all before body(i).
  /// That call may write what body(i) has read, but not what another index reads.
  template <class T, class Combine, class Body, class Take>
  RUNNEL_LOCAL RUNNEL_FN T scan(Index count, T start, const Combine& combine, const Body& body,
                                const Take& take) const {
    static_assert(sizeof(T) <= detail::largest_team_value,
                  "a team's value may take up to 256 bytes");
    return detail::team_scan(
        seat_, count, start, combine, [&](Index i) { return detail::widen_to<T>(body(i)); }, take);
  }

 private:
  const detail::TeamSeat seat_;
  const Index index_, count_;
  mutable std::size_t taken_ = 0;  // Of the shared memory. Each thread counts for itself.
};

}  // namespace runnel
