// Fields and relations without their types and dimensions.
#pragma once

#include <cstdint>
#include <type_traits>
#include <vector>

#include "runnel/config.hpp"
#include "runnel/detail/key_frame.hpp"
#include "runnel/detail/raw_array.hpp"
#include "runnel/detail/raw_sets.hpp"

namespace runnel::detail {

struct IntegerType {
  std::uint8_t bytes = 8;
  bool is_signed = true;
};

template <class Integer>
constexpr IntegerType integer_type() {
  static_assert(std::is_integral_v<Integer> && sizeof(Integer) <= 8,
                "colours, pointers and offsets must be integers of at most 64 bits");
  return {sizeof(Integer), std::is_signed_v<Integer>};
}

struct FieldPiece {
  RawArray values;
  Region layout;
  RawSets domain;  ///< It may reach outside the layout.
  /// If there are any, the piece is packed: these are the domain's points, and it has a row for
  /// each of them, not for each of the layout's.
  RawArray points = {};
};

struct RawField {
  std::vector<FieldPiece> pieces;
  /// The points that the pieces cover. It fails if two of them overlap.
  RawSets covered;
};

/// `extents` is the shape of an array of several dimensions, and null for a flat one.
RUNNEL_API void add_field_piece(RawField& field, FieldPiece piece, const Index* extents);

/// Moves a field of one array of rows onto a set that has a point for each, and waits for that set.
RUNNEL_API void pack_field(RawField& field, const RawSets& set, const char* call);

/// Gives `matrix` times a place, plus `offset`.
struct AffineMap {
  Place matrix[max_axes] = {};
  Place offset = {};
};

enum class RelationKind { indices, places, ranges, csr, affine };

struct RawRelation {
  RelationKind kind = RelationKind::indices;
  RawField field;  ///< Of a CSR relation, the offsets.
  IntegerType index_type, offset_type;
  Index per_row = 1;
  RawArray columns;
  AffineMap map;
};

RUNNEL_API RawRelation table_relation(const RawArray& indices, IntegerType type, Index per_row);
RUNNEL_API RawRelation csr_relation(const RawArray& offsets, IntegerType offset_type,
                                    const RawArray& indices, IntegerType index_type);
RUNNEL_API RawRelation affine_relation(const AffineMap& map);

/// The library's way into and out of Field and Relation.
struct FieldAccess {
  template <class Typed>
  static const auto& raw(const Typed& typed) {
    return typed.raw_;
  }
  template <class Typed>
  static Typed wrap(const RawRelation& raw) {
    Typed typed;
    typed.raw_ = raw;
    return typed;
  }
};

}  // namespace runnel::detail
