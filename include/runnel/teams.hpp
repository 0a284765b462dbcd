// Loops whose threads work in teams, with shared memory and barriers.
#pragma once

#include <cstddef>

#include "runnel/detail/sources.hpp"
#include "runnel/detail/team_payload.hpp"
#include "runnel/queue.hpp"
#include "runnel/team.hpp"

namespace runnel {

/// What to give Queue::parallel_for or Queue::reduce for a body that takes a `const Team&`.
struct Teams {
  Index count = 0;
  /// The threads of each team on a GPU: a multiple of 32 up to 1024, or 0 to let Runnel choose. It
  /// is lowered if the kernel cannot have so many, and ignored on other devices; see Team::size().
  int size = 0;
  /// For each team. More than the device has throws `invalid_argument`.
  std::size_t shared_bytes = 0;
};

/// @cond
namespace detail {
inline Iteration<TeamDomain> iterate(const Teams& teams) {
  return {{teams.shared_bytes}, teams.count, nullptr, &teams};
}
}  // namespace detail

template <class Body, class Compiler>
Event Queue::parallel_for(const Teams& teams, const Body& body,
                          const LaunchOptions& options) const {
  return loop<Compiler>(detail::iterate(teams), body, options);
}

// Each team leaves its value in an array, which an ordinary reduction then folds.
template <class Compiler, class T, class Combine, class Body>
Event Queue::fold(const Array<T>& result, const Teams& teams, const T& start,
                  const Combine& combine, const Body& body, const LaunchOptions& options) const {
  static_assert(detail::BodyFor<Body, const Team&>,
                "reduce: the body must be const and take a const Team&");
  detail::check_start_value(start, combine);
  detail::check_one_element(detail::raw(result), "reduce_into");
  const Array<T> values(runnel::max<Index>(teams.count, 0), "the teams' values");
  loop<Compiler>(detail::iterate(teams), detail::KeepTeamValue<T, Body>{values.overwrite(), body},
                 options);
  return fold<Compiler>(result, teams.count, start, combine, detail::ElementOf<T>{values.read()},
                        options);
}
/// @endcond

}  // namespace runnel
