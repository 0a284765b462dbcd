// Molecular dynamics: a crystal melts, and keeps its energy.
//   example-dynamics [UNIT_CELLS [STEPS]]
// The device decides when to search for neighbours, so the host waits for none of the steps.
#include "run.hpp"

namespace dynamics {

/// How far the first atoms' potentials are from those of a sum over all pairs, at most.
double error_of_lists(const Atoms& atoms) {
  const auto position = atoms.position.host_read();
  const auto potential = atoms.potential.host_read();
  double error = 0;
  for (Index i = 0; i < std::min<Index>(position.size(), 500); ++i) {
    double expected = 0;
    for (Index j = 0; j < position.size(); ++j) {
      if (j != i)
        expected += interact(atoms.cube.between(position[i], position[j]).square()).energy;
    }
    error = rn::max(error, std::abs(potential[i] - expected / 2));
  }
  return error;
}

bool simulate(const Run& run) {
  const Index count = run.crystal.atoms();
  const Atoms atoms{rn::Queue(), run.crystal.cube(), rn::Array<Vector>(count, "position"),
                    rn::Array<Vector>(count, "velocity")};
  const Neighbors neighbors(atoms.queue, atoms.cube, count);
  atoms.place(run.crystal, 0);
  neighbors.search(atoms.position);
  atoms.push(neighbors.lists(), 0);
  const auto before = atoms.energies();

  for (int step = 0; step < run.steps; ++step) {
    atoms.drift();
    neighbors.search(atoms.position, neighbors.are_stale(atoms.position));
    atoms.push(neighbors.lists(), dt / 2);
  }

  const double error = error_of_lists(atoms);
  std::printf("After %d searches for neighbours, an atom's potential is right to %.1e\n",
              neighbors.searches(), error);
  return run.keeps_energy(before.get(), atoms.energies().get()) && error < 1e-10;
}

}  // namespace dynamics

int main(int argc, char** argv) try {
  return dynamics::simulate({argc, argv}) ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "dynamics: %s\n", error.what());
  return 1;
}
