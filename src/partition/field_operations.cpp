// Submits by-field, image and preimage: one job for each device that holds a part of the field.

#include <algorithm>
#include <limits>
#include <optional>
#include <utility>

#include "core/errors.hpp"
#include "partition/algebra.hpp"
#include "partition/bound_relation.hpp"
#include "partition/dispatch.hpp"
#include "partition/packed_fields.hpp"

namespace runnel::detail {
namespace {

struct DevicePart {
  Device device;
  BoundRelation relation;
};

/// There is always a part. It is on `otherwise` if the relation has no data.
std::vector<DevicePart> split(const RawRelation& relation, Device otherwise,
                              const PartitionOptions& options) {
  BoundRelation bare{relation.kind, relation.index_type, relation.offset_type,
                     static_cast<Count>(relation.per_row), relation.map};
  bare.columns = relation.columns.view(Access::read);
  if (relation.kind == RelationKind::affine) bare.pieces.emplace_back();

  std::vector<DevicePart> parts;
  for (const FieldPiece& piece : relation.field.pieces) {
    piece.values.check_current(Access::read);
    if (is_empty(piece.layout)) continue;
    const Device device = options.device.value_or(home_of(relation, piece));
    auto part = std::find_if(parts.begin(), parts.end(),
                             [&](const DevicePart& other) { return other.device == device; });
    if (part == parts.end()) part = parts.insert(part, {device, bare});
    part->relation.pieces.push_back({piece.values.view(Access::read), piece.layout, piece.domain});
  }
  if (parts.empty()) parts.push_back({otherwise, bare});
  return parts;
}

/// `compute(work, part of the relation)` gives that part's share of the result.
template <class Compute>
RawSets submit_over(const RawRelation& relation, SetRequest request,
                    const PartitionOptions& options, const Compute& compute) {
  const Device otherwise = home_of({&request.inputs.front(), &request.inputs.back()});
  request.inputs.push_back(relation.field.covered);  // It follows every domain.
  std::vector<RawSets> results;
  for (const DevicePart& part : split(relation, otherwise, options)) {
    results.push_back(submit_sets(
        request, part.device, options,
        [compute, own = part.relation](Workspace& work) { return compute(work, own); }));
  }
  // The parts of a field cover different points, so their preimages do.
  const bool disjoint = request.operation != Operation::image;
  return submit_merge(std::move(request), std::move(results), disjoint, options);
}

void check_colors(Index count) {
  if (0 <= count && count <= max_pieces) return;
  throw_error(ErrorCode::invalid_argument,
              "partition_by_field: the number of colours is {}, and must be from 0 to {}", count,
              max_pieces);
}

RawSets submit_lookup(const SetRequest& request, const RawRelation& relation,
                      const RawSets& targets, const RawSets& within,
                      const PartitionOptions& options) {
  if (is_packed(relation.field)) {
    const Unpacked two(relation, options);
    return two.points_at(submit_preimage(two.rows, targets, two.all_places, two.options), within);
  }
  return submit_over(relation, request, options,
                     [targets, within](Workspace& work, const BoundRelation& part) {
                       return compute_preimage(work, part, value_of(targets), value_of(within));
                     });
}

}  // namespace

RawSets submit_by_field(const RawSets& space, const RawRelation& colors, Index count,
                        const PartitionOptions& options) {
  check_colors(count);
  if (is_packed(colors.field)) {
    const Unpacked two(colors, options);
    return two.points_at(submit_by_field(two.all_places, two.rows, count, two.options), space);
  }
  return submit_over(colors,
                     {Operation::by_field, "partition_by_field", space.dimensions, count, {space}},
                     options, [space, count](Workspace& work, const BoundRelation& part) {
                       return compute_by_field(work, part, count, value_of(space));
                     });
}

RawSets submit_by_colors(const RawSets& space, const RawRelation& colors,
                         std::span<const Index> list, const PartitionOptions& options) {
  const auto count = static_cast<Index>(list.size());
  check_colors(count);
  std::vector<Index> sorted(list.begin(), list.end());
  std::sort(sorted.begin(), sorted.end());
  if (const auto twice = std::adjacent_find(sorted.begin(), sorted.end()); twice != sorted.end()) {
    throw_error(ErrorCode::invalid_argument, "partition_by_field: the colour {} is listed twice",
                *twice);
  }
  BoxList boxes;
  for (const Index color : list) {
    if (color == std::numeric_limits<Index>::max() || (color < 0 && !colors.index_type.is_signed)) {
      throw_error(ErrorCode::invalid_argument,
                  "partition_by_field: the colour {} is too large; colours are below 2^63 - 1",
                  static_cast<Count>(color));
    }
    const Region point = region_of(Box<1>{color, color + 1});
    boxes.add_piece({&point, 1});
  }
  Sets targets = Sets::of_boxes(1, std::move(boxes));
  targets.known_disjoint = true;
  return submit_lookup(
      {Operation::by_field, "partition_by_field", space.dimensions, count, {space}}, colors,
      given_sets(std::move(targets)), space, options);
}

RawSets submit_image(const RawRelation& relation, const RawSets& sources, const RawSets& within,
                     const RawSets* excluded, const PartitionOptions& options) {
  if (is_packed(relation.field)) {
    const Unpacked two(relation, options);
    return submit_image(two.rows, two.places_of(sources), within, excluded, two.options);
  }
  SetRequest request{
      Operation::image, "image", within.dimensions, sources.count, {sources, within}};
  std::optional<RawSets> minus;
  if (excluded != nullptr) {
    if (excluded->count != sources.count) {
      throw_error(ErrorCode::invalid_argument,
                  "image_minus: there are {} sources and {} excluded pieces; pair equal numbers",
                  sources.count, excluded->count);
    }
    request.name = "image_minus";
    request.inputs.push_back(minus.emplace(*excluded));
  }
  return submit_over(
      relation, std::move(request), options,
      [sources, within, minus](Workspace& work, const BoundRelation& part) {
        const Sets reached = compute_image(work, part, value_of(sources), value_of(within));
        return minus ? combine(work, SetOperation::subtract, reached, value_of(*minus)) : reached;
      });
}

RawSets submit_preimage(const RawRelation& relation, const RawSets& targets, const RawSets& within,
                        const PartitionOptions& options) {
  return submit_lookup(
      {Operation::preimage, "preimage", within.dimensions, targets.count, {within, targets}},
      relation, targets, within, options);
}

}  // namespace runnel::detail
