// Chooses the piece of each point, and measures such a choice. The colours are what
// partition_by_field() and a Migration take.
//
// Each call waits for its arrays and for its result. There may be from 1 to 1,048,576 pieces.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "runnel/array.hpp"
#include "runnel/detail/raw_numbers.hpp"
#include "runnel/relation.hpp"

namespace runnel {

/// An Array of integers, floats or doubles, or nothing.
class WeightArray {
 public:
  WeightArray() = default;
  template <class T, int N>
  WeightArray(const Array<T, N>& values) : values_(detail::raw_numbers(values)) {}

  /// @cond
  [[nodiscard]] const std::optional<detail::RawNumbers>& values() const { return values_; }
  /// @endcond

 private:
  std::optional<detail::RawNumbers> values_;
};

/// A weight that is negative, infinite or NaN is refused as `invalid_argument`. So are points'
/// weights that are all zero, and an array of the wrong size.
struct ColoringOptions {
  std::string_view name = {};  ///< Need not outlive the call.
  /// One for each point; by default 1. color_by_graph() also takes a row of several for each.
  WeightArray weights = {};
  /// One for each of a graph's indices; by default 1.
  WeightArray edge_weights = {};
  /// The points' colours so far. The new pieces are numbered so that many points keep theirs. One
  /// that is no piece's, such as -1 for a new point, is ignored.
  std::optional<Array<int>> previous = {};
  /// By default, where the coordinates or the graph lie.
  std::optional<Device> device = {};
};

struct PartitionMeasures {
  double edge_cut = 0;   ///< The weight of the edges between pieces.
  double imbalance = 1;  ///< The weight of the heaviest piece, over the mean.
  /// For each piece: the points of others that it has an edge to, and how many pieces own those.
  std::vector<Index> ghosts, neighbors;
};

namespace detail {
class Peers;

RUNNEL_API const Peers& no_peers();
RUNNEL_API Array<int> color_points(const Peers& peers, const RawNumbers& coordinates, Index pieces,
                                   const ColoringOptions& options);
RUNNEL_API Array<int> color_graph(const Peers& peers, const RawRelation& graph, Index pieces,
                                  const ColoringOptions& options);
RUNNEL_API PartitionMeasures measure_colors(const Peers& peers, const RawRelation& graph,
                                            const Array<int>& colors, Index pieces,
                                            const ColoringOptions& options);
}  // namespace detail

/// Cuts points into compact pieces by recursive bisection. Each has a row of one to three
/// coordinates. A piece's weight differs from the mean by at most 1% or the heaviest point's,
/// whichever is more. Distinct points get the same colours on every device and in any order.
/// Throws `invalid_argument` for a coordinate that is infinite or NaN.
template <class T, int N>
Array<int> color_by_coordinates(const Array<T, N>& coordinates, Index pieces,
                                const ColoringOptions& options = {}) {
  return detail::color_points(detail::no_peers(), detail::raw_numbers(coordinates), pieces,
                              options);
}

/// Has METIS choose pieces with few edges between them, on the host. The graph is a csr() or a
/// table() of each point's neighbours. An edge may be listed at one end or both; loops, and indices
/// that are no point, are ignored. Throws `unsupported` if Runnel was built without METIS.
inline Array<int> color_by_graph(const Relation<>& graph, Index pieces,
                                 const ColoringOptions& options = {}) {
  return detail::color_graph(detail::no_peers(), detail::FieldAccess::raw(graph), pieces, options);
}
/// Whether Runnel was built with METIS.
RUNNEL_API bool can_color_by_graph();

/// The graph is as for color_by_graph(), but must list each edge at both ends. A point whose colour
/// is no piece's is ignored.
inline PartitionMeasures measure_partition(const Relation<>& graph, const Array<int>& colors,
                                           Index pieces, const ColoringOptions& options = {}) {
  return detail::measure_colors(detail::no_peers(), detail::FieldAccess::raw(graph), colors, pieces,
                                options);
}

}  // namespace runnel
