// Unions, intersections and differences of index spaces and partitions.
//
// Each returns at once. It runs when its inputs and `options.after` are done, and its result fails
// if one of them does.
#pragma once

#include <type_traits>

#include "runnel/detail/raw_partitioning.hpp"
#include "runnel/index_space.hpp"
#include "runnel/partition.hpp"
#include "runnel/partition_options.hpp"

namespace runnel {

namespace detail {

template <class Sets>
struct SetTraits {};
template <int N>
struct SetTraits<IndexSpace<N>> {
  static constexpr int dimensions = N;
  static constexpr bool is_partition = false;
};
template <int N>
struct SetTraits<Partition<N>> {
  static constexpr int dimensions = N;
  static constexpr bool is_partition = true;
};

/// A Partition if either operand is one, and otherwise an IndexSpace.
template <class Left, class Right>
requires(SetTraits<Left>::dimensions == SetTraits<Right>::dimensions) using Combined =
    std::conditional_t<SetTraits<Left>::is_partition, Left, Right>;

template <class Left, class Right>
Combined<Left, Right> combine_typed(SetOperation operation, const Left& left, const Right& right,
                                    const PartitionOptions& options) {
  return SetAccess::wrap<Combined<Left, Right>>(
      submit_set_operation(operation, {SetAccess::raw(left), SetTraits<Left>::is_partition},
                           {SetAccess::raw(right), SetTraits<Right>::is_partition}, options));
}

}  // namespace detail

/// These three work piece by piece on two partitions, and throw `invalid_argument` if their sizes
/// differ. An IndexSpace on either side is paired with every piece; two give an IndexSpace.
template <class Left, class Right>
detail::Combined<Left, Right> unite(const Left& left, const Right& right,
                                    const PartitionOptions& options = {}) {
  return detail::combine_typed(detail::SetOperation::unite, left, right, options);
}
template <class Left, class Right>
detail::Combined<Left, Right> intersect(const Left& left, const Right& right,
                                        const PartitionOptions& options = {}) {
  return detail::combine_typed(detail::SetOperation::intersect, left, right, options);
}
template <class Left, class Right>
detail::Combined<Left, Right> subtract(const Left& left, const Right& right,
                                       const PartitionOptions& options = {}) {
  return detail::combine_typed(detail::SetOperation::subtract, left, right, options);
}

/// The points that are in any piece.
template <int N>
IndexSpace<N> union_of(const Partition<N>& partition, const PartitionOptions& options = {}) {
  using detail::SetAccess;
  return SetAccess::wrap<IndexSpace<N>>(
      detail::submit_union_of(SetAccess::raw(partition), options));
}

/// The points that are in every piece. Throws `invalid_argument` if there are no pieces.
template <int N>
IndexSpace<N> intersection_of(const Partition<N>& partition, const PartitionOptions& options = {}) {
  using detail::SetAccess;
  return SetAccess::wrap<IndexSpace<N>>(
      detail::submit_intersection_of(SetAccess::raw(partition), options));
}

/// Each point stays only in the lowest piece that has it.
template <int N>
Partition<N> make_disjoint(const Partition<N>& partition, const PartitionOptions& options = {}) {
  using detail::SetAccess;
  return SetAccess::wrap<Partition<N>>(
      detail::submit_make_disjoint(SetAccess::raw(partition), options));
}

}  // namespace runnel
