#include "mpi/directory.hpp"

#include <algorithm>

#include "core/errors.hpp"
#include "runnel/partitioning.hpp"
#include "runnel/set_operations.hpp"

namespace runnel::detail {

Box<> hull_of(Box<> a, Box<> b) {
  if (a.end <= a.begin) return b;
  if (b.end <= b.begin) return a;
  return {std::min(a.begin, b.begin), std::max(a.end, b.end)};
}

Box<> gather_range(const mpi::Communicator& ranks, Box<> own) {
  Box<> range(0, 0);
  for (const Bytes& each : gather_all(ranks, std::as_bytes(std::span(&own, 1)))) {
    range = hull_of(range, values_of<Box<>>(each).front());
  }
  return range;
}

Partition<> sets_of(const LabelledSets& labelled) {
  std::vector<IndexSpace<>> sets;
  sets.reserve(labelled.size());
  for (const LabelledSet& each : labelled) sets.push_back(each.set);
  return Partition<>(sets);
}

SetsByRank Directory::unite_by_sender(const LabelledSets& sets) const {
  std::map<int, std::vector<IndexSpace<>>> groups;
  for (const LabelledSet& each : sets) groups[each.rank].push_back(each.set);
  SetsByRank unions;
  for (const auto& [rank, group] : groups) {
    unions[rank] = group.size() == 1 ? group.front() : union_of(Partition<>(group), where_);
  }
  return unions;
}

void Directory::tell_homes(const IndexSpace<>& points, Role role, LabelledSets& told) const {
  if (points.volume() == 0) return;
  const Partition<> homes = partition_equally(IndexSpace<>(range_), ranks_.size(), where_);
  for_each_filled(intersect(homes, points, where_), [&](Index home, const IndexSpace<>& set) {
    told.push_back({static_cast<int>(home), role, set});
  });
}

LabelledSets Directory::name_holders(const LabelledSets& at_home) const {
  LabelledSets holders;
  std::ranges::copy_if(at_home, std::back_inserter(holders),
                       [](const LabelledSet& each) { return each.label == holds; });
  if (holders.empty()) return {};
  const Partition<> held = sets_of(holders);
  if (union_of(held, where_).volume() != held.offsets().back()) {
    throw_error(ErrorCode::invalid_argument,
                "{}: pieces of different ranks overlap, but a point can have only one owner; see "
                "mpi::make_disjoint()",
                call_);
  }
  LabelledSets named;
  for (const LabelledSet& each : at_home) {
    if (each.label != wants) continue;
    for_each_filled(intersect(held, each.set, where_), [&](Index k, const IndexSpace<>& set) {
      named.push_back({each.rank, holders[k].rank, set});
    });
  }
  return named;
}

SetsByRank Directory::find_holders(const IndexSpace<>& held, const IndexSpace<>& wanted) const {
  const LabelledSets at_home = deliver_sets(ranks_, [&] {
    LabelledSets told;
    tell_homes(held, holds, told);
    if (wanted.volume() > 0) tell_homes(subtract(wanted, held, where_), wants, told);
    return told;
  });
  LabelledSets named = deliver_sets(ranks_, [&] { return name_holders(at_home); });
  for (LabelledSet& each : named) each.rank = static_cast<int>(each.label);
  SetsByRank holders;
  together(ranks_, [&] { holders = unite_by_sender(named); });
  return holders;
}

IndexSpace<> Directory::find_held_below(const IndexSpace<>& held) const {
  const LabelledSets at_home = deliver_sets(ranks_, [&] {
    LabelledSets told;
    tell_homes(held, holds, told);
    return told;
  });
  const LabelledSets lost = deliver_sets(ranks_, [&] {
    LabelledSets answers;
    if (at_home.size() < 2) return answers;
    const Partition<> by_rank = sets_of(at_home);
    for_each_filled(subtract(by_rank, make_disjoint(by_rank, where_), where_),
                    [&](Index k, const IndexSpace<>& set) {
                      answers.push_back({at_home[k].rank, 0, set});
                    });
    return answers;
  });
  IndexSpace<> all;
  together(ranks_, [&] { all = union_of(sets_of(lost), where_); });
  return all;
}

}  // namespace runnel::detail
