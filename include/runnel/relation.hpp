#pragma once

#include <array>
#include <concepts>
#include <span>
#include <type_traits>
#include <vector>

#include "runnel/array.hpp"
#include "runnel/detail/raw_relation.hpp"
#include "runnel/field.hpp"
#include "runnel/geometry.hpp"

namespace runnel {

/// Relates each point of one space to points of another; by default, to none. It shares the data of
/// the arrays that it was made from.
template <int From = 1, int To = 1>
class Relation {
 private:
  friend struct detail::FieldAccess;

  detail::RawRelation raw_;
};

/// Each point is related to the one that the field holds there.
template <std::integral Integer, int From>
Relation<From, 1> pointers(const Field<Integer, From>& field) {
  return detail::FieldAccess::wrap<Relation<From, 1>>(
      {.field = detail::FieldAccess::raw(field), .index_type = detail::integer_type<Integer>()});
}
template <int To, int From>
Relation<From, To> pointers(const Field<Coordinates<To>, From>& field) {
  return detail::FieldAccess::wrap<Relation<From, To>>(
      {.kind = detail::RelationKind::places, .field = detail::FieldAccess::raw(field)});
}

namespace detail {
/// A field of integers or of an enumeration.
template <class Color, int N>
RawRelation color_relation(const Field<Color, N>& field) {
  using Integer = typename std::conditional_t<std::is_enum_v<Color>, std::underlying_type<Color>,
                                              std::type_identity<Color>>::type;
  return {.field = FieldAccess::raw(field), .index_type = integer_type<Integer>()};
}

template <class Color>
std::vector<Index> color_list(std::span<const Color> colors) {
  std::vector<Index> list;
  list.reserve(colors.size());
  for (const Color color : colors) list.push_back(static_cast<Index>(color));
  return list;
}
}  // namespace detail

/// Each point is related to all those of the box that the field holds there.
template <int To, int From>
Relation<From, To> ranges(const Field<Box<To>, From>& field) {
  return detail::FieldAccess::wrap<Relation<From, To>>(
      {.kind = detail::RelationKind::ranges, .field = detail::FieldAccess::raw(field)});
}

/// Point i is related to `per_row` indices from indices[i * per_row] on, such as the four nodes of
/// a tetrahedron. Throws `invalid_argument` unless the array holds whole rows.
template <class Integer>
Relation<> table(const Array<Integer>& indices, int per_row) {
  return detail::FieldAccess::wrap<Relation<>>(detail::table_relation(
      detail::raw_from_zero("table", indices), detail::integer_type<Integer>(), per_row));
}
/// The same for the rows of a two-dimensional array.
template <class Integer>
Relation<> table(const Array<Integer, 2>& indices) {
  return detail::FieldAccess::wrap<Relation<>>(detail::table_relation(
      detail::raw_from_zero("table", indices), detail::integer_type<Integer>(), indices.extent(1)));
}

/// Point i is related to the indices from offsets[i] up to offsets[i + 1]. Offsets that are
/// negative, decrease or pass the end of `indices` fail the operation that uses them.
template <class Offset, class Integer>
Relation<> csr(const Array<Offset>& offsets, const Array<Integer>& indices) {
  return detail::FieldAccess::wrap<Relation<>>(
      detail::csr_relation(detail::raw_from_zero("csr", offsets), detail::integer_type<Offset>(),
                           detail::raw_from_zero("csr", indices), detail::integer_type<Integer>()));
}

/// A table() or csr() whose k-th row is that of the set's k-th point. It waits for the set, and
/// throws `invalid_argument` unless there is a row for each point.
template <int From>
Relation<From, 1> rows_on(const IndexSpace<From>& set, const Relation<>& rows) {
  detail::RawRelation packed = detail::FieldAccess::raw(rows);
  detail::pack_field(packed.field, detail::SetAccess::raw(set), "rows_on");
  return detail::FieldAccess::wrap<Relation<From, 1>>(packed);
}

/// Point p is related to A p + b, where `rows` are those of A. Throws `invalid_argument` for a
/// coefficient beyond 2^60 in magnitude.
template <int From, int To>
Relation<From, To> affine(const std::array<Point<From>, To>& rows, Point<To> offset) {
  detail::AffineMap map;
  for (int row = 0; row < To; ++row) {
    map.matrix[detail::max_axes - To + row] = detail::widen<From>(rows[row]);
  }
  map.offset = detail::widen<To>(offset);
  return detail::FieldAccess::wrap<Relation<From, To>>(detail::affine_relation(map));
}
/// A std::array would fill missing rows with zeros.
template <int From, int To, std::size_t Rows>
void affine(const Point<From> (&rows)[Rows],
            Point<To> offset) requires(Rows < To && From == 1) = delete;
template <int From, int To, std::size_t Rows>
void affine(const Point<From> (&rows)[1][Rows], Point<To> offset) requires(Rows < To) = delete;

}  // namespace runnel
