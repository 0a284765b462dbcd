// A step of the hydrodynamics example, against the same loop bodies launched by hand.
#include <cmath>
#include <cstdio>

#include "harness/captured_graph.hpp"
#include "harness/case.hpp"
#include "hydro/raw_simulation.cuh"
#include "sedov.hpp"
#include "simulation.hpp"

namespace bench {
namespace {

using hydro::Index;

constexpr Index zones_across = 100;
constexpr Index steps_per_graph = hydro::Simulation::steps_per_graph;
// With the round that warms up, these take the blast most of the way across the mesh.
constexpr int rounds = 7;
constexpr Index steps = 128;
static_assert(steps % steps_per_graph == 0 && steps_per_graph % 2 == 0,
              "a captured graph must leave the two states where it found them");

void require_blast(const hydro::Problem& problem, hydro::Clock clock, const hydro::Flow& flow) {
  require(clock.steps == (rounds + 1) * steps && !clock.broken, "every step advanced the time");
  const double kept = total_energy(problem, flow) / total_energy(problem, problem.start);
  require(std::abs(kept - 1) < 1e-13, "the energy is conserved");
  const auto [least, greatest] = shock_radius(problem, flow);
  const double exact = hydro::exact_shock_radius(clock.time);
  const double zone_width = hydro::box_side / zones_across;
  require(exact - least < zone_width && greatest - exact < zone_width, "the shock is in place");
}

Measurement measure() {
  const hydro::Problem problem = hydro::sedov_problem(zones_across, 1.2);
  const runnel::Queue queue(gpu());
  const hydro::Ranks alone;
  raw::Simulation launched(problem), captured(problem);
  const OwnedGraph graph = capture_graph(captured.stream(), [&] {
    for (Index i = 0; i < steps_per_graph; ++i) captured.step();
  });
  hydro::Simulation ours(problem, wedges(problem, 1), 1, queue, alone);

  const auto per_step = [](const auto& work) { return 1e6 * seconds(work) / steps; };
  std::vector<double> submitting;
  const auto runnel_round = [&] {
    return per_step([&] {
      submitting.push_back(per_step([&] { ours.advance(steps); }));
      queue.wait();
    });
  };
  const auto baseline_round = [&] {
    return per_step([&] {
      for (Index i = 0; i < steps; ++i) launched.step();
      launched.wait();
    });
  };
  const auto graph_round = [&] {
    return per_step([&] {
      for (Index i = 0; i < steps; i += steps_per_graph) {
        check(cudaGraphLaunch(graph.get(), captured.stream()));
      }
      captured.wait();
    });
  };
  Measurement measurement = alternate(rounds, runnel_round, baseline_round, graph_round);

  const hydro::Flow flow = ours.flow(problem);
  require_blast(problem, ours.clock(), flow);
  for (const raw::Simulation* other : {&launched, &captured}) {
    require_blast(problem, other->clock(), other->flow());
    require(difference(flow, other->flow()) < 1e-9, "the flows agree");
  }
  const runnel::DeviceCounters counters = queue.device().counters();
  char note[100];
  std::snprintf(note, sizeof note, "submitting takes %.1f us; %lu of %lu launches replayed",
                median(submitting), counters.replayed_launches, counters.launches);
  measurement.note = note;
  return measurement;
}

const Registration cases({
    {"hydro.small", "us", 0.6,
     "A step of the Sedov blast on 10,000 zones in one piece, 16 kernels, as the mean of 128; "
     "against the same bodies on raw pointers with <<<>>> on one stream, the time step kept on "
     "the device. By hand: those launches captured once as a graph",
     Needs::gpu, measure},
});

}  // namespace
}  // namespace bench
