// Moves elements between arrays through indices or through an index space.
//
// Each call returns at once, belongs to no queue, and is ordered by its arrays, its index space and
// `options.after`. An index or point outside its array is never followed: the event fails with
// `invalid_argument`, naming the first, and so do later reads of `to`. `to` must share no element
// with the other arrays, and the array that is indexed must begin at 0.
#pragma once

#include <optional>
#include <string_view>
#include <type_traits>

#include "runnel/array.hpp"
#include "runnel/detail/raw_relation.hpp"
#include "runnel/device.hpp"
#include "runnel/event.hpp"
#include "runnel/index_space.hpp"

namespace runnel {

struct IndexingOptions {
  std::string_view name = {};  ///< Need not outlive the call.
  Events after = {};
  /// By default, the first device other than the host on which the indices, `from` or `to` lie.
  std::optional<Device> device = {};
};

namespace detail {

enum class Movement { gather, scatter, add_integers, add_reals };

/// `listed` has a row for each index or point, and `indexed` is what they select from.
struct Indexing {
  Movement movement;
  ElementType element;
  RawArray listed, indexed;
  Region shape;  ///< Of `indexed`.
  RawArray indices;
  IntegerType index_type;
  std::optional<RawSets> points;   ///< In place of the indices.
  Index row_length = 1, rows = 0;  ///< Of `indexed`. A point's row is one element.
};

RUNNEL_API Event submit_indexing(const Indexing& indexing, const IndexingOptions& options);
RUNNEL_API const char* name_of(Movement movement);
/// Throws unless that axis of the listed array has the extent that the indices and the rows give
/// it.
RUNNEL_API void check_listed_extent(Movement movement, int axis, Index found, Index wanted);

template <class T, int L, int N>
Indexing describe_indexing(Movement movement, const Array<T, L>& listed,
                           const Array<T, N>& indexed) {
  Indexing indexing{
      movement, {sizeof(T), alignof(T)}, raw(listed), raw_from_zero(name_of(movement), indexed)};
  indexing.shape = {{}, {1, 1, 1, 1}};
  for (int axis = 0; axis < N; ++axis)
    indexing.shape.end[max_axes - N + axis] = indexed.extent(axis);
  return indexing;
}

template <class T, int L, int N, class Integer, int M>
Event move_through(Movement movement, const Array<T, L>& listed, const Array<T, N>& indexed,
                   const Array<Integer, M>& indices, const IndexingOptions& options) {
  static_assert(L == M + N - 1, "the listed array has the axes of the indices, and then a row's");
  Indexing indexing = describe_indexing(movement, listed, indexed);
  for (int axis = 0; axis < L && L > 1; ++axis) {
    const Index wanted = axis < M ? indices.extent(axis) : indexed.extent(axis - M + 1);
    check_listed_extent(movement, axis, listed.extent(axis), wanted);
  }
  indexing.rows = indexed.extent(0);
  for (int axis = 1; axis < N; ++axis) indexing.row_length *= indexed.extent(axis);
  indexing.indices = raw(indices);
  indexing.index_type = integer_type<Integer>();
  return submit_indexing(indexing, options);
}

template <class T, int N>
Event move_through(Movement movement, const Array<T>& listed, const Array<T, N>& indexed,
                   const IndexSpace<N>& points, const IndexingOptions& options) {
  Indexing indexing = describe_indexing(movement, listed, indexed);
  indexing.points = SetAccess::raw(points);
  return submit_indexing(indexing, options);
}

}  // namespace detail

/// to[i] = from[through[i]], where `through` is an Array of integers, or an IndexSpace whose points
/// are taken in ascending order. `to` must have an element for each; if not, an Array throws
/// `invalid_argument`, and an IndexSpace fails the event.
///
/// The Array of integers may have several axes, and its indices select whole rows of `from`. `to`
/// then has the axes of the indices, followed by those of a row.
template <class T, int N, class Indices, int L>
Event gather(const Array<T, L>& to, const Array<T, N>& from, const Indices& through,
             const IndexingOptions& options = {}) {
  return detail::move_through(detail::Movement::gather, to, from, through, options);
}

/// to[through[i]] = from[i], leaving the other elements of `to`. An element whose index is repeated
/// gets an unspecified value.
template <class T, int N, class Indices, int L>
Event scatter(const Array<T, N>& to, const Array<T, L>& from, const Indices& through,
              const IndexingOptions& options = {}) {
  return detail::move_through(detail::Movement::scatter, from, to, through, options);
}

/// to[through[i]] += from[i]. The terms for a repeated index are added in no fixed order.
template <class T, int N, class Indices, int L>
Event scatter_add(const Array<T, N>& to, const Array<T, L>& from, const Indices& through,
                  const IndexingOptions& options = {}) {
  static_assert(std::is_arithmetic_v<T> && (sizeof(T) == 4 || sizeof(T) == 8),
                "scatter_add takes integers and floating-point numbers of 4 or 8 bytes");
  using detail::Movement;
  return detail::move_through(std::is_integral_v<T> ? Movement::add_integers : Movement::add_reals,
                              from, to, through, options);
}

}  // namespace runnel
