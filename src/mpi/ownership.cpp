#include "runnel/mpi/ownership.hpp"

#include "halo/row_lists.hpp"
#include "mpi/migration_state.hpp"
#include "runnel/partitioning.hpp"
#include "runnel/set_operations.hpp"

namespace runnel::mpi {

using namespace detail;

Partition<> make_disjoint(const Communicator& ranks, const Partition<>& pieces,
                          const PartitionOptions& options) {
  const BlockingCall call(ranks, "mpi::make_disjoint");
  IndexSpace<> held;
  Box<> bounds(0, 0);
  together(ranks, [&] {
    held = runnel::union_of(pieces, options);
    bounds = held.bounds();
  });
  const Directory directory(ranks, gather_range(ranks, bounds), options, "make_disjoint");
  const IndexSpace<> lost = directory.find_held_below(held);
  Partition<> kept;
  together(ranks, [&] {
    kept = subtract(runnel::make_disjoint(pieces, options), lost, options);
    kept.ready().wait();
  });
  return kept;
}

IndexSpace<> union_of(const Communicator& ranks, const Partition<>& pieces,
                      const PartitionOptions& options) {
  const BlockingCall call(ranks, "mpi::union_of");
  Bytes own;
  together(ranks, [&] { own = runnel::union_of(pieces, options).to_bytes(); });
  const std::vector<Bytes> gathered = gather_all(ranks, own);
  IndexSpace<> all;
  together(ranks, [&] {
    std::vector<IndexSpace<>> sets;
    sets.reserve(gathered.size());
    for (const Bytes& each : gathered) sets.push_back(IndexSpace<>::from_bytes(each));
    all = runnel::union_of(Partition<>(sets), options);
    all.ready().wait();
  });
  return all;
}

GlobalNumbering::GlobalNumbering(const Communicator& ranks, const Queue& queue,
                                 const Partition<>& owned)
    : ranks_(ranks), queue_(queue), points_(owned) {
  struct Share {
    Index count;
    Box<> bounds;
  } own{};
  const BlockingCall call(ranks, "mpi::GlobalNumbering");
  together(ranks, [&] { own = {owned.offsets().back(), runnel::union_of(owned).bounds()}; });
  const std::vector<Bytes> all = gather_all(ranks, std::as_bytes(std::span(&own, 1)));
  for (int rank = 0; rank < ranks.size(); ++rank) {
    const Share each = values_of<Share>(all[rank]).front();
    if (rank == ranks.rank()) owned_ = {total_, total_ + each.count};
    total_ += each.count;
    range_ = hull_of(range_, each.bounds);
  }
}

Partition<> GlobalNumbering::pieces() const {
  const std::vector<Index> offsets = points_.offsets();
  std::vector<IndexSpace<>> boxes;
  for (Index k = 0; k < points_.size(); ++k) {
    boxes.emplace_back(Box<>(owned_.begin + offsets[k], owned_.begin + offsets[k + 1]));
  }
  return Partition<>(boxes);
}

void GlobalNumbering::renumber(const Array<Index>& numbers, const RawArray& points,
                               IntegerType type) const {
  const BlockingCall call(ranks_, "mpi::GlobalNumbering's call");
  const Device device = queue_.device();
  Partition<> wanted;
  Array<Index> own;
  together(ranks_, [&] {
    const auto listed = FieldAccess::wrap<Relation<>>(table_relation(points, type, 1));
    wanted = runnel::image(listed, Partition<>({Box<>(0, points.size())}), IndexSpace<>(range_),
                           {.name = "numbering", .device = device});
    own = count_through(device, owned_);
  });
  const Migration fetch =
      MigrationState::between(ranks_, queue_, points_, wanted, true, "GlobalNumbering");
  together(ranks_, [&] { look_up(device, numbers, points, type, wanted[0], fetch(own)); });
}

}  // namespace runnel::mpi
