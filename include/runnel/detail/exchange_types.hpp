// What halo plans, grids and migrations tell the library about a call.
#pragma once

#include <cstddef>
#include <cstdint>

#include "runnel/array.hpp"
#include "runnel/detail/portable_type.hpp"

namespace runnel::detail {

/// Ranks must agree on it. Those from `sum` to `custom` are ways to accumulate.
enum class ExchangeKind : std::uint16_t {
  update,
  sum,
  min,
  max,
  arg_min,
  arg_max,
  custom,
  migration,
  return_trip,
};

/// An array without its type, as rows of equal size.
struct RawRows {
  RawArray array;
  std::size_t row_bytes, alignment;
  PortableType type;
};

/// A row has the axes from `first_axis` on.
template <class T, int N>
RUNNEL_LOCAL RawRows rows_of(const Array<T, N>& array, int first_axis) {
  std::size_t bytes = sizeof(T);
  for (int axis = first_axis; axis < N; ++axis)
    bytes *= static_cast<std::size_t>(array.extent(axis));
  return {raw(array), bytes, alignof(T), portable_type<T>()};
}

}  // namespace runnel::detail
