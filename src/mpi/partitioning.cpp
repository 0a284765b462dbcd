// Fields never travel. Sets go to the ranks that hold the field, each of which runs the operation
// of one process on its part, and the results go back to be united by the pieces' owners.
#include "runnel/mpi/partitioning.hpp"

#include <algorithm>
#include <memory>
#include <numeric>
#include <utility>

#include "core/errors.hpp"
#include "index/state.hpp"
#include "mpi/partitioning_brokers.hpp"
#include "mpi/partitioning_metadata.hpp"

namespace runnel::detail {
namespace {

/// Waits for the sets that `make` gives, and throws on all ranks if they fail on one.
template <class Make>
RawSets finish_together(const mpi::Communicator& ranks, const Make& make) {
  RawSets sets;
  together(ranks, [&] {
    sets = make();
    ready_event(sets).wait();
  });
  return sets;
}

/// `compute` gives this rank's shares of any ranks' pieces. Returns this rank's pieces, whole.
template <class Compute>
RawSets return_to_owners(const mpi::Communicator& ranks, const PartitioningMetadata& metadata,
                         int dimensions, const Compute& compute) {
  std::vector<Share> shares = exchange_shares(ranks, dimensions, [&](OutgoingShares& outgoing) {
    outgoing.add(compute(), [&](Index number) { return metadata.owner_of(number); });
  });
  return finish_together(
      ranks, [&] { return unite_shares(dimensions, std::move(shares), metadata.own_numbers()); });
}

/// `color` gives this rank's share of every piece.
template <class Color>
RawSets color_across(const mpi::Communicator& ranks, const PartitioningMetadata& metadata,
                     int dimensions, const Color& color) {
  if (metadata.is_local()) return finish_together(ranks, color);
  return return_to_owners(ranks, metadata, dimensions, [&] {
    NumberedSets all{{}, color()};
    all.numbers.resize(all.sets.count);
    std::iota(all.numbers.begin(), all.numbers.end(), 0);
    return all;
  });
}

RawSets whole_image(const mpi::Communicator& ranks, const PartitioningMetadata& metadata,
                    const RawRelation& relation, const RawSets& sources, const RawSets& within,
                    const PartitionOptions& options) {
  std::vector<Share> shares =
      exchange_shares(ranks, sources.dimensions, [&](OutgoingShares& outgoing) {
        metadata.send_to_field_owners(outgoing, {metadata.own_numbers(), sources});
      });
  return return_to_owners(ranks, metadata, within.dimensions, [&] {
    NumberedSets pieces = unite_shares(sources.dimensions, std::move(shares));
    pieces.sets = submit_image(relation, pieces.sets, within, nullptr, options);
    return pieces;
  });
}

/// Sets that have travelled no longer know that they are disjoint. Finding out takes one union, and
/// lets a preimage label each target point with a byte where it would need a mask or a search.
RawSets note_if_disjoint(RawSets sets) {
  if (!sets.state || !pieces_are_disjoint(sets)) return sets;
  sets.state = std::make_shared<SetState>(*sets.state);
  sets.state->value.known_disjoint = true;
  return sets;
}

}  // namespace

RawRelation shift_rows(RawRelation rows, Index first_row) {
  std::vector<FieldPiece>& pieces = rows.field.pieces;
  if (pieces.size() != 1 ||
      !same_points(pieces[0].domain, set_of_regions(1, {&pieces[0].layout, 1}))) {
    throw_error(ErrorCode::invalid_argument,
                "mpi::rows_from: the relation is not one array of rows; pass a table or a csr, and "
                "give a Field its place through its layout");
  }
  const Box<1> old = box_of<1>(pieces[0].layout);
  Index past = 0;
  if (__builtin_add_overflow(first_row, std::max<Index>(old.end - old.begin, 0), &past)) {
    throw_error(ErrorCode::invalid_argument, "mpi::rows_from: {} rows from {} pass 2^63 - 1",
                old.end - old.begin, first_row);
  }
  pieces[0].layout = region_of(Box<1>{first_row, past});
  rows.field.covered = pieces[0].domain = set_of_regions(1, {&pieces[0].layout, 1});
  return rows;
}

RawSets by_field_across(const mpi::Communicator& ranks, const RawSets& space,
                        const RawRelation& colors, Index count, const PartitionOptions& options) {
  const PartitioningMetadata metadata(
      ranks, {PartitioningCall::by_count, space.dimensions, 1, count}, colors);
  return color_across(ranks, metadata, space.dimensions, [&] {
    return submit_by_field(space, colors, metadata.piece_count(), options);
  });
}

RawSets by_colors_across(const mpi::Communicator& ranks, const RawSets& space,
                         const RawRelation& colors, std::span<const Index> list,
                         const PartitionOptions& options) {
  const PartitioningMetadata metadata(
      ranks, {PartitioningCall::by_list, space.dimensions, 1, std::ssize(list)}, colors);
  const std::vector<Bytes> lists = gather_all(ranks, std::as_bytes(list));
  return color_across(ranks, metadata, space.dimensions, [&] {
    Bytes all;
    for (const Bytes& bytes : lists) append_values<std::byte>(all, bytes);
    return submit_by_colors(space, colors, values_of<Index>(all), options);
  });
}

RawSets image_across(const mpi::Communicator& ranks, const RawRelation& relation,
                     const RawSets& sources, const RawSets& within, const RawSets* excluded,
                     const PartitionOptions& options) {
  const auto kind = excluded == nullptr ? PartitioningCall::image : PartitioningCall::image_minus;
  const PartitioningMetadata metadata(
      ranks, {kind, sources.dimensions, within.dimensions, sources.count}, relation);
  if (metadata.is_local()) {
    return finish_together(
        ranks, [&] { return submit_image(relation, sources, within, excluded, options); });
  }
  const RawSets reached = whole_image(ranks, metadata, relation, sources, within, options);
  return finish_together(ranks, [&] {
    if (excluded == nullptr) return reached;
    if (excluded->count != sources.count) {
      throw_error(
          ErrorCode::invalid_argument,
          "mpi::image_minus: there are {} sources and {} excluded pieces; pair equal numbers",
          sources.count, excluded->count);
    }
    return submit_set_operation(SetOperation::subtract, {reached, true}, {*excluded, true}, {});
  });
}

RawSets preimage_across(const mpi::Communicator& ranks, const RawRelation& relation,
                        const RawSets& targets, const RawSets& within,
                        const PartitionOptions& options) {
  const PartitioningMetadata metadata(
      ranks, {PartitioningCall::preimage, within.dimensions, targets.dimensions, targets.count},
      relation);
  if (metadata.is_local()) {
    return finish_together(ranks,
                           [&] { return submit_preimage(relation, targets, within, options); });
  }
  NumberedSets own{{}, targets};
  together(ranks, [&] { own.numbers = metadata.own_numbers(); });
  std::vector<Share> shares = fetch_reached_targets(ranks, relation, own, within, options);
  return return_to_owners(ranks, metadata, within.dimensions, [&] {
    NumberedSets pieces = unite_shares(targets.dimensions, std::move(shares));
    pieces.sets = submit_preimage(relation, note_if_disjoint(pieces.sets), within, options);
    return pieces;
  });
}

}  // namespace runnel::detail
