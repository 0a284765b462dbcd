#pragma once

#include <compare>
#include <iterator>
#include <utility>
#include <vector>

#include "runnel/array.hpp"
#include "runnel/detail/raw_partitioning.hpp"
#include "runnel/detail/raw_sets.hpp"
#include "runnel/event.hpp"
#include "runnel/index_space.hpp"
#include "runnel/partition_options.hpp"

namespace runnel {

/// An ordered list of index spaces, which may overlap; a random-access range, cheap to copy. Its
/// size, its pieces and ready() are there at once. The other queries wait, as IndexSpace's do.
template <int N = 1>
class Partition {
 public:
  class Iterator;

  /// A partition of no pieces.
  Partition() = default;
  explicit Partition(const std::vector<IndexSpace<N>>& pieces) {
    std::vector<detail::RawSets> sets;
    sets.reserve(pieces.size());
    for (const IndexSpace<N>& piece : pieces) sets.push_back(detail::SetAccess::raw(piece));
    raw_ = detail::list_sets(N, sets);
  }

  [[nodiscard]] Index size() const { return raw_.count; }
  /// Shares the partition's data. Throws `invalid_argument` if there is no such piece.
  IndexSpace<N> operator[](Index piece) const { return begin()[piece]; }
  [[nodiscard]] Iterator begin() const { return {raw_, 0}; }
  [[nodiscard]] Iterator end() const { return {raw_, size()}; }

  [[nodiscard]] Event ready() const { return detail::ready_event(raw_); }
  /// How the operation that made this partition ran.
  [[nodiscard]] PartitionReport report() const { return detail::report_of(raw_); }

  /// The volume of each piece.
  [[nodiscard]] std::vector<Index> volumes() const { return detail::piece_volumes(raw_); }
  /// Where each piece begins in points(), and then the size of points().
  [[nodiscard]] std::vector<Index> offsets() const { return detail::piece_offsets(raw_); }
  /// The points of one piece after another, each in ascending order, made on the device that holds
  /// the partition.
  [[nodiscard]] Array<Point<N>> points() const {
    Array<Point<N>> found(offsets().back(), "points");
    detail::write_points(raw_, detail::raw(found));
    return found;
  }

  /// Whether no point is in two pieces.
  [[nodiscard]] bool is_disjoint() const { return detail::pieces_are_disjoint(raw_); }
  /// Whether every point of `space` is in some piece.
  [[nodiscard]] bool covers(const IndexSpace<N>& space) const {
    return detail::pieces_cover(raw_, detail::SetAccess::raw(space));
  }

 private:
  friend struct detail::SetAccess;

  detail::RawSets raw_{nullptr, N, 0, 0};
};

/// Gives pieces by value, and keeps the partition's data alive.
template <int N>
class Partition<N>::Iterator {
 public:
  using iterator_concept = std::random_access_iterator_tag;
  using iterator_category = std::input_iterator_tag;
  using value_type = IndexSpace<N>;
  using difference_type = Index;

  Iterator() = default;

  IndexSpace<N> operator*() const { return (*this)[0]; }
  IndexSpace<N> operator[](Index step) const {
    return detail::SetAccess::wrap<IndexSpace<N>>(detail::piece_of(raw_, piece_ + step));
  }

  Iterator& operator+=(Index step) {
    piece_ += step;
    return *this;
  }
  Iterator& operator-=(Index step) { return *this += -step; }
  Iterator& operator++() { return *this += 1; }
  Iterator& operator--() { return *this -= 1; }
  Iterator operator++(int) { return {raw_, piece_++}; }
  Iterator operator--(int) { return {raw_, piece_--}; }
  friend Iterator operator+(Iterator at, Index step) { return at += step; }
  friend Iterator operator+(Index step, Iterator at) { return at += step; }
  friend Iterator operator-(Iterator at, Index step) { return at -= step; }
  Index operator-(const Iterator& other) const { return piece_ - other.piece_; }

  bool operator==(const Iterator& other) const { return piece_ == other.piece_; }
  std::strong_ordering operator<=>(const Iterator& other) const { return piece_ <=> other.piece_; }

 private:
  friend class Partition;
  Iterator(detail::RawSets raw, Index piece) : raw_(std::move(raw)), piece_(piece) {}

  detail::RawSets raw_;
  Index piece_ = 0;
};

}  // namespace runnel
