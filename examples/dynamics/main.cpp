// Molecular dynamics: a crystal melts, and keeps its energy.
//
// usage: example-dynamics [UNIT_CELLS [STEPS]]
// The steps are submitted without waiting for any of them.
#include <charconv>
#include <cstdio>
#include <cstring>
#include <exception>
#include <runnel/random.hpp>
#include <string>

#include "neighbors.hpp"

namespace dynamics {

constexpr double density = 0.85, temperature = 1.5, dt = 0.004;

class Simulation {
 public:
  struct Atoms {
    rn::View<Vector> position, velocity, force;
    rn::View<double> potential;
    Cube cube;
  };

  /// A face-centred cubic lattice, with so many unit cells of four atoms along each axis.
  explicit Simulation(Index units)
      : count_(4 * units * units * units),
        cube_(cube_for(count_)),
        neighbors_(queue_, cube_, count_) {
    place_atoms(units);
    neighbors_.search(position_);
    find_forces(0);
  }

  void place_atoms(Index units) const {
    const Atoms my = atoms();
    const double spacing = cube_.side / static_cast<double>(units);
    const rn::Box<4> sites({0, 0, 0, 0}, {units, units, units, 4});
    queue_.parallel_for(sites, [=] RUNNEL_FN(Index i, Index j, Index k, Index face) {
      const Index atom = ((i * units + j) * units + k) * 4 + face;
      const auto along = [=](Index unit, Index flat_face) {
        return spacing * (static_cast<double>(unit) + (face == 0 || face == flat_face ? 0 : 0.5));
      };
      my.position[atom] = {along(i, 1), along(j, 2), along(k, 3)};
      rn::Random random(2026, atom);
      const Vector velocity{random.normal(), random.normal(), random.normal()};
      my.velocity[atom] = velocity * std::sqrt(temperature);
    });
  }

  /// The velocity form of Verlet's method.
  void step() const {
    const Atoms my = atoms();
    queue_.parallel_for(count_, [=] RUNNEL_FN(Index i) {
      my.velocity[i] = my.velocity[i] + my.force[i] * (dt / 2);
      my.position[i] = my.position[i] + my.velocity[i] * dt;
    });
    neighbors_.refresh(position_);
    find_forces(dt / 2);
  }

  /// Also lets the new forces act for so long.
  void find_forces(double time) const {
    const Atoms my = atoms();
    const Neighbors::Lists near = neighbors_.lists();
    queue_.parallel_for(count_, [=] RUNNEL_FN(Index i) {
      Vector force{};
      double potential = 0;
      for (int nth = 0; nth < near.counts[i]; ++nth) {
        const Vector apart = my.cube.between(my.position[i], my.position[near.atoms(nth, i)]);
        const Pair pair = interact(apart.square());
        force = force + apart * pair.push;
        potential += pair.energy / 2;
      }
      my.force[i] = force;
      my.potential[i] = potential;
      my.velocity[i] = my.velocity[i] + force * time;
    });
  }

  /// The kinetic and the potential energy of the average atom.
  [[nodiscard]] rn::Future<rn::Tuple<double, double>> energies() const {
    const Atoms my = atoms();
    const double share = 1 / static_cast<double>(count_);
    return queue_.reduce(
        count_, rn::Tuple{0.0, 0.0}, rn::Each{rn::Sum{}, rn::Sum{}}, [=] RUNNEL_FN(Index i) {
          return rn::Tuple{share * my.velocity[i].square() / 2, share * my.potential[i]};
        });
  }

  /// How far the first atoms' potentials are from those of a sum over all pairs, at most.
  [[nodiscard]] double error_of_lists() const {
    const auto position = position_.host_read();
    const auto potential = potential_.host_read();
    double error = 0;
    for (Index i = 0; i < std::min<Index>(count_, 500); ++i) {
      double expected = 0;
      for (Index j = 0; j < count_; ++j) {
        if (j != i) expected += interact(cube_.between(position[i], position[j]).square()).energy;
      }
      error = rn::max(error, std::abs(potential[i] - expected / 2));
    }
    return error;
  }

  [[nodiscard]] int searches() const { return neighbors_.searches(); }

 private:
  static Cube cube_for(Index atoms) {
    const double side = std::cbrt(static_cast<double>(atoms) / density);
    return {side, static_cast<Index>(side / reach)};
  }
  [[nodiscard]] Atoms atoms() const {
    return {position_.write(), velocity_.write(), force_.write(), potential_.write(), cube_};
  }

  rn::Queue queue_;
  Index count_;
  Cube cube_;
  rn::Array<Vector> position_{count_, "position"}, velocity_{count_, "velocity"},
      force_{count_, "force"};
  rn::Array<double> potential_{count_, "potential"};
  Neighbors neighbors_;
};

int number_from(const char* text, const char* what, int least, int most) {
  int number = 0;
  const char* const end = text + std::strlen(text);
  const auto [stop, error] = std::from_chars(text, end, number);
  if (error == std::errc() && stop == end && least <= number && number <= most) return number;
  throw std::invalid_argument(std::string(what) + " must be from " + std::to_string(least) +
                              " to " + std::to_string(most) + ", not '" + text + "'");
}

}  // namespace dynamics

int main(int argc, char** argv) try {
  using namespace dynamics;
  if (argc > 3) throw std::invalid_argument("the arguments are [UNIT_CELLS [STEPS]]");
  const int units = argc > 1 ? number_from(argv[1], "UNIT_CELLS", 6, 200) : 6;
  const int steps = argc > 2 ? number_from(argv[2], "STEPS", 0, 1'000'000) : 100;

  const Simulation simulation(units);
  const auto first = simulation.energies();
  for (int step = 0; step < steps; ++step) simulation.step();
  const auto [kinetic, potential] = simulation.energies().get();
  const auto [first_kinetic, first_potential] = first.get();

  const double drift = kinetic + potential - first_kinetic - first_potential;
  const double error = simulation.error_of_lists();
  std::printf("%d steps, %d searches for neighbours\n", steps, simulation.searches());
  std::printf("The temperature went from %.3f to %.3f\n", first_kinetic / 1.5, kinetic / 1.5);
  std::printf("The energy of an atom drifted by %.1e\n", drift);
  std::printf("Its potential is within %.1e of a sum over all pairs\n", error);
  return std::abs(drift) < 2e-3 && error < 1e-10 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "dynamics: %s\n", error.what());
  return 1;
}
