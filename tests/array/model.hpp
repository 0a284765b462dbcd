// What arrays hold and what they move, worked out element by element on one thread.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <span>
#include <vector>

#include "runnel/config.hpp"

namespace array_test {

/// Places are numbered, and the host is the first.
constexpr int place_count = 3;

struct Cell {
  [[nodiscard]] bool is_on(int place) const { return (places >> place & 1) != 0; }

  int value = 0;
  unsigned places = 0;  ///< Those with a valid copy. There is none until it is written.
  int home = 0;         ///< Of the last writer or prefetch.
};
using Cells = std::span<Cell>;

class Model {
 public:
  /// The elements that each place has been sent.
  std::array<runnel::Index, place_count> received{};

  void read(Cells cells, int place) {
    for (Cell& cell : cells) {
      if (cell.places == 0 || cell.is_on(place)) continue;
      cell.places |= 1U << place;
      ++received[place];
    }
  }

  static void overwrite(Cells cells, int place) {
    for (Cell& cell : cells) cell = {cell.value, 1U << place, place};
  }

  void write(Cells cells, int place) {
    read(cells, place);
    overwrite(cells, place);
  }

  void prefetch(Cells cells, int place) {
    read(cells, place);
    for (Cell& cell : cells) cell.home = place;
  }

  void evict(Cells cells, int place) {
    for (Cell& cell : cells) {
      if (cell.places == 1U << place) read({&cell, 1}, 0);
      cell.places &= ~(1U << place);
      if (cell.home == place) cell.home = 0;
    }
  }

  /// Whether an eviction could rely on a transfer to another device. It saves to the host as well
  /// if that transfer has not begun.
  static bool relies_on_peer(Cells cells, int place) {
    return std::ranges::any_of(cells, [&](const Cell& cell) {
      return cell.is_on(place) && !cell.is_on(0) && std::popcount(cell.places) > 1;
    });
  }

  /// Whether a clone could be made in either of two places.
  static bool has_choice_of_holder(Cells cells) {
    return std::ranges::any_of(cells, [](const Cell& cell) {
      return !cell.is_on(cell.home) && std::popcount(cell.places) > 1;
    });
  }

  static std::vector<Cell> clone(Cells cells) {
    std::vector<Cell> copy(cells.begin(), cells.end());
    for (Cell& cell : copy) {
      const int holder = cell.is_on(cell.home) ? cell.home : std::countr_zero(cell.places);
      cell = cell.places == 0 ? Cell{} : Cell{cell.value, 1U << holder, holder};
    }
    return copy;
  }
};

}  // namespace array_test
