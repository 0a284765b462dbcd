// An array of numbers without their type.
#pragma once

#include <type_traits>

#include "runnel/array.hpp"
#include "runnel/detail/raw_relation.hpp"

namespace runnel::detail {

struct NumberType {
  IntegerType integer;  ///< Of a real, only the size counts.
  bool is_real = false;
};

struct RawNumbers {
  RawArray array;
  NumberType type;
  Index rows = 0, columns = 1;
};

template <class T, int N>
RawNumbers raw_numbers(const Array<T, N>& array) {
  static_assert(std::is_arithmetic_v<T> && sizeof(T) <= 8 && N <= 2,
                "coordinates and weights are integers, floats or doubles, in one or two axes");
  return {raw(array).for_field(),
          {{sizeof(T), std::is_signed_v<T>}, std::is_floating_point_v<T>},
          array.extent(0),
          N == 1 ? 1 : array.extent(N - 1)};
}

}  // namespace runnel::detail
