// Recursive bisection that moves no point. All the parts of a level are cut together: each pass
// over the points fills some bins for each part, and its search goes on in one of them.

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

#include "color/cut.hpp"
#include "color/renumbering.hpp"

namespace runnel::detail {
namespace {

/// Few enough for a team to keep its own. They decide where cuts fall, so no device may differ.
constexpr int bin_bits_in_all = 9, least_bin_bits = 4;
/// A cut may miss its aim by the mean piece's weight over this.
constexpr Word tolerance_divisor = 400;

struct KeyRange {
  double lowest, highest;
};

/// A box around some points, as the maxima that LoadedPoint::widen raises.
class PointBounds {
 public:
  PointBounds() = default;
  PointBounds(const Totals& totals, Index box, Index axes) {
    std::copy_n(totals.maxima.begin() + 2 * box * axes, 2 * axes, maxima_.begin());
  }

  [[nodiscard]] bool is_vacant() const { return maxima_[0] == 0; }
  [[nodiscard]] KeyRange on(Index axis) const {
    return {from_ordered_bits(~maxima_[2 * axis]), from_ordered_bits(maxima_[2 * axis + 1])};
  }
  void enclose(const PointBounds& other) {
    for (std::size_t i = 0; i < maxima_.size(); ++i) {
      maxima_[i] = std::max(maxima_[i], other.maxima_[i]);
    }
  }

 private:
  std::array<Word, 6> maxima_ = {};
};

class Bisection {
 public:
  Bisection(const ColorJob& job, const RawNumbers& coordinates)
      : job_(job),
        weights_(check_point_weights(job)),
        points_{{}, static_cast<int>(job.axes), job.first()} {
    job.peers.together([&] {
      points_.coordinates = NumberReader(coordinates);
      marks_ = Array<int>(job.count, job.name);
    });
  }

  Array<int> run() {
    // Even one piece has its coordinates checked.
    parts_[0].bounds = bound_points();
    while (std::ssize(parts_) < job_.pieces) {
      const std::vector<Cut> above = std::move(cuts_);
      const int bin_bits_above = bin_bits_;
      begin_searches();
      narrow_searches(job_.count, [&] {
        return MarkBins{points_, weights_, level_of(above, bin_bits_above), level(),
                        marks_.write()};
      });
      while (std::any_of(cuts_.begin(), cuts_.end(), is_searching)) {
        narrow_searches((job_.count + RefineBins::group - 1) / RefineBins::group, [&] {
          return RefineBins{points_, weights_, level(), marks_.read()};
        });
      }
      halve_parts();
    }
    job_.peers.together([&] {
      job_.queue()
          .parallel_for(job_.count, MarksToColors{points_, level(), marks_.write()}, job_.launch())
          .wait();
    });
    return marks_;
  }

 private:
  /// Weights count from the first point of the first piece, so that misses do not add up.
  struct Part {
    Index first_piece, pieces;
    Word weight_before = 0;
    PointBounds bounds = {};        ///< Of the points that the search is among.
    Word weight_before_search = 0;  ///< In the end, that before its second half.
    PointBounds halves[2] = {};     ///< Of the points before the search, and of those after it.
  };

  static bool is_searching(const Cut& cut) { return cut.state == Cut::searching; }

  Level level_of(const std::vector<Cut>& cuts, int bin_bits) const {
    return {Array<Cut>(cuts, job_.name).read(), bin_bits};
  }
  Level level() const { return level_of(cuts_, bin_bits_); }

  PointBounds bound_points() const {
    const Totals all = tally_everywhere(job_, [&] {
      Totals here = tally_here(job_, job_.count, 0, 2 * job_.axes + 1, BoundPoints{points_});
      if (const Word wrong = here.maxima.back(); wrong != 0) {
        job_.refuse_element("point", static_cast<Index>(~wrong),
                            "has a coordinate that is infinite or NaN");
      }
      return here;
    });
    return {all, 0, job_.axes};
  }

  void begin_searches() {
    const auto part_bits = static_cast<int>(std::bit_width(parts_.size() - 1));
    bin_bits_ = std::max(bin_bits_in_all - part_bits, least_bin_bits);
    cuts_.assign(parts_.size(), {});
    for (std::size_t k = 0; k < parts_.size(); ++k) {
      Part& part = parts_[k];
      part.weight_before_search = part.weight_before;
      if (part.pieces == 1 || part.bounds.is_vacant()) continue;
      const auto half_length = [&](int axis) {
        const KeyRange span = part.bounds.on(axis);
        return span.highest / 2 - span.lowest / 2;
      };
      Cut& cut = cuts_[k];
      for (int axis = 1; axis < job_.axes; ++axis) {
        if (half_length(axis) > half_length(cut.axis)) cut.axis = axis;
      }
      cut.state = Cut::searching;
      search_in(cut, part.bounds.on(cut.axis));
    }
  }

  void search_in(Cut& cut, KeyRange keys) const {
    cut.keys[cut.depth] = keys.lowest;
    cut.highest = keys.highest;
    const double half_length = keys.highest / 2 - keys.lowest / 2;
    cut.bins_per_unit = half_length > 0 ? std::ldexp(0.5, bin_bits_) / half_length : HUGE_VAL;
  }

  template <class MakePass>
  void narrow_searches(Index items, const MakePass& make_pass) {
    const Index bins = std::ssize(parts_) << bin_bits_;
    const Totals filled = tally_everywhere(
        job_, [&] { return tally_here(job_, items, bins, 2 * job_.axes * bins, make_pass()); });
    // The first pass of all is among every point.
    if (total_ == 0) total_ = std::accumulate(filled.sums.begin(), filled.sums.end(), Word{0});
    for (Index k = 0; k < std::ssize(parts_); ++k) {
      if (is_searching(cuts_[k])) narrow(k, filled);
    }
  }

  void narrow(Index k, const Totals& filled) {
    Part& part = parts_[k];
    Cut& cut = cuts_[k];
    const auto pieces = static_cast<Word>(job_.pieces);
    const auto pieces_before = static_cast<Word>(part.first_piece + part.pieces / 2);
    const Word aim = total_ / pieces * pieces_before + total_ % pieces * pieces_before / pieces;
    const Word tolerance =
        std::max(total_ / pieces / tolerance_divisor, weights_.in_units(weights_.least) / 2);
    const bool is_by_number = cut.depth == job_.axes;

    Index bin = -1;
    PointBounds chosen;
    Word before = 0, after = part.weight_before_search;
    for (Index next = k << bin_bits_; next < (k + 1) << bin_bits_; ++next) {
      const PointBounds found(filled, next, job_.axes);
      if (found.is_vacant()) continue;
      const PointBounds& box = is_by_number ? part.bounds : found;
      if (bin >= 0 && after >= aim) {
        part.halves[1].enclose(box);
        continue;
      }
      part.halves[0].enclose(std::exchange(chosen, box));
      bin = next;
      before = after;
      after += filled.sums[next];
    }
    if (bin < 0) job_.refuse("the coordinates changed during the call");
    if (cut.mark < 0) cut.mark = static_cast<int>(bin);
    part.bounds = chosen;

    const auto next_keys = [&] { return chosen.on((cut.axis + cut.depth) % job_.axes); };
    const KeyRange keys = is_by_number ? PointBounds(filled, bin, job_.axes).on(0) : next_keys();
    const bool is_one_key = keys.lowest == keys.highest;
    const Word short_by = aim - std::min(aim, before), over_by = after - std::min(after, aim);
    if (std::min(short_by, over_by) <= tolerance || (is_one_key && is_by_number)) {
      const bool cuts_before = short_by <= over_by;
      part.weight_before_search = cuts_before ? before : after;
      part.halves[cuts_before ? 1 : 0].enclose(chosen);
      cut.keys[cut.depth] = cuts_before ? keys.lowest : std::nextafter(keys.highest, HUGE_VAL);
      cut.state = Cut::found;
      return;
    }
    part.weight_before_search = before;
    search_in(cut, keys);
    if (!is_one_key) return;
    ++cut.depth;
    search_in(
        cut, cut.depth == job_.axes ? KeyRange{0, static_cast<double>(job_.total())} : next_keys());
  }

  void halve_parts() {
    std::vector<Part> halves;
    for (std::size_t k = 0; k < parts_.size(); ++k) {
      const Part& part = parts_[k];
      const Index first = part.pieces / 2;
      cuts_[k].first_half = static_cast<int>(halves.size());
      if (first > 0)
        halves.push_back({part.first_piece, first, part.weight_before, part.halves[0]});
      halves.push_back({part.first_piece + first, part.pieces - first, part.weight_before_search,
                        part.halves[1]});
    }
    parts_ = std::move(halves);
  }

  const ColorJob& job_;
  const CheckedWeights weights_;
  PointReader points_;
  Array<int> marks_;
  std::vector<Part> parts_ = {{0, job_.pieces}};
  std::vector<Cut> cuts_ = {Cut{}};
  int bin_bits_ = 0;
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
