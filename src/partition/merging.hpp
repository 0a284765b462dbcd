// Puts the tiles of an operation together, on the device if they are there, and else on the host.
#pragma once

#include <vector>

#include "index/sets.hpp"
#include "partition/builder.hpp"

namespace runnel::detail {

/// Waits for the work so far. Null if there are no tiles.
TablePointer stitch(Workspace& work, Tiles tiles);

/// Null if the result is empty.
TablePointer combine_tables(Workspace& work, const Pairing& pairing, const Frame& frame);

/// A set that no user will see may have any.
enum class Bounds { checked, any };

/// Gives a table its directory, or makes an empty one for null. Throws `invalid_argument` if a
/// piece has outgrown the bounds that a set may have.
Sets publish(Workspace& work, TablePointer table, int dimensions, const Frame& frame, Count pieces,
             Bounds bounds = Bounds::checked);

/// The union of parts of a result, which may overlap.
class PartialResult {
 public:
  PartialResult(Workspace& work, int dimensions, const Frame& frame, Count pieces)
      : work_(work), dimensions_(dimensions), frame_(frame), pieces_(pieces) {}

  [[nodiscard]] const Frame& frame() const { return frame_; }
  [[nodiscard]] Count pieces() const { return pieces_; }

  void add(Tiles tiles);
  Sets finish(Bounds bounds = Bounds::checked);

 private:
  TablePointer unite(const TablePointer& a, const TablePointer& b);

  Workspace& work_;
  int dimensions_;
  Frame frame_;
  Count pieces_;
  /// Level i is null or the union of 2^i parts, so that each point is merged few times.
  std::vector<TablePointer> levels_;
};

}  // namespace runnel::detail
