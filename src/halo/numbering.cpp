#include "halo/numbering.hpp"

namespace runnel::detail {
namespace {

struct RecordPosition {
  RUNNEL_FN void operator()(Index position) const {
    by_rank[all.rank(points[position])] = position;
  }

  SetView<> all;
  View<const Index> points;
  View<Index> by_rank;
};

struct FindPosition {
  RUNNEL_FN Index operator()(Index i) const { return positions.of(points[i]); }

  Positions positions;
  View<const Index> points;
};

struct OwnersIndex {
  RUNNEL_FN Index operator()(Index i) const {
    return positions[i] - owned[piece_at(owned, positions[i])];
  }

  View<const Index> positions, owned;
};

struct LocalPoint {
  RUNNEL_FN Index operator()(Index i) const {
    const Index piece = piece_at(local, i);
    const Index position = owned[piece] + (i - local[piece]);
    const bool is_ghost = position >= owned[piece + 1];
    return points[is_ghost ? slot_positions[i - owned[piece + 1]] : position];
  }

  View<const Index> local, owned, slot_positions, points;
};

struct SlotIndex {
  RUNNEL_FN Index operator()(Index slot) const {
    const Index piece = piece_at(slots, slot);
    return (owned[piece + 1] - owned[piece]) + (slot - slots[piece]);
  }

  View<const Index> owned, slots;
};

Offsets sum_of(const Offsets& first, const Offsets& second) {
  std::vector<Index> sums = first.host;
  for (Index piece = 0; piece <= first.pieces(); ++piece) sums[piece] += second[piece];
  return Offsets(std::move(sums));
}

}  // namespace

Numbering::Numbering(const Builder& builder, const IndexSpace<>& all, const Partition<>& owners,
                     const Partition<>& ghosts)
    : owned(owners.offsets()),
      slots(ghosts.offsets()),
      local(sum_of(owned, slots)),
      owned_points(owners.points()) {
  const Array<Index> by_rank(owned.total(), builder.name());
  positions = {all.view(), by_rank.read()};
  builder.for_each(owned.total(),
                   RecordPosition{positions.all, owned_points.read(), by_rank.overwrite()});
  const Array<Index> unsorted = positions_of(builder, ghosts.points());
  slot_positions = builder.sets_of(unsorted, slots, Box<>(0, owned.total())).points();
}

Array<Index> Numbering::positions_of(const Builder& builder, const Array<Index>& points) const {
  return builder.tabulate<Index>(points.size(), FindPosition{positions, points.read()});
}

Array<LocalIndex> Numbering::owners_indices(const Builder& builder,
                                            const Array<Index>& owned_positions) const {
  return builder.tabulate<LocalIndex>(owned_positions.size(),
                                      OwnersIndex{owned_positions.read(), owned.array.read()});
}

Array<Index> Numbering::local_points(const Builder& builder) const {
  return builder.tabulate<Index>(
      local.total(), LocalPoint{local.array.read(), owned.array.read(), slot_positions.read(),
                                owned_points.read()});
}

Array<LocalIndex> Numbering::slot_indices(const Builder& builder) const {
  return builder.tabulate<LocalIndex>(slots.total(),
                                      SlotIndex{owned.array.read(), slots.array.read()});
}

}  // namespace runnel::detail
