// Submits the operations that read only sets. Each is one job, where its sets lie.

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/errors.hpp"
#include "partition/algebra.hpp"
#include "partition/dispatch.hpp"

namespace runnel::detail {
namespace {

RawSets submit_unary(const char* name, const RawSets& sets, Index pieces,
                     const PartitionOptions& options, Sets (*compute)(Workspace&, const Sets&)) {
  return submit_sets({Operation::set, name, sets.dimensions, pieces, {sets}}, home_of({&sets}),
                     options,
                     [sets, compute](Workspace& work) { return compute(work, value_of(sets)); });
}

void check_pieces(const char* name, Index pieces) {
  if (1 <= pieces && pieces <= max_pieces) return;
  throw_error(ErrorCode::invalid_argument,
              "{}: the number of pieces is {}, and must be from 1 to {}", name, pieces, max_pieces);
}

RawSets submit_cut(const char* name, const RawSets& space, std::vector<Count> sums,
                   const PartitionOptions& options) {
  const auto pieces = static_cast<Index>(sums.size() - 1);
  return submit_sets({Operation::set, name, space.dimensions, pieces, {space}}, home_of({&space}),
                     options, [space, sums = std::move(sums)](Workspace& work) {
                       return cut(work, value_of(space), sums);
                     });
}

}  // namespace

RawSets list_sets(int dimensions, const std::vector<RawSets>& sets) {
  const auto count = static_cast<Index>(sets.size());
  bool consecutive = count > 0;
  bool given = true;
  for (Index i = 0; i < count; ++i) {
    consecutive &= sets[i].state == sets[0].state && sets[i].first == sets[0].first + i;
    given &= !sets[i].state || sets[i].state->given;
  }
  if (consecutive) return {sets[0].state, dimensions, sets[0].first, count};

  const auto gather = [dimensions, sets] {
    std::vector<Sets> values(sets.size());
    std::transform(sets.begin(), sets.end(), values.begin(), value_of);
    return concatenate(dimensions, values);
  };
  if (given) return given_sets(gather());
  return submit_sets({Operation::set, "Partition", dimensions, count, sets}, Device{}, {},
                     [gather](Workspace& /*work*/) { return gather(); });
}

RawSets submit_equal_pieces(const RawSets& space, Index pieces, const PartitionOptions& options) {
  check_pieces("partition_equally", pieces);
  std::vector<Count> sums(pieces + 1);
  std::iota(sums.begin(), sums.end(), 0);
  return submit_cut("partition_equally", space, std::move(sums), options);
}

RawSets submit_weighted_pieces(const RawSets& space, std::span<const Index> weights,
                               const PartitionOptions& options) {
  check_pieces("partition_by_weights", static_cast<Index>(weights.size()));
  std::vector<Count> sums = {0};
  Index total = 0;
  for (const Index weight : weights) {
    if (weight < 0 || __builtin_add_overflow(total, weight, &total)) {
      throw_error(ErrorCode::invalid_argument,
                  "partition_by_weights: piece {} has the weight {}; weights must not be negative, "
                  "and must sum to less than 2^63",
                  sums.size() - 1, weight);
    }
    sums.push_back(total);
  }
  if (total == 0) {
    throw_error(ErrorCode::invalid_argument, "partition_by_weights: every weight is zero");
  }
  return submit_cut("partition_by_weights", space, std::move(sums), options);
}

RawSets submit_set_operation(SetOperation operation, const SetOperand& left,
                             const SetOperand& right, const PartitionOptions& options) {
  const char* name = operation == SetOperation::unite       ? "unite"
                     : operation == SetOperation::intersect ? "intersect"
                                                            : "subtract";
  const RawSets& a = left.sets;
  const RawSets& b = right.sets;
  if (left.is_partition && right.is_partition && a.count != b.count) {
    throw_error(ErrorCode::invalid_argument,
                "{}: the partitions have {} and {} pieces; pair equal numbers", name, a.count,
                b.count);
  }
  return submit_sets(
      {Operation::set, name, a.dimensions, left.is_partition ? a.count : b.count, {a, b}},
      home_of({&a, &b}), options, [operation, a, b](Workspace& work) {
        return combine(work, operation, value_of(a), value_of(b));
      });
}

RawSets submit_union_of(const RawSets& sets, const PartitionOptions& options) {
  return submit_unary("union_of", sets, 1, options, union_of_pieces);
}

RawSets submit_intersection_of(const RawSets& sets, const PartitionOptions& options) {
  check_pieces("intersection_of", sets.count);
  return submit_unary("intersection_of", sets, 1, options, intersection_of_pieces);
}

RawSets submit_make_disjoint(const RawSets& sets, const PartitionOptions& options) {
  return submit_unary("make_disjoint", sets, sets.count, options, disjoint_pieces);
}

bool pieces_are_disjoint(const RawSets& sets) {
  const Sets value = await_value(sets);
  if (value.disjoint()) return true;
  // One union is quicker, but the pieces together may be wider than a set may be.
  if (volume(value.hull()) > none >> 1) {
    return piece_volumes(submit_make_disjoint(sets, {})) == piece_volumes(sets);
  }
  return await_value(submit_union_of(sets, {})).volume(0) == value.total_volume();
}

bool pieces_cover(const RawSets& sets, const RawSets& space) {
  const RawSets inside =
      submit_set_operation(SetOperation::intersect, {sets, true}, {space, false}, {});
  return set_volume(submit_union_of(inside, {})) == set_volume(space);
}

}  // namespace runnel::detail
