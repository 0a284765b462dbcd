#include "halo/grid_blocks.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <optional>
#include <tuple>

#include "core/errors.hpp"
#include "runnel/detail/bits.hpp"
#include "runnel/detail/host_loop.hpp"

namespace runnel::detail {
namespace {

constexpr Index widest_ghosts = 1024, farthest_grid_point = Index{1} << 61;

void check_shape(const GridShape& shape) {
  for (int axis = max_axes - static_cast<int>(shape.dimensions), shown = 0; axis < max_axes;
       ++axis, ++shown) {
    const Index begin = shape.points.begin[axis], end = shape.points.end[axis];
    if (begin >= end || begin < -farthest_grid_point || end > farthest_grid_point) {
      throw_error(ErrorCode::invalid_argument,
                  "make_grid: axis {} is [{}, {}); give at least one point, within 2^61 of zero",
                  shown, begin, end);
    }
    if (shape.ghosts[axis] < 0 || shape.ghosts[axis] > widest_ghosts) {
      throw_error(ErrorCode::invalid_argument,
                  "make_grid: axis {} has {} ghosts; give from 0 to {}", shown, shape.ghosts[axis],
                  widest_ghosts);
    }
  }
}

/// Calls visit() for each way to fill in the zeros of `blocks` from `axis` on, so that those axes
/// have `ranks` blocks in all. Ways that cut earlier axes more come first.
template <class Visit>
void for_each_cut(std::array<Index, max_axes> blocks, int axis, Index ranks, const Visit& visit) {
  if (axis == max_axes) return ranks == 1 ? visit(blocks) : void();
  const Index given = blocks[axis];
  for (Index count = ranks; count > 0; --count) {
    if (ranks % count != 0 || (given != 0 && count != given)) continue;
    blocks[axis] = count;
    for_each_cut(blocks, axis + 1, ranks / count, visit);
  }
}

}  // namespace

GridBlocks::GridBlocks(const GridShape& shape, int rank, int ranks) : shape_(shape) {
  check_shape(shape);
  choose_blocks(ranks);
  for (int axis = max_axes - 1; axis >= 0; --axis) {
    own_[axis] = rank % shape_.blocks[axis];
    rank /= static_cast<int>(shape_.blocks[axis]);
  }
}

// The best cut leaves the fewest blocks empty, and then has the fewest ghosts between blocks.
void GridBlocks::choose_blocks(int ranks) {
  const auto given = std::to_array(shape_.blocks);
  std::optional<std::pair<Index, double>> best;
  for_each_cut(given, 0, ranks, [&](const std::array<Index, max_axes>& blocks) {
    std::pair<Index, double> cost(-1, 0);
    for (int axis = 0; axis < max_axes; ++axis) {
      cost.first *= std::min(blocks[axis], extent(axis));
      const Index cuts = blocks[axis] == 1 ? 0 : blocks[axis] - 1 + shape_.periodic[axis];
      cost.second += static_cast<double>(cuts * std::max<Index>(shape_.ghosts[axis], 1)) /
                     static_cast<double>(extent(axis));
    }
    if (best && cost >= *best) return;
    best = cost;
    std::ranges::copy(blocks, shape_.blocks);
  });
  if (best) return;
  throw_error(ErrorCode::invalid_argument,
              "make_grid: blocks of ({}) cannot multiply to {} ranks; give 0 for an axis that "
              "Runnel may choose",
              fmt::join(std::span(given).last(shape_.dimensions), ", "), ranks);
}

Index GridBlocks::start_of(int axis, Index block) const {
  return shape_.points.begin[axis] + slice_start(extent(axis), shape_.blocks[axis], block);
}

Region GridBlocks::owned() const {
  Region block{};
  for (int axis = 0; axis < max_axes; ++axis) {
    block.begin[axis] = start_of(axis, own_[axis]);
    block.end[axis] = start_of(axis, own_[axis] + 1);
  }
  return block;
}

std::vector<GridBlocks::Span> GridBlocks::spans_of(int axis, Index block) const {
  const Index first = start_of(axis, block), past = start_of(axis, block + 1);
  const Index origin = shape_.points.begin[axis], period = extent(axis);
  Index at = first - shape_.ghosts[axis], end = past + shape_.ghosts[axis];
  if (shape_.periodic[axis] == 0) {
    at = std::max(at, origin);
    end = std::min(end, origin + period);
  }
  std::vector<Span> spans;
  for (; first < past && at < end; at += spans.back().length) {
    const Index wrapped = origin + ((at - origin) % period + period) % period;
    const Index owner = bisect(Index{0}, shape_.blocks[axis],
                               [&](Index each) { return start_of(axis, each + 1) <= wrapped; });
    const Index length = std::min(start_of(axis, owner + 1) - wrapped, end - at);
    spans.push_back({block, owner, at, wrapped, length, at == first});
  }
  return spans;
}

std::vector<GridBlocks::Patch> GridBlocks::patches(const Spans& spans,
                                                   Index Span::*other_end) const {
  std::size_t choices = 1;
  for (const std::vector<Span>& along : spans) choices *= along.size();
  std::vector<Patch> found;
  for (std::size_t choice = 0; choice < choices; ++choice) {
    Patch patch{};
    int axes_outside = 0;
    std::size_t rest = choice;
    for (int axis = 0; axis < max_axes; rest /= spans[axis++].size()) {
      const Span& span = spans[axis][rest % spans[axis].size()];
      patch.rank = static_cast<int>(patch.rank * shape_.blocks[axis] + span.*other_end);
      patch.ghosts.end[axis] = (patch.ghosts.begin[axis] = span.begin) + span.length;
      patch.owned.end[axis] = (patch.owned.begin[axis] = span.owners_begin) + span.length;
      axes_outside += span.is_owned ? 0 : 1;
    }
    if (axes_outside == 1 || (axes_outside > 1 && shape_.corners != 0)) found.push_back(patch);
  }
  std::ranges::sort(found, {}, [](const Patch& patch) {
    return std::tuple(patch.rank, std::to_array(patch.ghosts.begin.values));
  });
  return found;
}

std::vector<GridBlocks::Patch> GridBlocks::received() const {
  Spans spans;
  for (int axis = 0; axis < max_axes; ++axis) spans[axis] = spans_of(axis, own_[axis]);
  return patches(spans, &Span::owner);
}

std::vector<GridBlocks::Patch> GridBlocks::sent() const {
  Spans spans;
  for (int axis = 0; axis < max_axes; ++axis) {
    for (Index block = 0; block < shape_.blocks[axis]; ++block) {
      std::ranges::copy_if(spans_of(axis, block), std::back_inserter(spans[axis]),
                           [&](const Span& span) { return span.owner == own_[axis]; });
    }
  }
  return patches(spans, &Span::receiver);
}

}  // namespace runnel::detail
