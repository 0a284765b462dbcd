// A list of sets whose points are known, in either of its two forms.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "index/regions.hpp"
#include "index/table.hpp"

namespace runnel::detail {

/// Box algebra is quadratic, so a set of more boxes than this becomes a table.
inline constexpr std::size_t max_boxes = 64;
/// Leaves room in an entry's piece number.
inline constexpr Index max_pieces = (Index{1} << 31) - 1;

/// For each piece, a few disjoint boxes that are not empty. They stay on the host.
struct BoxList {
  std::vector<Region> regions;
  std::vector<std::size_t> starts = {0};

  void add_piece(std::span<const Region> boxes);
};

/// Consecutive pieces of a box list, or of a table that has its directory. With neither, all are
/// empty. Immutable and cheap to copy.
struct Sets {
  int dimensions = 1;
  Count pieces = 1;
  Count first = 0;
  std::shared_ptr<const BoxList> boxes;
  std::shared_ptr<const Table> table;
  bool known_disjoint = false;

  static Sets of_boxes(int dimensions, BoxList list);
  static Sets of_region(int dimensions, const Region& region);
  static Sets of_table(int dimensions, std::shared_ptr<const Table> table);

  [[nodiscard]] Sets slice(Count begin, Count count) const;
  [[nodiscard]] bool disjoint() const { return known_disjoint || pieces <= 1; }
  [[nodiscard]] Count volume(Count piece) const;
  /// Of all the pieces together; saturates at 2^64 - 1.
  [[nodiscard]] Count total_volume() const;
  /// A box that holds every piece. It is tight except for a table of several dimensions.
  [[nodiscard]] Region hull() const;
  /// Whether this is one set that is all of its hull.
  [[nodiscard]] bool is_box() const;

  /// The boxes of a piece that is not in a table.
  [[nodiscard]] std::span<const Region> regions(Count piece) const;

  /// These are for a table.
  [[nodiscard]] const PieceStart& start(Count piece) const {
    return table->directory()[first + piece];
  }
  /// The least and greatest keys of all the pieces; the first is past the last if there are none.
  [[nodiscard]] Run keys() const { return table->extent(first, pieces).keys; }
  [[nodiscard]] TableSize size() const;
  [[nodiscard]] TableView view(Device device) const;
};

/// These bring a table to the host.
std::vector<Run> runs_of(const Sets& sets, Count piece);
std::vector<Region> regions_of(const Sets& sets, Count piece);
Region tight_bounds(const Sets& sets);

/// The maximal runs, in `frame`, of a piece's points that are in the disjoint boxes of `clip`.
std::vector<Run> runs_in(const Sets& sets, Count piece, const Frame& frame,
                         std::span<const Region> clip);

/// A table in `frame` of the points inside `clip`, which the frame must hold. A table that already
/// has this frame is returned as it is, unclipped; anything else is converted on the host, at a
/// cost that follows the number of rows.
Sets tabulate(const Sets& sets, const Frame& frame, const Region& clip);
/// As above, in whatever frame suits the sets.
Sets tabulate(const Sets& sets);

/// The frame of a table, or the one that box sets would be given.
Frame natural_frame(const Sets& sets);

}  // namespace runnel::detail
