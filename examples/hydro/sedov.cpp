#include "sedov.hpp"

#include <algorithm>
#include <cmath>

#include "kernels.hpp"

namespace hydro {
namespace {

/// In gas of unit density, a blast of energy E for a unit of length has the radius
/// (E t^2 / alpha)^(1/4). Alpha is the energy integral of the self-similar solution, here for a
/// heat ratio of 1.4.
constexpr double alpha = 0.984074;
constexpr double blast_energy = 1;

Vec centre(const Problem& problem, const Flow& flow, Index zone) {
  const Quad x(flow.position, problem.corner_point, zone);
  return 0.25 * ((x.at[0] + x.at[2]) + (x.at[1] + x.at[3]));
}

double square(double value) { return value * value; }
double square(Vec value) { return dot(value, value); }

template <class T>
double relative_square(const std::vector<T>& a, const std::vector<T>& b) {
  double apart = 0, both = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    apart += square(a[i] - b[i]);
    both += square(a[i]) + square(b[i]);
  }
  return apart == 0 ? 0 : apart / both;
}

}  // namespace

Problem sedov_problem(Index zones_across, double end_time, int part, int parts) {
  const Index n = zones_across, first_row = n * part / parts, past_row = n * (part + 1) / parts;
  const Index zones = (past_row - first_row) * n;
  const Index points = zones == 0 ? 0 : (past_row - first_row + 1) * (n + 1);
  const double spacing = box_side / static_cast<double>(n), mass = spacing * spacing;
  Problem problem{
      .first_zone = first_row * n,
      .first_point = first_row * (n + 1),
      .all_zones = n * n,
      .all_points = (n + 1) * (n + 1),
      .own_points = past_row == n ? points : (past_row - first_row) * (n + 1),
      .zone_mass = std::vector(zones, mass),
      .start = {.velocity = std::vector(points, Vec{}), .energy = std::vector(zones, 0.0)},
      .end_time = end_time};
  if (first_row == 0 && zones > 0) problem.start.energy[0] = blast_energy / 4 / mass;

  for (Index zone = 0; zone < zones; ++zone) {
    const Index first = zone + zone / n;
    problem.corner_point.insert(problem.corner_point.end(),
                                {first, first + 1, first + n + 2, first + n + 1});
  }
  for (Index point = 0; point < points; ++point) {
    const Index i = point % (n + 1), j = first_row + point / (n + 1);
    const Vec is_free{i % n == 0 ? 0.0 : 1.0, j % n == 0 ? 0.0 : 1.0};
    problem.start.position.push_back(spacing * Vec{static_cast<double>(i), static_cast<double>(j)});
    problem.point_mass.push_back((1 + is_free.x) * (1 + is_free.y) * mass / 4);
    problem.mobility.push_back(1 / problem.point_mass.back() * is_free);
  }
  return problem;
}

double exact_shock_radius(double time) {
  return std::pow(blast_energy * time * time / alpha, 0.25);
}

std::vector<int> wedges(const Problem& problem, int count) {
  std::vector<int> wedge(problem.zone_mass.size());
  for (Index zone = 0; zone < std::ssize(wedge); ++zone) {
    const auto [x, y] = centre(problem, problem.start, zone);
    const double share_below = y < x ? y / x / 2 : 1 - x / y / 2;
    wedge[zone] = static_cast<int>(share_below * count);
  }
  return wedge;
}

double total_energy(const Problem& problem, const Flow& flow, const Ranks& ranks) {
  long double total = 0;
  for (Index zone = 0; zone < std::ssize(flow.energy); ++zone) {
    total += problem.zone_mass[zone] * flow.energy[zone];
  }
  for (Index point = 0; point < problem.own_points; ++point) {
    total += problem.point_mass[point] * dot(flow.velocity[point], flow.velocity[point]) / 2;
  }
  const rn::Array<double> sum(std::vector{static_cast<double>(total)});
  ranks.sum(rn::Queue(rn::Device()), sum);
  return sum.host_read()[0];
}

std::vector<double> densities(const Problem& problem, const Flow& flow) {
  std::vector<double> density = problem.zone_mass;
  for (Index zone = 0; zone < std::ssize(density); ++zone) {
    const Quad x(flow.position, problem.corner_point, zone);
    density[zone] /= cross(x.at[2] - x.at[0], x.at[3] - x.at[1]) / 2;
  }
  return density;
}

double difference(const Flow& a, const Flow& b) {
  return std::sqrt(relative_square(a.position, b.position) +
                   relative_square(a.velocity, b.velocity) + relative_square(a.energy, b.energy));
}

Range shock_radius(const Problem& problem, const Flow& flow, const Ranks& ranks) {
  constexpr int directions = 8;
  const std::vector<int> direction = wedges(problem, directions);
  const std::vector<double> density = densities(problem, flow);
  double peak[directions] = {}, radius[directions] = {};
  for (Index zone = 0; zone < std::ssize(density); ++zone) {
    if (density[zone] <= peak[direction[zone]]) continue;
    const auto [x, y] = centre(problem, flow, zone);
    peak[direction[zone]] = density[zone];
    radius[direction[zone]] = std::hypot(x, y);
  }
  const auto maximize = [&](const double(&own)[directions]) {
    const rn::Array<double> all{std::span(own)};
    ranks.maximize(rn::Queue(rn::Device()), all);
    return all.host_read();
  };
  const auto highest = maximize(peak);
  for (int way = 0; way < directions; ++way)
    radius[way] = peak[way] == highest[way] ? radius[way] : 0;
  const auto radii = maximize(radius);
  return {std::ranges::min(radii), std::ranges::max(radii)};
}

}  // namespace hydro
