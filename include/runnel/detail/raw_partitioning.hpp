// The partitioning operations without their types and dimensions.
#pragma once

#include <span>
#include <vector>

#include "runnel/config.hpp"
#include "runnel/detail/raw_relation.hpp"
#include "runnel/detail/raw_sets.hpp"
#include "runnel/partition_options.hpp"

namespace runnel::detail {

enum class SetOperation { unite, intersect, subtract };

/// An operand that is not a partition is paired with every piece of the other.
struct SetOperand {
  RawSets sets;
  bool is_partition;
};

RUNNEL_API RawSets list_sets(int dimensions, const std::vector<RawSets>& sets);
RUNNEL_API PartitionReport report_of(const RawSets& sets);
RUNNEL_API bool pieces_are_disjoint(const RawSets& sets);
RUNNEL_API bool pieces_cover(const RawSets& sets, const RawSets& space);

RUNNEL_API RawSets submit_equal_pieces(const RawSets& space, Index pieces,
                                       const PartitionOptions& options);
RUNNEL_API RawSets submit_weighted_pieces(const RawSets& space, std::span<const Index> weights,
                                          const PartitionOptions& options);
RUNNEL_API RawSets submit_by_field(const RawSets& space, const RawRelation& colors, Index count,
                                   const PartitionOptions& options);
RUNNEL_API RawSets submit_by_colors(const RawSets& space, const RawRelation& colors,
                                    std::span<const Index> list, const PartitionOptions& options);
/// `excluded` may be null.
RUNNEL_API RawSets submit_image(const RawRelation& relation, const RawSets& sources,
                                const RawSets& within, const RawSets* excluded,
                                const PartitionOptions& options);
RUNNEL_API RawSets submit_preimage(const RawRelation& relation, const RawSets& targets,
                                   const RawSets& within, const PartitionOptions& options);
RUNNEL_API RawSets submit_set_operation(SetOperation operation, const SetOperand& left,
                                        const SetOperand& right, const PartitionOptions& options);
RUNNEL_API RawSets submit_union_of(const RawSets& sets, const PartitionOptions& options);
RUNNEL_API RawSets submit_intersection_of(const RawSets& sets, const PartitionOptions& options);
RUNNEL_API RawSets submit_make_disjoint(const RawSets& sets, const PartitionOptions& options);

RUNNEL_API std::vector<ScratchEstimate> estimate_by_field(const RawSets& space,
                                                          const RawRelation& colors, Index count);
RUNNEL_API std::vector<ScratchEstimate> estimate_image(const RawRelation& relation,
                                                       const RawSets& sources,
                                                       const RawSets& within);
RUNNEL_API std::vector<ScratchEstimate> estimate_preimage(const RawRelation& relation,
                                                          const RawSets& targets,
                                                          const RawSets& within);
RUNNEL_API std::vector<ScratchEstimate> estimate_set_operation(const RawSets& left,
                                                               const RawSets& right);
RUNNEL_API std::vector<ScratchEstimate> estimate_fold(const RawSets& sets);

}  // namespace runnel::detail
