// Decides where an operation runs, and submits it as a job.
#pragma once

#include <functional>
#include <initializer_list>
#include <vector>

#include "index/state.hpp"
#include "partition/workspace.hpp"
#include "runnel/detail/raw_relation.hpp"
#include "runnel/operation.hpp"

namespace runnel::detail {

struct SetRequest {
  Operation operation;
  const char* name;  ///< Unless the options have one.
  int dimensions;
  Index pieces;
  std::vector<RawSets> inputs;
};

/// The first device other than the host that one of these sets is planned to lie on.
Device home_of(std::initializer_list<const RawSets*> sets);
/// Where a piece of a relation's field lies.
Device home_of(const RawRelation& relation, const FieldPiece& piece);

/// Throws `invalid_argument` for options that cannot be followed.
void check_options(const char* name, const PartitionOptions& options);

/// Runs `compute` on the device that the options name, or else on `home`, or on the host if the
/// scratch for that device is too small. The views that it holds are bound to that device.
RawSets submit_sets(const SetRequest& request, Device home, const PartitionOptions& options,
                    std::function<Sets(Workspace&)> compute);

/// The union of results that several devices have made, with their reports merged.
RawSets submit_merge(SetRequest request, std::vector<RawSets> parts, bool parts_are_disjoint,
                     const PartitionOptions& options);

}  // namespace runnel::detail
