// Cuts a problem into pieces, and puts their results together again.
#include <algorithm>
#include <runnel/indexing.hpp>
#include <runnel/partitioning.hpp>
#include <runnel/set_operations.hpp>
#include <stdexcept>
#include <string>

#include "simulation.hpp"

namespace hydro {
namespace {

template <class T>
std::vector<T> to_vector(const rn::Array<T>& array) {
  const auto values = array.host_read();
  return {values.begin(), values.end()};
}

rn::Partition<> one_piece(Index first, Index count) {
  return rn::Partition<>({rn::Box<>(first, first + count)});
}

/// The points of each zone, by their numbers in the whole mesh.
rn::Array<Index, 2> points_of_zones(const Problem& problem) {
  rn::Array<Index, 2> table({std::ssize(problem.zone_mass), 4});
  const auto numbers = table.host_write();
  std::ranges::transform(problem.corner_point, numbers.begin(),
                         [&](Index point) { return problem.first_point + point; });
  return table;
}

}  // namespace

// One process has every point, so it lays the values out by their numbers and picks from there.
Mover Ranks::mover(const rn::Partition<>& from, const rn::Partition<>& to) const {
  return Mover(
      [had = from.points(), wanted = to.points()]<class T, int N>(const rn::Array<T, N>& values) {
        const rn::IndexingOptions on_host{.device = rn::Device()};
        rn::Array<T, N> by_number = values.clone(), picked = values.clone();
        picked.resize(wanted.size());
        rn::scatter(by_number, values, had, on_host);
        rn::gather(picked, by_number, wanted, on_host);
        return picked;
      });
}

Simulation::Simulation(const Problem& problem, const std::vector<int>& colors,
                       Index pieces_per_rank, const rn::Queue& queue, const Ranks& ranks)
    : ranks_(ranks), queue_(queue), end_time_(problem.end_time) {
  const rn::Partition<> given_zones = one_piece(problem.first_zone, std::ssize(colors));
  const rn::IndexSpace<> all_zones = rn::Box<>(0, problem.all_zones);
  const rn::IndexSpace<> all_points = rn::Box<>(0, problem.all_points);

  // Only the zones are coloured. A point on a border belongs to the lowest piece that touches it.
  zones_ = ranks.by_color(all_zones, rn::Field(rn::Array<int>(colors, "color"), given_zones[0]),
                          pieces_per_rank);
  const rn::IndexSpace<> own_zones = rn::union_of(zones_);
  const auto rows =
      ranks.mover(given_zones, rn::Partition<>({own_zones})).rows(points_of_zones(problem));
  const auto to_points = rn::rows_on(own_zones, rn::table(rows));
  owned_points_ = ranks.make_disjoint(rn::image(to_points, zones_, all_points));
  plan_ = ranks.plan(owned_points_, to_points, zones_, {.name = "force", .queues = {queue}});
  mesh_ = Mesh(plan_.groups().front());

  const Mover zones = ranks.mover(given_zones, zones_);
  mesh_.mass = zones.reals(rn::Array<double>(problem.zone_mass, "mass"));
  mesh_.now.energy = zones.reals(rn::Array<double>(problem.start.energy, "energy"));
  const Mover points =
      ranks.mover(one_piece(problem.first_point, problem.own_points), owned_points_);
  const auto bring = [&](const rn::Array<Vec>& to, const std::vector<Vec>& given) {
    queue.copy(to.slice(0, mesh_.owned_points),
               points.vectors(rn::Array<Vec>(std::span(given).first(problem.own_points))));
  };
  bring(mesh_.mobility, problem.mobility);
  bring(mesh_.now.position, problem.start.position);
  bring(mesh_.now.velocity, problem.start.velocity);
  plan_.update({mesh_.mobility, mesh_.now.position, mesh_.now.velocity});
  mesh_.next = {mesh_.now.position.clone(), mesh_.now.velocity.clone(), mesh_.now.energy.clone()};
}

Simulation::Mesh::Mesh(const rn::HaloGroup& group)
    : zones(group.row_count),
      points(group.local_count),
      owned_points(group.owned_count),
      corner_point(group.indices) {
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

Flow Simulation::flow(const Problem& part) const {
  const Mover zones = ranks_.mover(zones_, one_piece(part.first_zone, std::ssize(part.zone_mass)));
  const Mover points =
      ranks_.mover(owned_points_, one_piece(part.first_point, std::ssize(part.point_mass)));
  const auto fetch = [&](const rn::Array<Vec>& values) {
    return to_vector(points.vectors(values.slice(0, mesh_.owned_points)));
  };
  return {fetch(mesh_.now.position), fetch(mesh_.now.velocity),
          to_vector(zones.reals(mesh_.now.energy))};
}

}  // namespace hydro
