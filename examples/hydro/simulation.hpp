#pragma once

#include <runnel/halo.hpp>
#include <runnel/replay.hpp>
#include <vector>

#include "kernels.hpp"
#include "problem.hpp"
#include "ranks.hpp"

namespace hydro {

/// A problem, cut into pieces and advanced in time. All ranks make the same calls.
class Simulation {
 public:
  /// Starting a graph costs as much as a few kernels, so each holds several steps.
  static constexpr Index steps_per_graph = 4;

  /// Each rank gives its part of the problem, with a colour for each zone, and each rank in turn
  /// takes `pieces_per_rank` of the colours. `ranks` must outlive this.
  Simulation(const Problem& problem, const std::vector<int>& colors, Index pieces_per_rank,
             const rn::Queue& queue, const Ranks& ranks);

  /// Submits steps, and does not wait. Those after the end time change nothing.
  void advance(Index steps);

  /// Waits for the steps so far, and throws if the mesh has broken down.
  [[nodiscard]] Clock clock() const;
  /// Waits likewise, and gives the flow on any part of the mesh.
  [[nodiscard]] Flow flow(const Problem& part) const;

 private:
  struct State {
    rn::Array<Vec> position, velocity;
    rn::Array<double> energy;
  };

  /// This rank's pieces as one: their zones, and each piece's copy of the points that they touch.
  struct Mesh {
    Mesh() = default;
    explicit Mesh(const rn::HaloGroup& group);

    Index zones = 0, points = 0, owned_points = 0;
    rn::Array<LocalIndex> corner_point, point_starts, point_corners;
    rn::Array<double> mass;
    rn::Array<Vec> mobility{points, "mobility"};
    State now{rn::Array<Vec>(points, "position"), rn::Array<Vec>(points, "velocity")}, next;

    rn::Array<Shape> shape{zones, "shape"};
    rn::Array<Gas> gas{zones, "gas"};
    rn::Array<Friction> friction{zones, "friction"};
    rn::Array<Vec> corner_force{4 * zones, "corner force"};
    rn::Array<Vec> force{points, "force"};
  };

  void step();
  void find_forces(const State& state) const;
  void choose_time_step() const;
  void move(double fraction) const;

  const Ranks& ranks_;
  rn::Queue queue_;
  double end_time_;
  rn::Partition<> zones_, owned_points_;
  rn::HaloPlan plan_;
  Mesh mesh_;
  rn::Array<double> rate_{1, "rate"};  ///< The greatest crossing rate.
  rn::Array<Clock> clock_{1, "clock"};
  rn::Replay replay_;
};

}  // namespace hydro
