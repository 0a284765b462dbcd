#include "color/weights.hpp"

#include <algorithm>
#include <cmath>

#include "color/tally.hpp"

namespace runnel::detail {
namespace {

struct SurveyWeight {
  enum Maximum { greatest, least, first_wrong, maxima };

  RUNNEL_FN void operator()(Index i, const WordTally& tally) const {
    const double weight = weights[i];
    if (weight < 0 || !is_finite(weight)) return tally.raise(first_wrong, ~static_cast<Word>(i));
    tally.raise(greatest, ordered_bits(weight));
    tally.raise(least, ~ordered_bits(weight));
  }

  NumberReader weights;
};

CheckedWeights check_weights(const ColorJob& job, const WeightArray& given, const char* what) {
  CheckedWeights checked;
  const Totals totals = tally_everywhere(job, [&] {
    Index count = 0;
    if (const auto& values = given.values()) {
      checked.values = NumberReader(*values);
      count = values->array.size();
    }
    Totals here = tally_here(job, count, 1, SurveyWeight::maxima, SurveyWeight{checked.values});
    if (const Word wrong = here.maxima[SurveyWeight::first_wrong]; wrong != 0) {
      job.refuse_element(what, static_cast<Index>(~wrong), "is negative, infinite or NaN");
    }
    here.sums[0] = count;
    return here;
  });
  if (totals.sums[0] == 0) return checked;
  checked.greatest = from_ordered_bits(totals.maxima[SurveyWeight::greatest]);
  checked.least = from_ordered_bits(~totals.maxima[SurveyWeight::least]);
  if (checked.greatest == 0) return checked;
  const int bits = std::min(52, 61 - std::ilogb(static_cast<double>(totals.sums[0])));
  const int exponent = bits - 1 - std::ilogb(checked.greatest);
  checked.factors[0] = std::ldexp(1.0, exponent / 2);
  checked.factors[1] = std::ldexp(1.0, exponent - exponent / 2);
  return checked;
}

}  // namespace

CheckedWeights check_point_weights(const ColorJob& job) {
  if (job.weights_per_point == 0) return {};
  CheckedWeights weights = check_weights(job, job.options.weights, "weight");
  if (weights.greatest == 0) job.refuse("the weights are all zero");
  return weights;
}

CheckedWeights check_edge_weights(const ColorJob& job) {
  if (!job.has_edge_weights) return {};
  return check_weights(job, job.options.edge_weights, "edge weight");
}

}  // namespace runnel::detail
