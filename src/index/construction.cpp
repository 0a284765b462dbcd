// Sets that are made on the host from what the caller gives.

#include <cstring>
#include <limits>
#include <utility>

#include "core/errors.hpp"
#include "index/state.hpp"
#include "index/table_writer.hpp"

namespace runnel::detail {
namespace {

RawSets set_of_runs(int dimensions, const Frame& frame, std::vector<Run> runs) {
  normalize(runs);
  TableWriter writer;
  for (const Run run : runs) writer.add(0, run);
  return given_sets(Sets::of_table(dimensions, writer.finish(frame, 1)));
}

}  // namespace

RawSets given_sets(Sets value) {
  RawSets raw{std::make_shared<SetState>(), value.dimensions, 0, static_cast<Index>(value.pieces)};
  raw.state->given = true;
  raw.state->value = std::move(value);
  return raw;
}

RawSets set_of_points(int dimensions, const void* coordinates, std::size_t count) {
  const std::size_t point_bytes = sizeof(Index) * dimensions;
  const auto place = [&](std::size_t i) {
    Place at{};
    std::memcpy(at.values + max_axes - dimensions,
                static_cast<const std::byte*>(coordinates) + i * point_bytes, point_bytes);
    return at;
  };
  Region bounds{};
  for (std::size_t i = 0; i < count; ++i) {
    Region cell{place(i), place(i)};
    for (Index& end : cell.end.values) {
      if (end == std::numeric_limits<Index>::max()) {
        throw_error(ErrorCode::invalid_argument,
                    "from_points: point {} has the coordinate 2^63 - 1, which no box can hold", i);
      }
      ++end;
    }
    bounds = enclose(bounds, cell);
  }
  check_bounds("from_points", dimensions, bounds);

  const Frame frame = set_frame(dimensions, bounds);
  std::vector<Run> runs(count);
  for (std::size_t i = 0; i < count; ++i) runs[i].first = runs[i].last = frame.key(place(i));
  return set_of_runs(dimensions, frame, std::move(runs));
}

RawSets set_of_regions(int dimensions, std::span<const Region> regions) {
  Region bounds{};
  for (const Region& region : regions) bounds = enclose(bounds, region);
  check_bounds("IndexSpace", dimensions, bounds);

  if (regions.size() <= max_boxes) {
    std::vector<Region> disjoint;
    for (const Region& region : regions) {
      if (is_empty(region)) continue;
      cut_out(disjoint, region);
      disjoint.push_back(region);
    }
    BoxList list;
    list.add_piece(disjoint);
    return given_sets(Sets::of_boxes(dimensions, std::move(list)));
  }

  const Frame frame = set_frame(dimensions, bounds);
  std::vector<Run> runs;
  for (const Region& region : regions) {
    const Rows rows(frame, region);
    for (Count row = 0; row < rows.count(); ++row) runs.push_back(rows[row]);
  }
  return set_of_runs(dimensions, frame, std::move(runs));
}

RawSets piece_of(const RawSets& sets, Index piece) {
  if (piece < 0 || piece >= sets.count) {
    throw_error(ErrorCode::invalid_argument, "Partition: there is no piece {} among {} pieces",
                piece, sets.count);
  }
  return {sets.state, sets.dimensions, sets.first + piece, 1};
}

}  // namespace runnel::detail
