// Cuts a problem into pieces, and puts their results together again.
#include <runnel/indexing.hpp>
#include <runnel/partitioning.hpp>
#include <runnel/set_operations.hpp>
#include <stdexcept>
#include <string>

#include "simulation.hpp"

namespace hydro {
namespace {

/// The whole mesh stays on the host, so that a device holds only its own pieces.
const rn::IndexingOptions on_host{.device = rn::Device()};

template <class T>
rn::Array<T> pick(const std::vector<T>& whole, const rn::Array<Index>& ids, std::string_view name) {
  const rn::Array<T> part(ids.size(), name);
  rn::gather(part, rn::Array<T>::borrow(whole.data(), std::ssize(whole), rn::Device(), {}), ids,
             on_host);
  return part;
}

template <class T>
std::vector<T> to_vector(const rn::Array<T>& array) {
  const auto values = array.host_read();
  return {values.begin(), values.end()};
}

}  // namespace

Simulation::Simulation(const Problem& problem, const std::vector<int>& colors,
                       Index pieces_per_rank, const rn::Queue& queue, const Ranks& ranks)
    : ranks_(ranks),
      queue_(queue),
      all_zones_(std::ssize(problem.zone_mass)),
      all_points_(std::ssize(problem.point_mass)),
      end_time_(problem.end_time) {
  const rn::IndexSpace<> all_zones = rn::Box<>(0, all_zones_);
  const rn::IndexSpace<> all_corners = rn::Box<>(0, 4 * all_zones_);
  const rn::IndexSpace<> all_points = rn::Box<>(0, all_points_);
  const rn::Field color{rn::Array<int>(colors, "color")};
  const auto to_zone = rn::pointers(rn::Field{rn::Array<Index>(problem.corner_zone)});
  const auto to_point = rn::pointers(rn::Field{rn::Array<Index>(problem.corner_point)});

  // Only the zones are coloured. A point on a border belongs to the lowest piece that touches it.
  const auto zones = rn::partition_by_field(all_zones, color, pieces_per_rank * ranks.size());
  const auto corners = rn::preimage(to_zone, zones, all_corners);
  const auto points = rn::image(to_point, corners, all_points);
  const auto owned = rn::make_disjoint(points);

  const Index first = pieces_per_rank * ranks.rank();
  const auto mine = [&](const rn::Partition<>& all) {
    return rn::Partition<>(std::vector(all.begin() + first, all.begin() + first + pieces_per_rank));
  };
  plan_ = ranks.plan(mine(owned), to_point, mine(corners), {.name = "force", .queues = {queue}});
  mesh_ = Mesh(problem, mine(zones), plan_.groups().front());
}

Simulation::Mesh::Mesh(const Problem& problem, const rn::Partition<>& own_zones,
                       const rn::HaloGroup& group)
    : zone_ids(own_zones.points()),
      point_ids(group.points),
      zones(zone_ids.size()),
      points(group.local_count),
      owned_points(group.owned_count),
      corner_point(group.indices),
      mass(pick(problem.zone_mass, zone_ids, "mass")),
      mobility(pick(problem.mobility, point_ids, "mobility")),
      now{pick(problem.start.position, point_ids, "position"),
          pick(problem.start.velocity, point_ids, "velocity"),
          pick(problem.start.energy, zone_ids, "energy")},
      next{now.position.clone(), now.velocity.clone(), now.energy.clone()} {
  const CornersByPoint inverse(to_vector(corner_point), points);
  point_starts = rn::Array<LocalIndex>(inverse.starts, "point starts");
  point_corners = rn::Array<LocalIndex>(inverse.corners, "point corners");
}

Clock Simulation::clock() const {
  const Clock clock = clock_.host_read()[0];
  if (!clock.broken) return clock;
  throw std::runtime_error("a zone turned inside out or overflowed after " +
                           std::to_string(clock.steps) + " steps");
}

Flow Simulation::flow() const {
  const rn::Array<Vec> position(all_points_), velocity(all_points_);
  const rn::Array<double> energy(all_zones_);
  const auto owned = [&](const auto& values) { return values.slice(0, mesh_.owned_points); };
  rn::scatter(position, owned(mesh_.now.position), owned(mesh_.point_ids), on_host);
  rn::scatter(velocity, owned(mesh_.now.velocity), owned(mesh_.point_ids), on_host);
  rn::scatter(energy, mesh_.now.energy, mesh_.zone_ids, on_host);
  // Each value is zero on all ranks but its owner.
  const rn::Queue host{rn::Device()};
  ranks_.sum(host, position);
  ranks_.sum(host, velocity);
  ranks_.sum(host, energy);
  return {to_vector(position), to_vector(velocity), to_vector(energy)};
}

}  // namespace hydro
