#pragma once

#include "runnel/array.hpp"
#include "runnel/detail/raw_relation.hpp"
#include "runnel/geometry.hpp"
#include "runnel/index_space.hpp"

namespace runnel {

/// A value at each point, in one or several pieces, each on any device. It shares its arrays' data:
/// an operation sees the values that they hold at its place in the order.
///
/// A piece's array holds a value for each point of its layout, in ascending order. One of another
/// size or shape is refused as `invalid_argument`.
template <class T, int N = 1>
class Field {
 public:
  /// A field that covers nothing.
  Field() = default;
  /// Point i holds values[i].
  explicit Field(const Array<T>& values) requires(N == 1) : Field(values, values.bounds()) {}
  Field(const Array<T>& values, Box<N> layout) { add(values, layout, layout); }
  Field(const Array<T, N>& values, Box<N> layout) requires(N > 1) { add(values, layout, layout); }
  /// The set's k-th point holds the k-th value. This waits for the set, and takes no more pieces.
  Field(const Array<T>& values, const IndexSpace<N>& set)
      : raw_(detail::FieldAccess::raw(Field<T>(values))) {
    detail::pack_field(raw_, detail::SetAccess::raw(set), "Field");
  }

  /// Adds a piece that covers the points of `domain` inside `layout`. Pieces must not overlap: that
  /// throws here if their domains are a few boxes, and otherwise fails whatever uses the field.
  Field& add(const Array<T>& values, Box<N> layout, const IndexSpace<N>& domain) {
    detail::add_field_piece(raw_, piece(values, layout, domain), nullptr);
    return *this;
  }
  Field& add(const Array<T, N>& values, Box<N> layout,
             const IndexSpace<N>& domain) requires(N > 1) {
    Index extents[N];
    for (int axis = 0; axis < N; ++axis) extents[axis] = values.extent(axis);
    detail::add_field_piece(raw_, piece(values, layout, domain), extents);
    return *this;
  }

 private:
  friend struct detail::FieldAccess;

  template <class Values>
  static detail::FieldPiece piece(const Values& values, Box<N> layout,
                                  const IndexSpace<N>& domain) {
    return {detail::raw(values), detail::region_of(layout), detail::SetAccess::raw(domain)};
  }

  detail::RawField raw_;
};

}  // namespace runnel
