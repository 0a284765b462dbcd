#include "runnel/grid.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <tuple>

#include "core/errors.hpp"
#include "core/internal.hpp"
#include "halo/grid_blocks.hpp"
#include "halo/list_exchange.hpp"

namespace runnel::detail {

struct GridState {
  GridState(int axes, const Region& box, const Queue& queue, int rank, RankLists sent,
            RankLists received, std::shared_ptr<HaloTransport> transport, std::string_view name)
      : dimensions(axes),
        bounds(box),
        exchange(queue, rank, std::move(sent), std::move(received), std::move(transport),
                 std::string(name.empty() ? "grid" : name)) {}

  const int dimensions;
  const Region bounds;
  ListExchange exchange;
};

namespace {

Index points_in(const Region& region) {
  return box_volume(region.begin.values, region.end.values, max_axes);
}

/// Part of a patch along the last axis.
struct Line {
  int rank;
  std::array<Index, max_axes> first_ghost;
  Index place, length;
};

/// The patches' lines, placed in an array with those bounds. Both ends of a message put them in the
/// order of their ghosts, so that whole planes of ghosts arrive as they lie.
std::vector<Line> list_lines(const std::vector<GridBlocks::Patch>& patches,
                             Region GridBlocks::Patch::*part, const Region& bounds) {
  constexpr int last = max_axes - 1;
  const Shape<max_axes> shape(bounds);
  std::vector<Line> lines;
  for (const GridBlocks::Patch& patch : patches) {
    Region firsts = patch.ghosts;
    const Index length = firsts.end[last] - firsts.begin[last];
    firsts.end[last] -= length - 1;
    const Index shift = shape.offset((patch.*part).begin);
    walk_box(firsts, 0, points_in(firsts), [&](const Place& ghost) {
      Place point = bounds.begin;
      for (int axis = 0; axis < last; ++axis) point[axis] += ghost[axis] - firsts.begin[axis];
      lines.push_back(
          {patch.rank, std::to_array(ghost.values), shift + shape.offset(point), length});
    });
  }
  std::ranges::sort(lines, {},
                    [](const Line& line) { return std::tie(line.rank, line.first_ghost); });
  return lines;
}

/// The host copies each line as one run, where a GPU wants a thread for each point.
RankLists list_points(std::span<const Line> lines, int rank, Device device) {
  const bool has_runs = is_host(device);
  RankLists lists;
  std::vector<Index> places, starts = {0};
  Index first_run = 0;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const Line& line = lines[i];
    for (Index k = 0; k < (has_runs ? 1 : line.length); ++k) places.push_back(line.place + k);
    starts.push_back(starts.back() + line.length);
    if (i + 1 < lines.size() && lines[i + 1].rank == line.rank) continue;
    lists.add(line.rank, starts.back() - lists.size());
    if (line.rank == rank) lists.own_runs = {first_run, std::ssize(places) - first_run};
    first_run = std::ssize(places);
  }
  lists.rows = Array<Index>(places, "grid lists");
  if (has_runs) lists.starts = Array<Index>(starts, "grid lists");
  return lists;
}

/// See RankLists::stretches. A block between two others along the first axis has two.
std::vector<Stretch> find_stretches(std::span<const Line> lines, int rank) {
  std::vector<Stretch> stretches;
  for (const Line& line : lines) {
    if (line.rank == rank) continue;
    if (stretches.empty() || stretches.back().first + stretches.back().length != line.place) {
      if (stretches.size() == 2) return {};
      stretches.push_back({line.place, 0});
    }
    stretches.back().length += line.length;
  }
  return stretches;
}

/// Peels both ends of one axis after another off the block.
void split_block(RawGrid& grid, const GridShape& shape) {
  Region& rest = grid.interior = grid.owned;
  for (int axis = 0; axis < max_axes; ++axis) {
    Region low = rest, high = rest;
    low.end[axis] = rest.begin[axis] =
        std::min(rest.begin[axis] + shape.ghosts[axis], rest.end[axis]);
    high.begin[axis] = rest.end[axis] =
        std::max(rest.end[axis] - shape.ghosts[axis], rest.begin[axis]);
    for (const Region& end : {low, high}) {
      if (points_in(end) > 0) grid.rim.push_back(end);
    }
  }
}

std::string describe_bounds(const Region& bounds, int first_axis, int axes) {
  const auto of = [&](const Place& place) {
    return std::span(place.values).subspan(first_axis, axes);
  };
  return fmt::format("({}) to ({})", fmt::join(of(bounds.begin), ", "),
                     fmt::join(of(bounds.end), ", "));
}

void check_bounds(const GridState& grid, const GridOperand& array, std::size_t place) {
  const int own_first = max_axes - grid.dimensions, first = max_axes - array.dimensions;
  bool fits = array.dimensions >= grid.dimensions;
  for (int axis = 0; fits && axis < grid.dimensions; ++axis) {
    fits = array.bounds.begin[first + axis] == grid.bounds.begin[own_first + axis] &&
           array.bounds.end[first + axis] == grid.bounds.end[own_first + axis];
  }
  if (fits) return;
  throw_error(
      ErrorCode::invalid_argument,
      "Grid::update: array {} goes from {}, but this rank's bounds from {}; use make_array()",
      place, describe_bounds(array.bounds, first, array.dimensions),
      describe_bounds(grid.bounds, own_first, grid.dimensions));
}

}  // namespace

RawGrid make_grid_block(const Queue& queue, const GridShape& shape, int rank, int ranks,
                        std::shared_ptr<HaloTransport> transport, std::string_view name) {
  const GridBlocks blocks(shape, rank, ranks);
  RawGrid grid{.owned = blocks.owned(), .bounds = blocks.owned()};
  for (int axis = 0; axis < max_axes && points_in(grid.owned) > 0; ++axis) {
    grid.bounds.begin[axis] -= shape.ghosts[axis];
    grid.bounds.end[axis] += shape.ghosts[axis];
  }
  points_in(grid.bounds);  // It throws if they are too many.
  split_block(grid, shape);
  const std::vector<Line> out = list_lines(blocks.sent(), &GridBlocks::Patch::owned, grid.bounds);
  const std::vector<Line> in =
      list_lines(blocks.received(), &GridBlocks::Patch::ghosts, grid.bounds);
  RankLists received = list_points(in, rank, queue.device());
  if (!is_host(queue.device())) received.stretches = find_stretches(in, rank);
  grid.state = std::make_shared<GridState>(static_cast<int>(shape.dimensions), grid.bounds, queue,
                                           rank, list_points(out, rank, queue.device()),
                                           std::move(received), std::move(transport), name);
  return grid;
}

Event GridAccess::update(GridState& state, std::span<const GridArray> arrays,
                         const std::function<void()>& meanwhile, const LaunchOptions& options) {
  std::vector<ListExchange::Operand> operands;
  operands.reserve(arrays.size());
  for (const GridArray& each : arrays) {
    const GridOperand& array = each.raw_;
    RawRows rows = array.elements;
    for (int axis = max_axes - array.dimensions + state.dimensions; axis < max_axes; ++axis) {
      rows.row_bytes *= static_cast<std::size_t>(array.bounds.end[axis] - array.bounds.begin[axis]);
    }
    operands.push_back({rows, rows.array});
  }
  const auto check = [&] {
    for (std::size_t i = 0; i < arrays.size(); ++i) check_bounds(state, arrays[i].raw_, i);
  };
  return state.exchange.run(ExchangeKind::update, operands, options, check, meanwhile);
}

}  // namespace runnel::detail
