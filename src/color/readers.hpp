// Reads the caller's arrays, whose types are known only at run time.
#pragma once

#include <cstdint>

#include "halo/relation_reader.hpp"
#include "runnel/atomic.hpp"
#include "runnel/detail/raw_numbers.hpp"

namespace runnel::detail {

struct NumberReader {
  /// One that gives 1 for every index.
  NumberReader() = default;
  explicit NumberReader(const RawNumbers& numbers)
      : integers{numbers.array.view(Access::read), numbers.type.integer},
        kind(numbers.type.is_real ? Kind::real : Kind::integer) {}

  /// A negative zero comes out as zero.
  RUNNEL_FN double operator[](Index i) const { return decode(load(i)); }

  /// Loading is apart from decoding so that several loads can be in flight.
  [[nodiscard]] RUNNEL_FN std::uint64_t load(Index i) const {
    using Wide [[gnu::may_alias]] = std::uint64_t;
    using Narrow [[gnu::may_alias]] = std::uint32_t;
    if (kind == Kind::ones) return 1;
    if (integers.type.bytes == 8) return static_cast<const Wide*>(integers.view.data)[i];
    return kind == Kind::real ? static_cast<const Narrow*>(integers.view.data)[i] : integers[i];
  }
  [[nodiscard]] RUNNEL_FN double decode(std::uint64_t bits) const {
    if (kind != Kind::real) {
      return integers.type.is_signed ? static_cast<double>(static_cast<Index>(bits))
                                     : static_cast<double>(bits);
    }
    return 0.0 + (integers.type.bytes == 8
                      ? reinterpret_bits<double>(bits)
                      : reinterpret_bits<float>(static_cast<std::uint32_t>(bits)));
  }

  enum class Kind { ones, integer, real };

  IntegerReader integers = {};
  Kind kind = Kind::ones;
};

/// The rows of a table or a CSR relation of one piece.
struct GraphReader {
  explicit GraphReader(const RawRelation& graph)
      : indices{indices_of(graph).view(Access::read), graph.index_type}, per_row(graph.per_row) {
    if (graph.kind != RelationKind::csr) return;
    offsets = {graph.field.pieces[0].values.view(Access::read), graph.offset_type};
    per_row = 0;
  }

  static const RawArray& indices_of(const RawRelation& graph) {
    return graph.kind == RelationKind::csr ? graph.columns : graph.field.pieces[0].values;
  }

  /// Its length is negative if the offsets are wrong.
  [[nodiscard]] RUNNEL_FN Stretch row(Index i) const {
    if (per_row > 0) return {i * per_row, per_row};
    const Index begin = offsets[i], end = offsets[i + 1];
    return {begin, 0 <= begin && begin <= end && end <= indices.view.count ? end - begin : -1};
  }

  IntegerReader offsets = {}, indices;
  Index per_row;
};

}  // namespace runnel::detail
