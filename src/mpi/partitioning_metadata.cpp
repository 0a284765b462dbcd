#include "mpi/partitioning_metadata.hpp"

#include <algorithm>
#include <numeric>

#include "core/errors.hpp"
#include "index/regions.hpp"
#include "index/sets.hpp"

namespace runnel::detail {
namespace {

/// A rank's serialised metadata is this header, followed by the bounds of its field's pieces.
struct MetadataHeader {
  PartitioningCall call;
  bool is_affine;
};

const char* name_of(const PartitioningCall& call) {
  if (call.kind == PartitioningCall::image) return "mpi::image";
  if (call.kind == PartitioningCall::image_minus) return "mpi::image_minus";
  return call.kind == PartitioningCall::preimage ? "mpi::preimage" : "mpi::partition_by_field";
}

/// Describes a call for an error message. Two ranks' calls match if their descriptions are equal.
std::string describe(const MetadataHeader& entry) {
  const PartitioningCall& call = entry.call;
  return fmt::format("{} with {} from {} to {} dimensions", name_of(call),
                     call.kind == PartitioningCall::by_list ? "listed colours"
                     : entry.is_affine                      ? "an affine map"
                                                            : "a field",
                     call.from_dimensions, call.to_dimensions);
}

Bytes serialize_metadata(const PartitioningCall& call, const RawRelation& relation) {
  if (call.pieces < 0 || call.pieces > max_pieces) {
    throw_error(ErrorCode::invalid_argument,
                "{}: this rank's number of pieces is {}, and must be from 0 to {}", name_of(call),
                call.pieces, max_pieces);
  }
  const MetadataHeader entry{call, relation.kind == RelationKind::affine};
  Bytes bytes;
  append_values<MetadataHeader>(bytes, {&entry, 1});
  for (const FieldPiece& piece : relation.field.pieces) {
    const Region bounds = overlap(piece.layout, set_bounds(piece.domain));
    if (!is_empty(bounds)) append_values<Region>(bytes, {&bounds, 1});
  }
  return bytes;
}

RawSets coverage(const RawField& field, int dimensions) {
  if (field.pieces.empty()) return {nullptr, dimensions};
  if (field.pieces.size() > 1) return field.covered;
  // A lone piece's domain has not been clipped to its layout.
  return intersect_each(field.covered, set_of_regions(dimensions, {&field.pieces[0].layout, 1}));
}

}  // namespace

PartitioningMetadata::PartitioningMetadata(const mpi::Communicator& ranks,
                                           const PartitioningCall& call,
                                           const RawRelation& relation)
    : call_(ranks, name_of(call)),
      rank_(ranks.rank()),
      is_local_(ranks.size() == 1 || relation.kind == RelationKind::affine) {
  Bytes own;
  together(ranks, [&] { own = serialize_metadata(call, relation); });
  const std::vector<Bytes> gathered = gather_all(ranks, own);
  together(ranks, [&] {
    const std::string expected = describe(values_of<MetadataHeader>(gathered[0])[0]);
    for (const std::span<const std::byte> bytes : gathered) {
      const MetadataHeader entry =
          values_of<MetadataHeader>(bytes.first(sizeof(MetadataHeader)))[0];
      if (describe(entry) != expected) {
        throw_error(ErrorCode::invalid_argument,
                    "rank 0 calls {}, but rank {} calls {}; all ranks must make the same call",
                    expected, field_bounds_.size(), describe(entry));
      }
      firsts_.push_back(firsts_.back() + entry.call.pieces);
      field_bounds_.push_back(values_of<Region>(bytes.subspan(sizeof(MetadataHeader))));
    }
  });
  if (!is_local_) refuse_overlaps(ranks, call, relation.field);
}

void PartitioningMetadata::refuse_overlaps(const mpi::Communicator& ranks,
                                           const PartitioningCall& call,
                                           const RawField& field) const {
  RawSets covered;
  const std::vector<Share> near =
      exchange_shares(ranks, call.from_dimensions, [&](OutgoingShares& outgoing) {
        covered = coverage(field, call.from_dimensions);
        send_to_field_owners(outgoing, {{rank_}, covered}, rank_ + 1);
      });
  together(ranks, [&] {
    for (const Share& other : near) {
      const Index twice = set_volume(intersect_each(other.set, covered));
      if (twice == 0) continue;
      throw_error(ErrorCode::invalid_argument,
                  "{}: the fields of ranks {} and {} overlap at {} points; give each point to one "
                  "rank, with Field's layout or mpi::rows_from",
                  name_of(call), other.number, rank_, twice);
    }
  });
}

std::vector<Index> PartitioningMetadata::own_numbers() const {
  std::vector<Index> numbers(firsts_[rank_ + 1] - firsts_[rank_]);
  std::iota(numbers.begin(), numbers.end(), firsts_[rank_]);
  return numbers;
}

int PartitioningMetadata::owner_of(Index number) const {
  return static_cast<int>(std::ranges::upper_bound(firsts_, number) - firsts_.begin()) - 1;
}

void PartitioningMetadata::send_to_field_owners(OutgoingShares& outgoing,
                                                const NumberedSets& pieces, int first_rank) const {
  const Region bounds = set_bounds(pieces.sets);
  for (int rank = first_rank; rank < std::ssize(field_bounds_); ++rank) {
    std::vector<Region> window;
    for (const Region& field : field_bounds_[rank]) {
      if (!is_empty(overlap(field, bounds))) window.push_back(field);
    }
    if (window.empty()) continue;
    const RawSets part =
        intersect_each(pieces.sets, set_of_regions(pieces.sets.dimensions, window));
    outgoing.add({pieces.numbers, part}, rank);
  }
}

}  // namespace runnel::detail
