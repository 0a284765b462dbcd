// Maps from a loop's ranks to its points; see late_domain.hpp.
#pragma once

#include <cstdint>

#include "runnel/config.hpp"
#include "runnel/geometry.hpp"

namespace runnel::detail {

/// The number of points; throws `invalid_argument` if that is 2^63 or more.
RUNNEL_API Index box_volume(const Index* begin, const Index* end, int dimensions);

struct CountDomain {
  RUNNEL_FN Index operator()(Index rank) const { return rank; }
};

template <int N>
struct BoxDomain {
  explicit BoxDomain(const Box<N>& box) {
    for (int axis = 0; axis < N; ++axis) {
      begin[axis] = coordinate(box.begin, axis);
      end[axis] = coordinate(box.end, axis);
    }
    volume = box_volume(begin, end, N);
  }

  RUNNEL_FN Point<N> operator()(Index rank) const {
    if constexpr (N == 1) {
      return begin[0] + rank;
    } else {
      // A GPU divides 32-bit numbers several times faster.
      return volume >> 32 == 0 ? unravel(static_cast<std::uint32_t>(rank))
                               : unravel(static_cast<std::uint64_t>(rank));
    }
  }

  template <class Visit>
  void visit(Index first, Index past, Visit visit_point) const requires(N > 1) {
    while (first < past) {
      Point<N> point = (*this)(first);
      const Index start = point[N - 1];
      const Index length = end[N - 1] - start < past - first ? end[N - 1] - start : past - first;
      for (Index last = start; last < start + length; ++last) {
        point[N - 1] = last;
        visit_point(point);
      }
      first += length;
    }
  }

  Index begin[N], end[N], volume;

 private:
  template <class Unsigned>
  [[nodiscard]] RUNNEL_FN Point<N> unravel(Unsigned rank) const {
    Point<N> point;
    for (int axis = N - 1; axis > 0; --axis) {
      const auto extent = static_cast<Unsigned>(end[axis] - begin[axis]);
      point[axis] = begin[axis] + static_cast<Index>(rank % extent);
      rank /= extent;
    }
    point[0] = begin[0] + static_cast<Index>(rank);
    return point;
  }
};

template <int N>
struct SetDomain;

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
