// The C++ side of the package's arrays and relations, which both extensions use.
#pragma once

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <cstdint>

#include "runnel/coloring.hpp"
#include "runnel/detail/embedding.hpp"
#include "runnel/halo.hpp"
#include "src/interpreter.hpp"

namespace runnel::python {

using detail::Access;
using detail::RawSets;

/// In the order of DTYPES in dtypes.py.
enum Type { i8, u8, i16, u16, i32, u32, i64, u64, f32, f64, boolean, f16, c64, c128 };

/// Calls visit(T{}) with the type that holds the elements. A complex number takes two.
template <class Visit>
auto with_storage(int type, const Visit& visit) {
  // clang-format off
  switch (type) {
    case i8: return visit(std::int8_t{});
    case u8: case boolean: return visit(std::uint8_t{});
    case i16: return visit(std::int16_t{});
    case u16: case f16: return visit(std::uint16_t{});
    case i32: return visit(std::int32_t{});
    case u32: return visit(std::uint32_t{});
    case i64: return visit(std::int64_t{});
    case u64: return visit(std::uint64_t{});
    case f32: case c64: return visit(float{});
    default: return visit(double{});
  }
  // clang-format on
}

/// An array or a slice. The last copy of one that has a lender must be dropped with the lock held.
struct Block {
  template <class T>
  [[nodiscard]] Array<T> as_list() const {
    return detail::Embedding::typed<T, 1>(raw, raw.size());
  }
  template <class T>
  [[nodiscard]] Array<T, 2> as_rows() const {
    return detail::Embedding::typed<T, 2>(raw, {rows, row_length});
  }
  [[nodiscard]] detail::IntegerType integer_type() const {
    return {static_cast<std::uint8_t>(1 << type / 2), type % 2 == 0};
  }
  [[nodiscard]] detail::RawNumbers numbers() const {
    return with_storage(type, [&]<class T>(T) { return detail::raw_numbers(as_rows<T>()); });
  }

  std::shared_ptr<void> lender;  ///< Of borrowed memory. It outlives `raw`.
  detail::RawArray raw;
  int type = f64;
  Index rows = 0, row_length = 1;
};

template <class T>
Block block_of(const Array<T>& array) {
  static_assert(std::is_same_v<T, std::int32_t> || std::is_same_v<T, std::int64_t>);
  return {nullptr, detail::raw(array), sizeof(T) == 4 ? i32 : i64, array.size()};
}

struct Rows {
  [[nodiscard]] Relation<> typed() const { return detail::FieldAccess::wrap<Relation<>>(raw); }

  std::shared_ptr<void> lenders[2];
  detail::RawRelation raw;
};

inline Partition<> partition_of(const RawSets& sets) {
  return detail::SetAccess::wrap<Partition<>>(sets);
}

/// What the options of a colouring refer to is kept by the caller.
struct Choices {
  ColoringOptions options;
};

using Measures = std::tuple<double, double, std::vector<Index>, std::vector<Index>>;

inline Measures as_tuple(const PartitionMeasures& found) {
  return {found.edge_cut, found.imbalance, found.ghosts, found.neighbors};
}

}  // namespace runnel::python
