// What the host can ask of a set.

#include <algorithm>

#include "core/errors.hpp"
#include "index/state.hpp"
#include "runnel/detail/raw_partitioning.hpp"

namespace runnel::detail {
namespace {

/// How many points of a box precede a place.
Count points_before(const Region& region, const Place& place) {
  Count before = 0;
  Count slab = volume(region);
  for (int axis = 0; axis < max_axes; ++axis) {
    slab /= extent(region, axis);
    const Index at = std::clamp(place[axis], region.begin[axis], region.end[axis]);
    before += static_cast<Count>(at - region.begin[axis]) * slab;
    if (at != place[axis] || at == region.end[axis]) break;
  }
  return before;
}

}  // namespace

Sets value_of(const RawSets& sets) {
  const auto count = static_cast<Count>(sets.count);
  if (!sets.state) return {.dimensions = sets.dimensions, .pieces = count};
  return sets.state->value.slice(sets.first, count);
}

Sets await_value(const RawSets& sets) {
  ready_event(sets).wait();
  return value_of(sets);
}

std::optional<Sets> peek_value(const RawSets& sets) {
  if (!ready_event(sets).done()) return std::nullopt;
  // Work that failed has left no value.
  if (sets.state && !sets.state->value.table && !sets.state->value.boxes) return std::nullopt;
  return value_of(sets);
}

Event ready_event(const RawSets& sets) { return sets.state ? sets.state->ready : Event{}; }

PartitionReport report_of(const RawSets& sets) {
  ready_event(sets).wait();
  return sets.state ? sets.state->report : SetState{}.report;
}

std::vector<Index> piece_volumes(const RawSets& sets) {
  const Sets value = await_value(sets);
  std::vector<Index> volumes(value.pieces);
  for (Count k = 0; k < value.pieces; ++k) volumes[k] = static_cast<Index>(value.volume(k));
  return volumes;
}

std::vector<Index> piece_offsets(const RawSets& sets) {
  std::vector<Index> offsets = piece_volumes(sets);
  offsets.insert(offsets.begin(), 0);
  for (std::size_t k = 1; k < offsets.size(); ++k) {
    if (__builtin_add_overflow(offsets[k - 1], offsets[k], &offsets[k])) {
      throw_error(ErrorCode::invalid_argument,
                  "Partition: the pieces have 2^63 points or more in all, too many to number");
    }
  }
  return offsets;
}

Index set_volume(const RawSets& set) { return static_cast<Index>(await_value(set).volume(0)); }

Region set_bounds(const RawSets& set) { return tight_bounds(await_value(set)); }

Index set_rank(const RawSets& set, const Place& place) {
  const Sets value = await_value(set);
  if (value.table) {
    const Frame& frame = value.table->frame();
    return frame.holds(place) ? value.view(Device{}).rank(frame.key(place)) : -1;
  }
  bool found = false;
  Count before = 0;
  for (const Region& region : value.regions(0)) {
    found = found || holds(region, place);
    before += points_before(region, place);
  }
  return found ? static_cast<Index>(before) : -1;
}

std::vector<Region> set_regions(const RawSets& set) {
  const Sets value = await_value(set);
  return regions_of(value.dimensions == 1 ? tabulate(value) : value, 0);
}

std::size_t set_storage_bytes(const RawSets& set) {
  const Sets value = await_value(set);
  return value.table ? value.size().bytes() : value.regions(0).size_bytes();
}

bool same_points(const RawSets& left, const RawSets& right) {
  const Sets a = await_value(left);
  const Sets b = await_value(right);
  if (a.volume(0) != b.volume(0)) return false;
  if (!a.table || !b.table) {
    // Both lists are disjoint, so the overlaps add up to the volume only if the sets are equal.
    Count common = 0;
    const std::vector<Region> others = regions_of(b, 0);
    for (const Region& region : regions_of(a, 0)) {
      for (const Region& other : others) common += volume(overlap(region, other));
    }
    return common == a.volume(0);
  }
  const Frame& frame = a.table->frame();
  return runs_of(a, 0) == runs_of(tabulate(b, frame, region_of(frame)), 0);
}

}  // namespace runnel::detail
