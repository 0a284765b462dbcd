// The Sedov blast by Lagrangian hydrodynamics, on any device and any number of ranks.
// docs/hydro.md is its guide.
#include <algorithm>
#include <charconv>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <sstream>
#include <stdexcept>
#include <string>

#include "output.hpp"
#include "sedov.hpp"
#include "simulation.hpp"
#include "vtk.hpp"

namespace hydro {
namespace {

constexpr const char* usage = R"(usage: example-hydro [OPTION...]
  --zones N    zones along each side of the mesh (default 48)
  --pieces N   pieces on each rank (default 1)
  --time T     when to stop (default 1)
  --vtk FILE   write the result there, for ParaView
)";

struct Options {
  int zones = 48, pieces = 1;
  double time = 1;
  std::string vtk;
  bool help = false;
};

template <class T>
T number(const std::string& option, const std::string& text, T least, T greatest) {
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error == std::errc() && *end == 0 && least <= value && value <= greatest) return value;
  std::ostringstream message;
  message << option << " takes a " << (std::is_integral_v<T> ? "whole " : "") << "number from "
          << least << " to " << greatest << ", not '" << text << "'";
  throw std::invalid_argument(message.str());
}

Options parse(char** words) {
  Options options;
  while (*++words != nullptr) {
    const std::string option = *words;
    const auto value = [&] {
      if (*++words == nullptr || **words == 0)
        throw std::invalid_argument(option + " needs a value");
      return std::string(*words);
    };
    if (option == "--zones") {
      options.zones = number(option, value(), 8, 20'000);  // Corners must fit a LocalIndex.
    } else if (option == "--pieces") {
      options.pieces = number(option, value(), 1, 1000);
    } else if (option == "--time") {
      options.time = number(option, value(), 0.0, 1.2);  // Later, the shock meets the box.
    } else if (option == "--vtk") {
      options.vtk = value();
    } else if (option == "--help") {
      options.help = true;
    } else {
      throw std::invalid_argument("there is no option '" + option + "'");
    }
  }
  return options;
}

/// Rank 0 prints how the flow compares with the exact one, and returns whether it is close enough.
bool report(const Problem& problem, const Flow& flow, double zone_width, const Ranks& ranks) {
  const double energy = total_energy(problem, problem.start, ranks);
  const double drift = total_energy(problem, flow, ranks) / energy - 1;
  const auto [least, greatest] = shock_radius(problem, flow, ranks);
  if (ranks.rank() != 0) return true;
  const bool conserves = std::abs(drift) < 1e-13;
  std::printf("The total energy changed by %.1e of itself, which is %s rounding.\n", drift,
              conserves ? "within" : "BEYOND");

  const double exact = exact_shock_radius(problem.end_time);
  if (exact < 6 * zone_width) {
    std::printf("The shock has crossed too few zones to be compared with the exact one.\n");
    return conserves;
  }
  const bool matches =
      std::max(exact - least, greatest - exact) < std::max(zone_width, exact / 100);
  std::printf("The shock lies at radii %.4f to %.4f, which %s the exact %.4f.\n", least, greatest,
              matches ? "matches" : "DOES NOT MATCH", exact);
  return conserves && matches;
}

int run(const Options& options, const Ranks& ranks) {
  const bool leads = ranks.rank() == 0;
  if (options.help) {
    if (leads) std::fputs(usage, stdout);
    return 0;
  }
  const rn::Queue queue;
  const bool writes = leads && !options.vtk.empty();
  if (writes) check_writable(options.vtk);

  const Problem problem = sedov_problem(options.zones, options.time, ranks.rank(), ranks.size());
  const int pieces = options.pieces * ranks.size();
  Simulation simulation(problem, wedges(problem, pieces), options.pieces, queue, ranks);

  // The device chooses each time step and stops at the end time, so the host seldom needs to look.
  const auto start = std::chrono::steady_clock::now();
  while (simulation.clock().time < problem.end_time) simulation.advance(32);
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;

  if (leads) {
    std::printf("%ld steps to time %g took %.3g s on %s (zones: %ld, pieces: %d, ranks: %d).\n",
                simulation.clock().steps, problem.end_time, elapsed.count(),
                queue.device().id().c_str(), problem.all_zones, pieces, ranks.size());
  }
  const bool is_right = report(problem, simulation.flow(problem), box_side / options.zones, ranks);
  if (!options.vtk.empty()) {
    const Problem whole = writes ? sedov_problem(options.zones, options.time) : Problem{};
    const Flow flow = simulation.flow(whole);
    const auto write = [&](std::ostream& file) {
      write_vtk(file, whole, flow, wedges(whole, pieces));
    };
    if (writes) replace_file(options.vtk, write);
  }
  return is_right ? 0 : 1;
}

}  // namespace
}  // namespace hydro

int main(int /*argc*/, char** argv) {
  std::unique_ptr<hydro::Ranks> ranks;
  try {
    ranks = hydro::join_ranks();
    return hydro::run(hydro::parse(argv), *ranks);
  } catch (const std::invalid_argument& error) {
    if (ranks->rank() == 0) std::fprintf(stderr, "hydro: %s\n%s", error.what(), hydro::usage);
    return 2;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "hydro: %s\n", error.what());
    if (ranks) ranks->abort();
    return 1;
  }
}
