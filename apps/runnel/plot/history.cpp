#include "plot/history.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace runnel::command {
namespace {

constexpr double chart_left = 46, chart_right = panel_side - 24, chart_top = 6;
constexpr double chart_bottom = 380;

/// The least of 1, 2, 5, 10, 20 and so on that divides the span into at most so many steps.
Index round_step(Index span, Index steps) {
  for (Index power = 1;; power *= 10) {
    for (const Index step : {power, 2 * power, 5 * power}) {
      if (step * steps >= span) return step;
    }
  }
}

}  // namespace

void History::add(Index iterations, double residual) {
  constexpr std::size_t most_samples = 1024;
  if (iterations < samples_.back().iterations + least_gap_ || !std::isnormal(residual)) return;
  samples_.push_back({iterations, residual});
  if (samples_.size() < most_samples) return;
  for (std::size_t k = 0; k < most_samples / 2; ++k) samples_[k] = samples_[2 * k];
  samples_.resize(most_samples / 2);
  least_gap_ = std::max<Index>(1, iterations / std::ssize(samples_));
}

Panel History::draw(Index iterations, double residual, double tolerance) const {
  std::vector<Sample> samples = samples_;
  std::erase_if(samples, [&](const Sample& sample) { return sample.iterations >= iterations; });
  // An exact solution is drawn at the level of rounding.
  samples.push_back({iterations, std::isnormal(residual) ? residual : 1e-16});
  auto [least, greatest] = std::ranges::minmax(samples, {}, &Sample::residual);
  if (tolerance > 0) least.residual = std::min(least.residual, tolerance);
  const auto highest = static_cast<Index>(std::ceil(std::log10(greatest.residual)));
  const auto lowest =
      std::min(highest - 1, static_cast<Index>(std::floor(std::log10(least.residual))));
  const Index last = std::max<Index>(iterations, 1);
  const auto x_of = [&](Index at) {
    return std::lerp(chart_left, chart_right, static_cast<double>(at) / static_cast<double>(last));
  };
  const auto y_of = [&](double decade) {
    return std::lerp(
        chart_top, chart_bottom,
        (static_cast<double>(highest) - decade) / static_cast<double>(highest - lowest));
  };

  std::string shapes;
  for (Index decade = highest; decade >= lowest; decade -= round_step(highest - lowest, 12)) {
    shapes += fmt::format(
        "<path d='M{0},{1:.1f}H{2}' stroke='#ddd'/>"
        "<text x='{0}' y='{1:.1f}' dx='-6' dy='4' text-anchor='end'>1e{3}</text>\n",
        chart_left, y_of(static_cast<double>(decade)), chart_right, decade);
  }
  for (Index at = 0; at <= last; at += round_step(last, 6)) {
    shapes += fmt::format(
        "<path d='M{0:.1f},{1}V{2}' stroke='#ddd'/>"
        "<text x='{0:.1f}' y='{2}' dy='18' text-anchor='middle'>{3}</text>\n",
        x_of(at), chart_top, chart_bottom, at);
  }
  shapes += fmt::format("<text x='{}' y='{}' dy='38' text-anchor='middle'>iteration</text>\n",
                        (chart_left + chart_right) / 2, chart_bottom);
  if (tolerance > 0 && std::log10(tolerance) < static_cast<double>(highest)) {
    shapes += fmt::format(
        "<path d='M{0},{1:.1f}H{2}' stroke='#d11' stroke-dasharray='5 4'/>"
        "<text x='{0}' y='{1:.1f}' dx='6' dy='-5' fill='#d11'>tolerance</text>\n",
        chart_left, y_of(std::log10(tolerance)), chart_right);
  }
  shapes +=
      "<polyline fill='none' stroke='#1f6fb5' stroke-width='2' stroke-linejoin='round' points='";
  for (const Sample& sample : samples) {
    shapes +=
        fmt::format("{:.1f},{:.1f} ", x_of(sample.iterations), y_of(std::log10(sample.residual)));
  }
  return {fmt::format("|b - Ax| / |b|: {:.1e} after {} iteration{}", residual, iterations,
                      iterations == 1 ? "" : "s"),
          shapes + "'/>\n", chart_bottom + 40};
}

}  // namespace runnel::command
