#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "color/peers.hpp"

namespace runnel::detail {

/// One call that colours or measures: what the ranks have agreed on, and where its loops run. It
/// has a queue of its own, so that it neither waits for the caller's other work nor fails it.
class ColorJob {
 public:
  /// `points` has a row for each of this rank's. These check the arguments, and throw on all ranks.
  ColorJob(const Peers& among, std::string_view call, const RawNumbers& points, Index piece_count,
           const ColoringOptions& given);
  ColorJob(const Peers& among, std::string_view call, const RawRelation& graph, Index piece_count,
           const ColoringOptions& given, bool takes_several_weights);

  [[nodiscard]] const Queue& queue() const { return *queue_; }
  [[nodiscard]] LaunchOptions launch() const { return {.name = name}; }
  [[nodiscard]] Index first() const { return firsts[peers.rank()]; }
  [[nodiscard]] Index total() const { return firsts.back(); }
  [[nodiscard]] bool is_alone() const { return firsts.size() == 2; }
  /// The sums of all ranks' values, in the order of the ranks.
  [[nodiscard]] std::vector<double> sum(const std::vector<double>& own) const;

  /// These throw `invalid_argument`.
  [[noreturn]] void refuse(const std::string& cause) const;
  /// Names the rank too, if there are several.
  [[noreturn]] void refuse_element(const char* what, Index i, const char* fault) const;
  [[noreturn]] void refuse_offsets(Index row) const;

  const Peers& peers;
  const ColoringOptions& options;
  const std::string_view name;
  const Index pieces;
  Index count = 0;            ///< This rank's points.
  std::vector<Index> firsts;  ///< The number of each rank's first point, and then the total.
  // These are those of the ranks that have points. Zero weights stand for none.
  Index axes = 0, weights_per_point = 0;
  bool has_edge_weights = false, has_previous = false;

 private:
  void check_own(const RawArray& data, bool takes_several_weights);
  void compare_ranks();

  std::string_view call_;
  std::optional<Queue> queue_;
};

}  // namespace runnel::detail
