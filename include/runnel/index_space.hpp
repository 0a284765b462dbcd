#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "runnel/array.hpp"
#include "runnel/detail/raw_sets.hpp"
#include "runnel/detail/set_domain.hpp"
#include "runnel/event.hpp"
#include "runnel/geometry.hpp"
#include "runnel/set_view.hpp"

namespace runnel {

/// An immutable set of points, cheap to copy. It may still be being computed: operations and loops
/// take it as it is, while the queries wait, and throw the failure of the work that was to make it.
///
/// A set whose bounding box holds 2^63 points or more is refused as `invalid_argument`.
template <int N = 1>
class IndexSpace {
  static_assert(1 <= N && N <= 4, "an IndexSpace has one to four dimensions");

 public:
  /// The empty set.
  IndexSpace() = default;
  IndexSpace(Box<N> box) : IndexSpace(from_boxes({&box, 1})) {}

  /// In any order; repeats are allowed.
  static IndexSpace from_points(std::span<const Point<N>> points) {
    return wrap(detail::set_of_points(N, points.data(), points.size()));
  }
  /// The boxes may overlap.
  static IndexSpace from_boxes(std::span<const Box<N>> boxes) {
    std::vector<detail::Region> regions;
    regions.reserve(boxes.size());
    for (const Box<N>& box : boxes) regions.push_back(detail::region_of(box));
    return wrap(detail::set_of_regions(N, regions));
  }
  /// Reads what to_bytes() wrote. Throws `invalid_argument` if the bytes are not a well-formed set
  /// of this dimension.
  static IndexSpace from_bytes(std::span<const std::byte> bytes) {
    return wrap(detail::set_of_bytes(N, bytes));
  }

  [[nodiscard]] Event ready() const { return detail::ready_event(raw_); }

  [[nodiscard]] Index volume() const { return detail::set_volume(raw_); }
  /// The smallest box that holds the set; all zeros if the set is empty.
  [[nodiscard]] Box<N> bounds() const { return detail::box_of<N>(detail::set_bounds(raw_)); }
  [[nodiscard]] bool contains(Point<N> point) const { return rank(point) >= 0; }
  /// How many of the set's points precede this one, or -1 if the set lacks it.
  [[nodiscard]] Index rank(Point<N> point) const {
    return detail::set_rank(raw_, detail::widen<N>(point));
  }
  /// Disjoint boxes; in one dimension, the maximal runs in ascending order.
  [[nodiscard]] std::vector<Box<N>> boxes() const {
    std::vector<Box<N>> found;
    for (const auto& region : detail::set_regions(raw_)) found.push_back(detail::box_of<N>(region));
    return found;
  }
  /// In ascending order, made on the device that holds the set.
  [[nodiscard]] Array<Point<N>> points() const {
    Array<Point<N>> found(volume(), "points");
    detail::write_points(raw_, detail::raw(found));
    return found;
  }
  /// Lets a body ask for ranks and membership. It holds a copy of the compressed set, made on the
  /// device that holds the set, so keep it for as long as it is needed.
  [[nodiscard]] SetView<N> view() const { return SetView<N>(detail::copy_set(raw_)); }

  /// The size of the compressed set.
  [[nodiscard]] std::size_t storage_bytes() const { return detail::set_storage_bytes(raw_); }
  /// The compressed set, for sending or saving.
  [[nodiscard]] std::vector<std::byte> to_bytes() const { return detail::set_bytes(raw_); }

  /// Whether both have the same points.
  bool operator==(const IndexSpace& other) const { return detail::same_points(raw_, other.raw_); }

 private:
  friend struct detail::SetAccess;
  friend std::shared_ptr<const detail::LateDomain> late_domain(const IndexSpace& space) {
    return detail::set_domain(space.raw_);
  }

  static IndexSpace wrap(const detail::RawSets& raw) {
    return detail::SetAccess::wrap<IndexSpace>(raw);
  }

  detail::RawSets raw_{nullptr, N, 0, 1};
};

}  // namespace runnel
