// The Sedov blast, and what is measured of it.
#pragma once

#include <vector>

#include "problem.hpp"
#include "ranks.hpp"

namespace hydro {

constexpr double box_side = 1.2;

/// A quarter of a cylindrical blast: cold gas of unit density in a square box, with all the energy
/// in the zone at the origin. Each part has some rows of zones, or none.
Problem sedov_problem(Index zones_across, double end_time, int part = 0, int parts = 1);

/// Where the self-similar solution has the shock, until it meets the box.
double exact_shock_radius(double time);

/// For each zone, in which of `count` wedges of equal area around the origin it starts.
std::vector<int> wedges(const Problem& problem, int count);

/// Over the parts of all ranks.
double total_energy(const Problem& problem, const Flow& flow, const Ranks& ranks = {});
std::vector<double> densities(const Problem& problem, const Flow& flow);

/// How far apart two flows are: the norm of the differences in position, velocity and energy, each
/// relative to the norm of that quantity in both.
double difference(const Flow& a, const Flow& b);

struct Range {
  double least, greatest;
};

/// The radii of the densest zones in eight directions, over the parts of all ranks.
Range shock_radius(const Problem& problem, const Flow& flow, const Ranks& ranks = {});

}  // namespace hydro
