#include "mpi/partitioning_brokers.hpp"

#include <algorithm>
#include <utility>

#include "core/errors.hpp"
#include "index/regions.hpp"

namespace runnel::detail {
namespace {

constexpr Index samples_per_set = 16;

/// The first point of a run of a set's points, and the compressed size of that run.
struct Sample {
  Key key;
  double bytes;
};

/// The box that the slabs divide, with a key for each point.
struct TargetSpace {
  Region bounds{};
  Frame frame;
  Index points = 0;
};

TargetSpace enclose_targets(const std::vector<Bytes>& each_ranks_bounds) {
  TargetSpace space;
  Region& all = space.bounds;
  for (const Bytes& bytes : each_ranks_bounds) {
    const Region more = values_of<Region>(bytes)[0];
    if (is_empty(more)) continue;
    if (is_empty(all)) all = more;
    for (int axis = 0; axis < max_axes; ++axis) {
      all.begin[axis] = std::min(all.begin[axis], more.begin[axis]);
      all.end[axis] = std::max(all.end[axis], more.end[axis]);
    }
  }
  space.frame.origin = all.begin;
  space.points = 1;
  for (int axis = 0; axis < max_axes; ++axis) {
    space.frame.extents[axis] = extent(all, axis);
    if (!__builtin_mul_overflow(space.points, extent(all, axis), &space.points)) continue;
    throw_error(ErrorCode::invalid_argument,
                "mpi::preimage: the bounding box of all ranks' targets has 2^63 points or more; "
                "take the far ones in a call of their own");
  }
  return space;
}

/// Ranks stagger their samples, which would otherwise coincide where their sets are alike.
void add_samples(Bytes& samples, const mpi::Communicator& ranks, const RawSets& set,
                 const Frame& frame) {
  std::vector<Index> weights(samples_per_set + 1, Index{2} * ranks.size());
  weights.front() = Index{2} * ranks.rank() + 1;
  weights.back() -= weights.front();
  const RawSets stretches = submit_weighted_pieces(set, weights, {});
  const double bytes = static_cast<double>(set_storage_bytes(set)) / samples_per_set;
  for (Index stretch = 1; stretch <= samples_per_set; ++stretch) {
    const Region bounds = set_bounds(piece_of(stretches, stretch));
    if (is_empty(bounds)) continue;
    const Sample sample{frame.key(bounds.begin), bytes};
    append_values<Sample>(samples, {&sample, 1});
  }
}

/// How many points each rank's slab has, so that the slabs hold about equal bytes of sets.
std::vector<Index> slab_sizes(const std::vector<Bytes>& each_ranks_samples, Index points) {
  std::vector<Sample> samples;
  double total = 0;
  for (const Bytes& bytes : each_ranks_samples) {
    for (const Sample& sample : values_of<Sample>(bytes)) {
      samples.push_back(sample);
      total += sample.bytes;
    }
  }
  std::ranges::stable_sort(samples, {}, &Sample::key);

  const auto slabs = static_cast<double>(each_ranks_samples.size());
  std::vector<Index> sizes;
  Index start = 0;
  double passed = 0;
  for (const Sample& sample : samples) {
    while (sizes.size() + 1 < each_ranks_samples.size() &&
           passed * slabs >= total * static_cast<double>(sizes.size() + 1)) {
      sizes.push_back(static_cast<Index>(sample.key) - start);
      start += sizes.back();
    }
    passed += sample.bytes;
  }
  sizes.push_back(points - start);
  sizes.resize(each_ranks_samples.size());
  return sizes;
}

void send_to_brokers(OutgoingShares& outgoing, const NumberedSets& pieces, const RawSets& slabs) {
  const Region bounds = set_bounds(pieces.sets);
  for (int broker = 0; broker < slabs.count; ++broker) {
    const RawSets slab = piece_of(slabs, broker);
    if (is_empty(overlap(set_bounds(slab), bounds))) continue;
    outgoing.add({pieces.numbers, intersect_each(pieces.sets, slab)}, broker);
  }
}

}  // namespace

std::vector<Share> fetch_reached_targets(const mpi::Communicator& ranks,
                                         const RawRelation& relation, const NumberedSets& targets,
                                         const RawSets& within, const PartitionOptions& options) {
  const int dimensions = targets.sets.dimensions;
  Region own_bounds{};
  together(ranks, [&] { own_bounds = set_bounds(targets.sets); });
  const TargetSpace space =
      enclose_targets(gather_all(ranks, std::as_bytes(std::span(&own_bounds, 1))));
  if (space.points == 0) return {};

  RawSets box;
  RawSets reached;
  Bytes samples;
  together(ranks, [&] {
    box = set_of_regions(dimensions, {&space.bounds, 1});
    reached = submit_image(relation, within, box, nullptr, options);
    add_samples(samples, ranks, reached, space.frame);
    add_samples(samples, ranks, submit_union_of(targets.sets, {}), space.frame);
  });
  const std::vector<Bytes> all_samples = gather_all(ranks, samples);

  RawSets slabs;
  const std::vector<Share> requests =
      exchange_shares(ranks, dimensions, [&](OutgoingShares& outgoing) {
        slabs = submit_weighted_pieces(box, slab_sizes(all_samples, space.points), {});
        send_to_brokers(outgoing, {{ranks.rank()}, std::exchange(reached, {})}, slabs);
      });
  std::vector<Share> offers = exchange_shares(ranks, dimensions, [&](OutgoingShares& outgoing) {
    send_to_brokers(outgoing, targets, slabs);
  });
  return exchange_shares(ranks, dimensions, [&](OutgoingShares& outgoing) {
    const NumberedSets offered = unite_shares(dimensions, std::move(offers));
    for (const Share& request : requests) {
      outgoing.add({offered.numbers, intersect_each(offered.sets, request.set)},
                   static_cast<int>(request.number));
    }
  });
}

}  // namespace runnel::detail
