// How much scratch a partitioning operation can use.
//
// An estimate has one entry for each device other than the host that the call would use with
// default options. It reads no data and never waits; it is tighter when the input sets are ready.
#pragma once

#include <vector>

#include "runnel/detail/raw_partitioning.hpp"
#include "runnel/field.hpp"
#include "runnel/operation.hpp"
#include "runnel/partition.hpp"
#include "runnel/partition_options.hpp"
#include "runnel/relation.hpp"
#include "runnel/set_operations.hpp"

namespace runnel {

template <class Color, int N>
std::vector<ScratchEstimate> by_field_scratch(const IndexSpace<N>& space,
                                              const Field<Color, N>& field, Index colors) {
  return detail::estimate_by_field(detail::SetAccess::raw(space), detail::color_relation(field),
                                   colors);
}

/// Also for image_minus().
template <int From, int To>
std::vector<ScratchEstimate> image_scratch(const Relation<From, To>& relation,
                                           const Partition<From>& sources,
                                           const IndexSpace<To>& within) {
  using detail::SetAccess;
  return detail::estimate_image(detail::FieldAccess::raw(relation), SetAccess::raw(sources),
                                SetAccess::raw(within));
}

template <int From, int To>
std::vector<ScratchEstimate> preimage_scratch(const Relation<From, To>& relation,
                                              const Partition<To>& targets,
                                              const IndexSpace<From>& within) {
  using detail::SetAccess;
  return detail::estimate_preimage(detail::FieldAccess::raw(relation), SetAccess::raw(targets),
                                   SetAccess::raw(within));
}

/// For unite(), intersect() and subtract().
template <class Left, class Right, class = detail::Combined<Left, Right>>
std::vector<ScratchEstimate> set_scratch(const Left& left, const Right& right) {
  using detail::SetAccess;
  return detail::estimate_set_operation(SetAccess::raw(left), SetAccess::raw(right));
}

/// For union_of(), intersection_of() and make_disjoint().
template <int N>
std::vector<ScratchEstimate> set_scratch(const Partition<N>& partition) {
  return detail::estimate_fold(detail::SetAccess::raw(partition));
}

/// Before any data is placed: a looser estimate for each device that could do the work, best first.
/// `source_points` counts the entries of a table or CSR relation. Throws `invalid_argument` for a
/// negative size, or an operation other than `by_field`, `image`, `preimage` and `set`.
RUNNEL_API std::vector<ScratchEstimate> rough_scratch(Operation operation, Index source_points,
                                                      Index target_points, Index pieces);

}  // namespace runnel
