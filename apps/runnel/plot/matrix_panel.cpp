#include "plot/matrix_panel.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace runnel::command {

MatrixPicture::MatrixPicture(std::span<const std::int32_t> colors, Index pieces)
    : colors_(colors),
      side_(std::clamp<Index>(std::ssize(colors), 1, 140)),
      first_rows_(pieces + 1),
      counts_(2 * side_ * side_) {
  for (const std::int32_t color : colors) ++first_rows_[color + 1];
  std::partial_sum(first_rows_.begin(), first_rows_.end(), first_rows_.begin());
  std::vector<Index> next = first_rows_;
  places_.reserve(colors.size());
  for (const std::int32_t color : colors) {
    places_.push_back(static_cast<std::uint8_t>(next[color]++ * side_ / std::ssize(colors)));
  }
}

void MatrixPicture::add(Index row, Index column) {
  const Index layer = colors_[row] == colors_[column] ? 0 : side_;
  ++counts_[(layer + places_[row]) * side_ + places_[column]];
}

Panel MatrixPicture::draw() const {
  const auto rows = static_cast<double>(first_rows_.back());
  std::string shapes;
  for (std::size_t piece = 0; piece + 1 < first_rows_.size(); ++piece) {
    const double begin = static_cast<double>(first_rows_[piece]) / rows * panel_side;
    const double end = static_cast<double>(first_rows_[piece + 1]) / rows * panel_side;
    if (!(end - begin >= 0.5)) continue;
    shapes += fmt::format(
        "<rect x='{0:.2f}' y='{0:.2f}' width='{1:.2f}' height='{1:.2f}' fill='{2}' opacity='0.5'>"
        "<title>piece {3}</title></rect>\n",
        begin, end - begin, fill_of_piece(static_cast<Index>(piece)), piece);
  }
  const double fullest = std::log1p(std::ranges::max(counts_));
  for (const Index layer : {0, 1}) {
    shapes += fmt::format("<g fill='{}' transform='scale({})' shape-rendering='crispEdges'>\n",
                          layer == 0 ? "#222" : "#d11", panel_side / static_cast<double>(side_));
    for (Index square = 0; square < side_ * side_; ++square) {
      const double count = counts_[layer * side_ * side_ + square];
      if (count == 0) continue;
      shapes += fmt::format("<path d='M{},{}h1v1h-1z' opacity='{:.2f}'/>\n", square % side_,
                            square / side_, 0.3 + 0.7 * std::log1p(count) / fullest);
    }
    shapes += "</g>\n";
  }
  shapes += fmt::format("<rect width='{0}' height='{0}' fill='none' stroke='#888'/>\n", panel_side);
  return {.shapes = shapes};
}

}  // namespace runnel::command
