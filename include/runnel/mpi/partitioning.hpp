// By-field, image and preimage where each rank holds a part of the field and some of the pieces.
//
// Points have the same coordinates on every rank. A rank passes its own part of the field and its
// own pieces, either of which may be empty, and gets for each of those pieces what one process with
// the whole field would get. It applies `space` or `within` to its own part of the field, so it may
// leave out points which that part neither covers nor reaches. `options` concern that work too.
//
// Each call is collective, waits for its inputs, and returns a partition that is ready. What fails
// on one rank, such as a part of the field that overlaps another rank's, throws on all.
#pragma once

#include <span>
#include <type_traits>
#include <vector>

#include "runnel/mpi/communicator.hpp"
#include "runnel/partitioning.hpp"

namespace runnel::detail {

RUNNEL_API RawRelation shift_rows(RawRelation rows, Index first_row);
RUNNEL_API RawSets by_field_across(const mpi::Communicator& ranks, const RawSets& space,
                                   const RawRelation& colors, Index count,
                                   const PartitionOptions& options);
RUNNEL_API RawSets by_colors_across(const mpi::Communicator& ranks, const RawSets& space,
                                    const RawRelation& colors, std::span<const Index> list,
                                    const PartitionOptions& options);
/// `excluded` may be null.
RUNNEL_API RawSets image_across(const mpi::Communicator& ranks, const RawRelation& relation,
                                const RawSets& sources, const RawSets& within,
                                const RawSets* excluded, const PartitionOptions& options);
RUNNEL_API RawSets preimage_across(const mpi::Communicator& ranks, const RawRelation& relation,
                                   const RawSets& targets, const RawSets& within,
                                   const PartitionOptions& options);

}  // namespace runnel::detail

namespace runnel::mpi {

/// A table() or csr() whose first row is the point `first_row`, and not 0. It involves no other
/// rank. Throws `invalid_argument` if the relation is not one array of rows, or they would
/// overflow.
inline Relation<> rows_from(Index first_row, const Relation<>& rows) {
  using detail::FieldAccess;
  return FieldAccess::wrap<Relation<>>(detail::shift_rows(FieldAccess::raw(rows), first_row));
}

/// This rank gets `own_colors` pieces. Rank 0 has the colours from 0, and each other rank those
/// that follow the previous rank's.
template <class Color, int N>
Partition<N> partition_by_field(const Communicator& ranks, const IndexSpace<N>& space,
                                const Field<Color, N>& field, Index own_colors,
                                const PartitionOptions& options = {}) {
  using detail::SetAccess;
  return SetAccess::wrap<Partition<N>>(detail::by_field_across(
      ranks, SetAccess::raw(space), detail::color_relation(field), own_colors, options));
}

/// This rank's piece k has the points whose colour is own_colors[k]. Throws `invalid_argument` if a
/// colour is listed twice, by one rank or by two.
template <class Color, int N>
Partition<N> partition_by_field(const Communicator& ranks, const IndexSpace<N>& space,
                                const Field<Color, N>& field,
                                std::type_identity_t<std::span<const Color>> own_colors,
                                const PartitionOptions& options = {}) {
  using detail::SetAccess;
  const std::vector<Index> list = detail::color_list(own_colors);
  return SetAccess::wrap<Partition<N>>(detail::by_colors_across(
      ranks, SetAccess::raw(space), detail::color_relation(field), list, options));
}

/// Piece k has the points of `within` that some point of sources[k] is related to, on any rank.
template <int From, int To>
Partition<To> image(const Communicator& ranks, const Relation<From, To>& relation,
                    const Partition<From>& sources, const IndexSpace<To>& within,
                    const PartitionOptions& options = {}) {
  using detail::SetAccess;
  return SetAccess::wrap<Partition<To>>(
      detail::image_across(ranks, detail::FieldAccess::raw(relation), SetAccess::raw(sources),
                           SetAccess::raw(within), nullptr, options));
}

/// The image without the points of excluded[k]. Throws `invalid_argument` if the partitions differ
/// in size.
template <int From, int To>
Partition<To> image_minus(const Communicator& ranks, const Relation<From, To>& relation,
                          const Partition<From>& sources, const IndexSpace<To>& within,
                          const Partition<To>& excluded, const PartitionOptions& options = {}) {
  using detail::SetAccess;
  return SetAccess::wrap<Partition<To>>(
      detail::image_across(ranks, detail::FieldAccess::raw(relation), SetAccess::raw(sources),
                           SetAccess::raw(within), &SetAccess::raw(excluded), options));
}

/// Piece k has the points of `within`, on any rank, that are related to some point of targets[k].
/// Throws `invalid_argument` if the bounding box of all ranks' targets has 2^63 points or more.
template <int From, int To>
Partition<From> preimage(const Communicator& ranks, const Relation<From, To>& relation,
                         const Partition<To>& targets, const IndexSpace<From>& within,
                         const PartitionOptions& options = {}) {
  using detail::SetAccess;
  return SetAccess::wrap<Partition<From>>(
      detail::preimage_across(ranks, detail::FieldAccess::raw(relation), SetAccess::raw(targets),
                              SetAccess::raw(within), options));
}

/// These two take one set on each rank.
template <int From, int To>
IndexSpace<To> image(const Communicator& ranks, const Relation<From, To>& relation,
                     const IndexSpace<From>& source, const IndexSpace<To>& within,
                     const PartitionOptions& options = {}) {
  return image(ranks, relation, Partition<From>(std::vector{source}), within, options)[0];
}
template <int From, int To>
IndexSpace<From> preimage(const Communicator& ranks, const Relation<From, To>& relation,
                          const IndexSpace<To>& target, const IndexSpace<From>& within,
                          const PartitionOptions& options = {}) {
  return preimage(ranks, relation, Partition<To>(std::vector{target}), within, options)[0];
}

}  // namespace runnel::mpi
