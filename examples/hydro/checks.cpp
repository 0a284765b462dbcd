// What the example cannot check of one run: that devices, pieces and ranks do not change the
// result, and that steps take the fast path. It runs alone or under an MPI launcher.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <runnel/error.hpp>
#include <stdexcept>
#include <string>
#include <vector>

#include "sedov.hpp"
#include "simulation.hpp"
#include "support/missing_device.hpp"

namespace hydro {
namespace {

void require(bool holds, const std::string& what) {
  if (!holds) throw std::logic_error("this does not hold: " + what);
}

template <class T>
using Pointer = T*;

/// The blast's own mesh has at most four zones at a point.
void a_point_sums_any_number_of_corners() {
  const std::vector<LocalIndex> corners{9, 8, 7, 6, 5, 4, 3, 2, 1, 0};
  std::vector<Vec> corner_force;
  for (int corner = 0; corner < 10; ++corner) corner_force.push_back({std::ldexp(1, corner), 1});
  for (LocalIndex count = 0; count < 10; ++count) {
    const LocalIndex starts[]{1, 1 + count};
    Vec force{-1, -1};
    SumForces<Pointer>{starts, corners.data(), corner_force.data(), &force}(0);
    require(force.x == 512 - (512 >> count) && force.y == count, "each corner counts once");
  }
}

/// The wedges meet at the origin, so many pieces share its points. The last piece is empty.
void pieces_agree_with_one_on_the_host(const rn::Queue& queue, const Ranks& ranks) {
  const Problem problem = sedov_problem(12, 0.5);
  const Ranks alone;
  Simulation reference(problem, wedges(problem, 1), 1, rn::Queue(rn::Device()), alone);
  while (reference.clock().time < problem.end_time) reference.advance(1);
  const Index steps = reference.clock().steps;
  require(difference(reference.flow(problem), problem.start) > 0.1, "the gas has moved");

  for (const int pieces : {1, 3}) {
    const int filled = pieces * ranks.size() - (pieces > 1 ? 1 : 0);
    const Problem part = sedov_problem(12, 0.5, ranks.rank(), ranks.size());
    Simulation simulation(part, wedges(part, filled), pieces, queue, ranks);
    simulation.advance(steps + 3);
    const Clock clock = simulation.clock();
    require(clock.steps == steps && clock.time == problem.end_time, "the clock stops at the end");
    const double gap = difference(simulation.flow(problem), reference.flow(problem));
    if (ranks.rank() == 0) std::printf("%d filled pieces differ by %.1e.\n", filled, gap);
    require(gap < 1e-12, "the flow is that of one piece on the host");
  }
}

void an_inverted_zone_stops_every_rank(const rn::Queue& queue, const Ranks& ranks) {
  Problem problem = sedov_problem(8, 1, ranks.rank(), ranks.size());
  if (ranks.rank() == ranks.size() - 1)
    std::reverse(problem.corner_point.end() - 4, problem.corner_point.end());
  Simulation simulation(problem, wedges(problem, ranks.size()), 1, queue, ranks);
  simulation.advance(2);
  std::string message;
  try {
    static_cast<void>(simulation.clock());
  } catch (const std::runtime_error& error) {
    message = error.what();
  }
  require(message == "a zone turned inside out or overflowed after 0 steps", "it is reported");
}

void steps_are_replayed_and_stay_on_the_device(const rn::Queue& queue, int pieces) {
  constexpr Index steps = Simulation::steps_per_graph;
  const Problem problem = sedov_problem(16, 1);
  const Ranks alone;
  Simulation simulation(problem, wedges(problem, pieces), pieces, queue, alone);
  simulation.advance(steps);
  queue.wait();

  // A graph is built when its shape comes again, once the launch thread has let go of the queue.
  for (int attempt = 0; attempt < 30; ++attempt) {
    const rn::DeviceCounters before = queue.device().counters();
    simulation.advance(steps);
    queue.wait();
    const rn::DeviceCounters after = queue.device().counters();
    require(after.bytes_copied_out == before.bytes_copied_out, "nothing goes to the host");
    require(after.bytes_copied_in == before.bytes_copied_in, "nothing comes from the host");
    require(after.allocations == before.allocations, "nothing is allocated");

    const std::uint64_t launches = after.launches - before.launches;
    if (after.replayed_launches - before.replayed_launches != launches) continue;
    std::printf("%d pieces: all %lu launches of a step were replayed.\n", pieces, launches / steps);
    // Each of two sums over borders adds two kernels to accumulate and one to update.
    require(launches == steps * (pieces == 1 ? 16 : 22), "one launch serves all pieces");
    require(simulation.clock().steps == (attempt + 2) * steps, "every step ran");
    return;
  }
  require(false, "whole steps are replayed");
}

}  // namespace
}  // namespace hydro

int main() {
  if (device_is_missing()) return skipped_status;
  const auto ranks = hydro::join_ranks();
  try {
    const runnel::Queue queue;
    hydro::a_point_sums_any_number_of_corners();
    hydro::pieces_agree_with_one_on_the_host(queue, *ranks);
    hydro::an_inverted_zone_stops_every_rank(queue, *ranks);
    if (ranks->size() == 1 && queue.device().kind() != runnel::DeviceKind::host) {
      for (const int pieces : {1, 9})
        hydro::steps_are_replayed_and_stay_on_the_device(queue, pieces);
    }
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    ranks->abort();
    return 1;
  }
}
