// Recursive bisection that moves no point. All the parts of a level are cut together: each pass
// over the points fills some bins for each part, and its search goes on in one of them.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "color/cut.hpp"
#include "color/renumbering.hpp"

namespace runnel::detail {
namespace {

/// Few enough for a team to keep its own. They decide where cuts fall, so no device may differ.
constexpr Index bins_in_all = 1024, least_bins = 16;
/// A cut may miss its aim by the mean piece's weight over this.
constexpr Word tolerance_divisor = 400;

struct KeyRange {
  double lowest, highest;
};

KeyRange range_at(const Totals& totals, Index slot) {
  return {from_ordered_bits(~totals.maxima[2 * slot]),
          from_ordered_bits(totals.maxima[2 * slot + 1])};
}

bool is_vacant(const Totals& totals, Index slot) { return totals.maxima[2 * slot] == 0; }

class Bisection {
 public:
  Bisection(const ColorJob& job, const RawNumbers& coordinates)
      : job_(job), weights_(check_point_weights(job)), points_{{}, job.axes, job.first()} {
    job.peers.together([&] {
      points_.coordinates = NumberReader(coordinates);
      colors_ = Array<int>(job.count, job.name);
    });
  }

  Array<int> run() {
    // Even one piece has its coordinates checked.
    Totals bounds = descend(true);
    while (std::ssize(parts_) < job_.pieces) {
      begin_searches(bounds);
      while (std::any_of(cuts_.begin(), cuts_.end(), is_searching)) narrow_searches(bounds);
      halve_parts();
      bounds = descend(std::ssize(parts_) < job_.pieces);
    }
    return colors_;
  }

 private:
  /// Weights count from the first point of the first piece, so that misses do not add up.
  struct Part {
    Index first_piece, pieces;
    Word weight_before = 0;
    Word weight_before_search = 0;  ///< In the end, that before its second half.
  };

  static bool is_searching(const Cut& cut) { return cut.state == Cut::searching; }

  Totals descend(bool finds_bounds) const {
    const Index wrong_slot = finds_bounds ? 2 * job_.axes * std::ssize(parts_) : 0;
    return tally_everywhere(job_, [&] {
      const Array<Cut> cuts(cuts_, job_.name);
      Totals here = tally_here(job_, job_.count, 0, wrong_slot + 1,
                               DescendAndBound{points_, cuts.read(), colors_.write(), wrong_slot});
      if (const Word wrong = here.maxima[wrong_slot]; wrong != 0) {
        job_.refuse_element("point", static_cast<Index>(~wrong),
                            "has a coordinate that is infinite or NaN");
      }
      return here;
    });
  }

  void begin_searches(const Totals& bounds) {
    const Index count = std::ssize(parts_);
    bins_ = std::max(bins_in_all / count, least_bins);
    cuts_.assign(count, {});
    for (Index k = 0; k < count; ++k) {
      parts_[k].weight_before_search = parts_[k].weight_before;
      if (parts_[k].pieces == 1 || is_vacant(bounds, k * job_.axes)) continue;
      const auto half_length = [&](int axis) {
        const KeyRange span = range_at(bounds, k * job_.axes + axis);
        return span.highest / 2 - span.lowest / 2;
      };
      Cut& cut = cuts_[k];
      for (int axis = 1; axis < job_.axes; ++axis) {
        if (half_length(axis) > half_length(cut.axis)) cut.axis = axis;
      }
      cut.state = Cut::searching;
      search_in(cut, range_at(bounds, k * job_.axes + cut.axis));
    }
  }

  void search_in(Cut& cut, KeyRange keys) const {
    cut.keys[cut.depth] = keys.lowest;
    cut.highest = keys.highest;
    const double half_length = keys.highest / 2 - keys.lowest / 2;
    cut.bins_per_unit = half_length > 0 ? static_cast<double>(bins_) / 2 / half_length : HUGE_VAL;
  }

  void narrow_searches(const Totals& bounds) {
    const Index bins = bins_ * std::ssize(parts_);
    const Totals filled = tally_everywhere(job_, [&] {
      const Array<Cut> cuts(cuts_, job_.name);
      return tally_here(job_, job_.count, bins, 2 * bins,
                        FillBins{points_, weights_, cuts.read(), colors_.read(), bins_});
    });
    // The first pass of all is among every point.
    if (total_ == 0) total_ = std::accumulate(filled.sums.begin(), filled.sums.end(), Word{0});
    for (Index k = 0; k < std::ssize(parts_); ++k) {
      if (is_searching(cuts_[k])) narrow(k, filled, bounds);
    }
  }

  void narrow(Index k, const Totals& filled, const Totals& bounds) {
    Part& part = parts_[k];
    Cut& cut = cuts_[k];
    const auto pieces = static_cast<Word>(job_.pieces);
    const auto pieces_before = static_cast<Word>(part.first_piece + part.pieces / 2);
    const Word aim = total_ / pieces * pieces_before + total_ % pieces * pieces_before / pieces;
    const Word tolerance =
        std::max(total_ / pieces / tolerance_divisor, weights_.in_units(weights_.least) / 2);

    Index bin = -1;
    Word before = 0, after = part.weight_before_search;
    for (Index next = k * bins_; next < (k + 1) * bins_ && (bin < 0 || after < aim); ++next) {
      if (is_vacant(filled, next)) continue;
      bin = next;
      before = after;
      after += filled.sums[next];
    }
    if (bin < 0) job_.refuse("the coordinates changed during the call");

    const KeyRange keys = range_at(filled, bin);
    const bool is_one_key = keys.lowest == keys.highest;
    const Word short_by = aim - std::min(aim, before), over_by = after - std::min(after, aim);
    if (std::min(short_by, over_by) <= tolerance || (is_one_key && cut.depth == job_.axes)) {
      const bool cuts_before = short_by <= over_by;
      part.weight_before_search = cuts_before ? before : after;
      cut.keys[cut.depth] = cuts_before ? keys.lowest : std::nextafter(keys.highest, HUGE_VAL);
      cut.state = Cut::found;
      return;
    }
    part.weight_before_search = before;
    search_in(cut, keys);
    if (!is_one_key) return;
    ++cut.depth;
    search_in(cut, cut.depth == job_.axes
                       ? KeyRange{0, static_cast<double>(job_.total())}
                       : range_at(bounds, k * job_.axes + (cut.axis + cut.depth) % job_.axes));
  }

  void halve_parts() {
    std::vector<Part> halves;
    for (std::size_t k = 0; k < parts_.size(); ++k) {
      const Part& part = parts_[k];
      const Index first = part.pieces / 2;
      cuts_[k].first_half = static_cast<int>(halves.size());
      if (first > 0) halves.push_back({part.first_piece, first, part.weight_before});
      halves.push_back({part.first_piece + first, part.pieces - first, part.weight_before_search});
    }
    parts_ = std::move(halves);
  }

  const ColorJob& job_;
  const CheckedWeights weights_;
  PointKeys points_;
  Array<int> colors_;  // Each point's part, and in the end each part is a piece.
  std::vector<Part> parts_ = {{0, job_.pieces}};
  std::vector<Cut> cuts_ = {Cut{}};
  Index bins_ = 0;
  Word total_ = 0;
};

}  // namespace

Array<int> color_points(const Peers& peers, const RawNumbers& coordinates, Index pieces,
                        const ColoringOptions& options) {
  const ColorJob job(peers, "color_by_coordinates", coordinates, pieces, options);
  if (job.total() == 0) return Array<int>(0, job.name);
  Array<int> colors = Bisection(job, coordinates).run();
  keep_previous_colors(job, colors);
  return colors;
}

}  // namespace runnel::detail
