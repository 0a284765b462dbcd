// Moves elements between arrays through indices or through an index space.
//
// Each call returns at once, belongs to no queue, and is ordered by its arrays, its index space and
// `options.after`. An index or point outside its array is never followed: the event fails with
// `invalid_argument`, naming the first, and so do later reads of `to`. `to` must share no element
// with the other arrays.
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

/// `listed` has an element for each index or point, and `indexed` is what they select from.
struct Indexing {
  Movement movement;
  ElementType element;
  RawArray listed, indexed;
  Region shape;  ///< Of `indexed`.
  RawArray indices;
  IntegerType index_type;
  std::optional<RawSets> points;  ///< In place of the indices.
};

RUNNEL_API Event submit_indexing(const Indexing& indexing, const IndexingOptions& options);

template <class T, int N>
Indexing describe_indexing(Movement movement, const Array<T>& listed, const Array<T, N>& indexed) {
  Indexing indexing{movement, {sizeof(T), alignof(T)}, raw(listed), raw(indexed)};
  indexing.shape = {{}, {1, 1, 1, 1}};
  for (int axis = 0; axis < N; ++axis)
    indexing.shape.end[max_axes - N + axis] = indexed.extent(axis);
  return indexing;
}

template <class T, class Integer>
Event move_through(Movement movement, const Array<T>& listed, const Array<T>& indexed,
                   const Array<Integer>& indices, const IndexingOptions& options) {
  Indexing indexing = describe_indexing(movement, listed, indexed);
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
template <class T, int N, class Indices>
Event gather(const Array<T>& to, const Array<T, N>& from, const Indices& through,
             const IndexingOptions& options = {}) {
  return detail::move_through(detail::Movement::gather, to, from, through, options);
}

/// to[through[i]] = from[i], leaving the other elements of `to`. An element whose index is repeated
/// gets an unspecified value.
template <class T, int N, class Indices>
Event scatter(const Array<T, N>& to, const Array<T>& from, const Indices& through,
              const IndexingOptions& options = {}) {
  return detail::move_through(detail::Movement::scatter, from, to, through, options);
}

/// to[through[i]] += from[i]. The terms for a repeated index are added in no fixed order.
template <class T, int N, class Indices>
Event scatter_add(const Array<T, N>& to, const Array<T>& from, const Indices& through,
                  const IndexingOptions& options = {}) {
  static_assert(std::is_arithmetic_v<T> && (sizeof(T) == 4 || sizeof(T) == 8),
                "scatter_add takes integers and floating-point numbers of 4 or 8 bytes");
  using detail::Movement;
  return detail::move_through(std::is_integral_v<T> ? Movement::add_integers : Movement::add_reals,
                              from, to, through, options);
}

}  // namespace runnel
