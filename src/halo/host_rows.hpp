// Copying rows of a size that is known only at run time, as fast as a loop for their own type.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>
#include <utility>

#include "halo/packing.hpp"

namespace runnel::detail {

/// On the host, each index of an exchange's loop stands for so many rows, or runs of rows.
constexpr Index rows_in_block = 2048;

/// The file that instantiates this defines copy_block() for the body.
template <class Body>
Event launch_in_blocks(const Queue& queue, Index rows, const Body& body,
                       const LaunchOptions& options) {
  const auto copy = [body, rows](Index block) {
    const Index first = block * rows_in_block;
    copy_block(body, first, std::min(rows_in_block, rows - first));
  };
  return queue.parallel_for((rows + rows_in_block - 1) / rows_in_block, copy, options);
}

/// One end of a copy.
template <class Number>
struct RowPlaces {
  [[nodiscard]] std::byte* at(Index i) const {
    return base + (listed != nullptr ? listed[i] : i) * step;
  }

  std::byte* base;
  Index step;
  const Number* listed = nullptr;  ///< If null, the rows are 0, 1, 2 and so on.
};

/// With `Bytes` known, each copy is a few instructions.
template <class Number, Index Bytes>
void copy_single_rows(RowPlaces<Number> to, RowPlaces<Number> from, Index count, Index bytes) {
  constexpr Index ahead = 128;
  Index i = 0;
  // A whole block is part of a large exchange, whose rows are in no cache near this core.
  for (; count == rows_in_block && i + ahead < count; ++i) {
    __builtin_prefetch(from.at(i + ahead));
    __builtin_prefetch(to.at(i + ahead), 1);
    std::memcpy(to.at(i), from.at(i), Bytes > 0 ? Bytes : bytes);
  }
  for (; i < count; ++i) std::memcpy(to.at(i), from.at(i), Bytes > 0 ? Bytes : bytes);
}

template <class Number, std::size_t... Quarters>
constexpr auto list_row_copiers(std::index_sequence<Quarters...> /*all*/) {
  return std::array{copy_single_rows<Number, 4 * Quarters>...};
}

template <class Number>
void copy_rows(RowPlaces<Number> to, RowPlaces<Number> from, Index count, Index bytes) {
  static constexpr auto copiers = list_row_copiers<Number>(std::make_index_sequence<17>());
  if (to.listed == nullptr && from.listed == nullptr && to.step == bytes && from.step == bytes) {
    std::memcpy(to.base, from.base, count * bytes);
  } else {
    const bool is_known = bytes % 4 == 0 && bytes / 4 < std::ssize(copiers);
    copiers[is_known ? bytes / 4 : 0](to, from, count, bytes);
  }
}

}  // namespace runnel::detail
