// Maps from a loop's ranks to its points; see late_domain.hpp.
#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

#include "runnel/config.hpp"
#include "runnel/detail/box_domain.hpp"
#include "runnel/geometry.hpp"
#include "runnel/view.hpp"

namespace runnel::detail {

struct CountDomain {
  RUNNEL_FN Index operator()(Index rank) const { return rank; }
};

/// The same, with a count that lies on the device.
template <class Integer>
struct DeviceCountDomain : CountDomain {
  View<const Integer> count;
};

template <class Domain>
constexpr bool reads_count = false;
template <class Integer>
inline constexpr bool reads_count<DeviceCountDomain<Integer>> = true;

/// The number of ranks of a running loop, which was launched with `given`.
template <class Domain>
RUNNEL_FN Index count_of(const Domain& domain, Index given) {
  if constexpr (reads_count<Domain>) {
    const auto count = static_cast<Index>(*domain.count.data());
    return count > 0 ? count : 0;
  } else {
    return given;
  }
}

template <int N>
struct SetDomain;

/// Its ranks are teams, and it has no points; see team_payload.hpp.
struct TeamDomain {
  std::size_t shared_bytes;
};

template <class Domain>
concept OfTeams = std::is_base_of_v<TeamDomain, Domain>;

template <class Domain>
concept Tiled = requires(Domain domain) {
  domain.slots;
};

/// Only for its type.
template <class Domain>
auto point_in(const Domain& domain) {
  if constexpr (Tiled<Domain>) {
    return domain.box.begin;
  } else {
    return domain(0);
  }
}
template <class Domain>
using PointOf = decltype(point_in(std::declval<Domain>()));

/// On the host, calls `visit` for the points of ranks [first, past) in order.
template <class Domain, class Visit>
void for_each_point(const Domain& domain, Index first, Index past, Visit visit) {
  if constexpr (requires { domain.visit(first, past, visit); }) {
    domain.visit(first, past, visit);
  } else {
    for (Index rank = first; rank < past; ++rank) visit(domain(rank));
  }
}

}  // namespace runnel::detail
