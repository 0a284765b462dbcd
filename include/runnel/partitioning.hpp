// The operations that derive partitions from fields and relations.
//
// Each returns at once. It runs when its input sets, the pending writers of its arrays and
// `options.after` are done, and its result fails if one of them does.
#pragma once

#include <span>
#include <type_traits>
#include <vector>

#include "runnel/detail/raw_partitioning.hpp"
#include "runnel/field.hpp"
#include "runnel/index_space.hpp"
#include "runnel/partition.hpp"
#include "runnel/partition_options.hpp"
#include "runnel/relation.hpp"

namespace runnel {

/// Of n points in K pieces, piece k has the ranks from floor(k n / K) up to floor((k + 1) n / K).
/// Throws `invalid_argument` unless there is at least one piece.
template <int N>
Partition<N> partition_equally(const IndexSpace<N>& space, Index pieces,
                               const PartitionOptions& options = {}) {
  using detail::SetAccess;
  return SetAccess::wrap<Partition<N>>(
      detail::submit_equal_pieces(SetAccess::raw(space), pieces, options));
}

/// As partition_equally(), but cut in proportion to a weight for each piece. Throws
/// `invalid_argument` if one is negative, or their sum is zero or overflows.
template <int N>
Partition<N> partition_by_weights(const IndexSpace<N>& space, std::span<const Index> weights,
                                  const PartitionOptions& options = {}) {
  using detail::SetAccess;
  return SetAccess::wrap<Partition<N>>(
      detail::submit_weighted_pieces(SetAccess::raw(space), weights, options));
}

/// Piece k has the points of `space` whose colour is k. Other colours are ignored. A colour is an
/// integer or an enumeration.
template <class Color, int N>
Partition<N> partition_by_field(const IndexSpace<N>& space, const Field<Color, N>& field,
                                Index colors, const PartitionOptions& options = {}) {
  using detail::SetAccess;
  return SetAccess::wrap<Partition<N>>(detail::submit_by_field(
      SetAccess::raw(space), detail::color_relation(field), colors, options));
}

/// Piece k has the points whose colour is colors[k]. Throws `invalid_argument` if one is repeated.
template <class Color, int N>
Partition<N> partition_by_field(const IndexSpace<N>& space, const Field<Color, N>& field,
                                std::type_identity_t<std::span<const Color>> colors,
                                const PartitionOptions& options = {}) {
  using detail::SetAccess;
  const std::vector<Index> list = detail::color_list(colors);
  return SetAccess::wrap<Partition<N>>(detail::submit_by_colors(
      SetAccess::raw(space), detail::color_relation(field), list, options));
}

/// Piece k has the points of `within` that some point of sources[k] is related to.
template <int From, int To>
Partition<To> image(const Relation<From, To>& relation, const Partition<From>& sources,
                    const IndexSpace<To>& within, const PartitionOptions& options = {}) {
  using detail::SetAccess;
  return SetAccess::wrap<Partition<To>>(
      detail::submit_image(detail::FieldAccess::raw(relation), SetAccess::raw(sources),
                           SetAccess::raw(within), nullptr, options));
}

/// The same for one set.
template <int From, int To>
IndexSpace<To> image(const Relation<From, To>& relation, const IndexSpace<From>& source,
                     const IndexSpace<To>& within, const PartitionOptions& options = {}) {
  return image(relation, Partition<From>(std::vector{source}), within, options)[0];
}

/// The image without the points of excluded[k], such as the ghosts of each piece. Throws
/// `invalid_argument` if the partitions differ in size.
template <int From, int To>
Partition<To> image_minus(const Relation<From, To>& relation, const Partition<From>& sources,
                          const IndexSpace<To>& within, const Partition<To>& excluded,
                          const PartitionOptions& options = {}) {
  using detail::SetAccess;
  return SetAccess::wrap<Partition<To>>(
      detail::submit_image(detail::FieldAccess::raw(relation), SetAccess::raw(sources),
                           SetAccess::raw(within), &SetAccess::raw(excluded), options));
}

/// Piece k has the points of `within` that are related to some point of targets[k].
template <int From, int To>
Partition<From> preimage(const Relation<From, To>& relation, const Partition<To>& targets,
                         const IndexSpace<From>& within, const PartitionOptions& options = {}) {
  using detail::SetAccess;
  return SetAccess::wrap<Partition<From>>(
      detail::submit_preimage(detail::FieldAccess::raw(relation), SetAccess::raw(targets),
                              SetAccess::raw(within), options));
}

/// The same for one set.
template <int From, int To>
IndexSpace<From> preimage(const Relation<From, To>& relation, const IndexSpace<To>& target,
                          const IndexSpace<From>& within, const PartitionOptions& options = {}) {
  return preimage(relation, Partition<To>(std::vector{target}), within, options)[0];
}

}  // namespace runnel
