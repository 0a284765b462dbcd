// The scratch in which an operation is one tile. These mirror the shares that its steps take.

#include <algorithm>

#include "core/errors.hpp"
#include "partition/collecting.hpp"
#include "partition/dispatch.hpp"
#include "partition/target_lookups.hpp"
#include "runnel/scratch_estimates.hpp"

namespace runnel::detail {
namespace {

/// Sizes are reckoned in floating point, where vast spaces cannot overflow them.
using Bytes = double;

Bytes as_bytes(Count count) { return static_cast<Bytes>(count); }

ScratchEstimate estimate(Device device, Bytes wanted) {
  const auto most = static_cast<Bytes>(std::max(device.memory_bytes(), 2 * least_scratch));
  const auto upper = static_cast<std::size_t>(std::min(wanted + 2 * least_scratch, most));
  return {device, least_scratch, divide_up(upper, scratch_alignment) * scratch_alignment,
          scratch_alignment};
}

/// For `items` runs that lie in `keys` keys, or anywhere if that is `none`.
Bytes collecting_bytes(Count items, Count pieces, Count keys, bool single_points) {
  const Count chunks = keys / chunk_keys + 2;
  if (single_points && pieces > 0 && suits_canvas(pieces, chunks, items)) {
    return as_bytes(pieces) * as_bytes(chunks) * canvas_cell_bytes;
  }
  // A list takes half of what there is, and each run may begin one cell, or three.
  return as_bytes(items) * (single_points ? 2 * cell_bytes : 4 * cell_bytes);
}

/// Labels or an index of runs, whichever is smaller, take half of what there is.
Bytes lookup_bytes(Count keys, Count segments) {
  return 2 * std::min(as_bytes(keys) * sizeof(Word), as_bytes(segments) * indexed_run_bytes);
}

/// For `entries` in all the operands. A union has two units for each, and each may give two cells.
Bytes pairing_bytes(Count entries) {
  return as_bytes(entries) * 2 * (4 * sizeof(PairCell) + cell_bytes);
}

/// What is known of input sets without waiting. Pending ones are taken to be as large as `guess`.
struct Known {
  Count keys, points, entries, segments;

  Known(const RawSets& sets, Count guess)
      : keys(none), points(guess), entries(guess / 64), segments(guess) {
    const std::optional<Sets> value = peek_value(sets);
    if (!value) return;
    keys = volume(value->hull());
    points = value->total_volume();
    entries = value->table ? value->size().entries : 3 * value->pieces;
    segments = entries + (value->table ? 4 * value->size().words : 0);
  }
};

/// The guess for pending sets when there is no field to go by.
constexpr Count pending_points = Count{1} << 26;

/// Calls `wanted(rows, entries)` for the largest piece of the relation on each device.
template <class Wanted>
std::vector<ScratchEstimate> estimate_over(const RawRelation& relation, const RawSets& sources,
                                           const RawSets& other, const Wanted& wanted) {
  std::vector<ScratchEstimate> estimates;
  const auto add = [&](Device device, Count rows, Count entries) {
    if (device.kind() == DeviceKind::host) return;
    const bool counted =
        relation.kind == RelationKind::csr || relation.kind == RelationKind::ranges;
    // The rows' counts take an eighth of what there is.
    const Bytes counts = counted ? as_bytes(rows) * sizeof(Count) : 0;
    const ScratchEstimate one =
        estimate(device, std::max(counts + wanted(rows, entries), 8 * counts));
    const auto same = std::find_if(estimates.begin(), estimates.end(),
                                   [&](const ScratchEstimate& e) { return e.device == device; });
    if (same == estimates.end()) return estimates.push_back(one);
    same->upper_bound = std::max(same->upper_bound, one.upper_bound);
  };
  if (relation.kind == RelationKind::affine) {
    const Count points = Known(sources, pending_points).points;
    add(home_of({&sources, &other}), points, points);
  }
  for (const FieldPiece& piece : relation.field.pieces) {
    if (is_empty(piece.layout)) continue;
    const RawArray& entries = relation.kind == RelationKind::csr ? relation.columns : piece.values;
    add(home_of(relation, piece),
        piece.points.size() > 0 ? piece.points.size() : volume(piece.layout), entries.size());
  }
  return estimates;
}

std::vector<ScratchEstimate> estimate_at(Device device, Bytes wanted) {
  if (device.kind() == DeviceKind::host) return {};
  return {estimate(device, wanted)};
}

}  // namespace

std::vector<ScratchEstimate> estimate_by_field(const RawSets& space, const RawRelation& colors,
                                               Index count) {
  if (count < 0) {
    throw_error(ErrorCode::invalid_argument,
                "by_field_scratch: the number of colours is {}, which is negative", count);
  }
  return estimate_over(colors, space, space, [&](Count rows, Count /*entries*/) {
    const Known known(space, rows);
    return collecting_bytes(std::min(rows, known.points), count, std::min(rows, known.keys), true);
  });
}

std::vector<ScratchEstimate> estimate_image(const RawRelation& relation, const RawSets& sources,
                                            const RawSets& within) {
  return estimate_over(relation, sources, within, [&](Count rows, Count entries) {
    // Sources that overlap read a row more than once.
    const Bytes share = as_bytes(Known(sources, rows).points) / as_bytes(std::max<Count>(rows, 1));
    const Bytes items = std::min(share, as_bytes(sources.count)) * as_bytes(entries);
    return collecting_bytes(static_cast<Count>(std::min(items, 0x1p62)), sources.count,
                            Known(within, 0).keys, relation.kind != RelationKind::ranges);
  });
}

std::vector<ScratchEstimate> estimate_preimage(const RawRelation& relation, const RawSets& targets,
                                               const RawSets& within) {
  return estimate_over(relation, within, targets, [&](Count rows, Count entries) {
    const Known known(targets, rows);
    const Count keys = relation.kind == RelationKind::ranges ? none : known.keys;
    return lookup_bytes(keys, known.segments) +
           collecting_bytes(entries, targets.count, rows, true);
  });
}

std::vector<ScratchEstimate> estimate_set_operation(const RawSets& left, const RawSets& right) {
  const auto entries = [](const RawSets& sets, const RawSets& other) {
    return Known(sets, pending_points).entries * (sets.count == 1 ? other.count : 1);
  };
  return estimate_at(home_of({&left, &right}),
                     pairing_bytes(entries(left, right) + entries(right, left)));
}

std::vector<ScratchEstimate> estimate_fold(const RawSets& sets) {
  const Known known(sets, pending_points);
  return estimate_at(home_of({&sets}), pairing_bytes(2 * known.entries) +
                                           collecting_bytes(known.segments, 1, none, false));
}

}  // namespace runnel::detail

namespace runnel {

std::vector<ScratchEstimate> rough_scratch(Operation operation, Index source_points,
                                           Index target_points, Index pieces) {
  using namespace detail;
  if (source_points < 0 || target_points < 0 || pieces < 0) {
    throw_error(ErrorCode::invalid_argument,
                "rough_scratch: {} source points, {} target points and {} pieces; none may be "
                "negative",
                source_points, target_points, pieces);
  }
  const auto sources = static_cast<Count>(source_points);
  const auto targets = static_cast<Count>(target_points);
  // Nothing is known of how the points lie, so they may have to be sorted.
  Bytes wanted = collecting_bytes(sources, pieces, none, true);
  if (operation == Operation::preimage) {
    wanted += lookup_bytes(none, targets);
  } else if (operation == Operation::set) {
    wanted = pairing_bytes(sources + targets);
  } else if (operation != Operation::by_field && operation != Operation::image) {
    throw_error(ErrorCode::invalid_argument,
                "rough_scratch: the operation must be by_field, image, preimage or set");
  }

  std::vector<Device> candidates = devices();
  std::erase(candidates, default_device());
  candidates.insert(candidates.begin(), default_device());
  std::vector<ScratchEstimate> estimates;
  for (const Device device : candidates) {
    if (device.kind() != DeviceKind::host) estimates.push_back(estimate(device, wanted));
  }
  return estimates;
}

}  // namespace runnel
