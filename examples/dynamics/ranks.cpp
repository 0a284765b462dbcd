// The same dynamics across ranks, each of which has the atoms in some layers of cells.
//   mpirun -n 3 example-dynamics-ranks [UNIT_CELLS [STEPS]]
// Before each search for neighbours, atoms migrate to their ranks. A second migration then brings
// copies of those in the next layers, as ghosts, and serves every step until the next search.
#include <optional>
#include <runnel/mpi.hpp>

#include "run.hpp"

namespace dynamics {

struct Slabs {
  /// The rank that has the layer so many steps from this position's.
  [[nodiscard]] RUNNEL_FN int owner(const Vector& at, int step) const {
    return static_cast<int>(cube.layer(at.x, step) * ranks / cube.cells);
  }
  [[nodiscard]] Index first_layer(int rank) const {
    return (rank * cube.cells + ranks - 1) / ranks;
  }

  Cube cube;
  int ranks;
};

class Simulation {
 public:
  Simulation(const rn::mpi::Communicator& ranks, Crystal crystal)
      : ranks_(ranks), slabs_{crystal.cube(), ranks.size()}, atoms_{rn::Queue(), crystal.cube()} {
    const Index first = crystal.atoms() * ranks.rank() / ranks.size();
    const Index count = crystal.atoms() * (ranks.rank() + 1) / ranks.size() - first;
    Cube& cube = atoms_.cube;
    cube.first_layer = slabs_.first_layer(ranks.rank()) - 1;
    cube.layers = std::min(slabs_.first_layer(ranks.rank() + 1) + 1 - cube.first_layer, cube.cells);
    atoms_ = {atoms_.queue, cube, rn::Array<Vector>(count, "position"),
              rn::Array<Vector>(count, "velocity")};
    atoms_.place(crystal, first);
    rearrange();
    atoms_.push(neighbors_->lists(), 0);
  }

  void step() {
    atoms_.drift();
    const rn::Array<bool>& are_stale = neighbors_->are_stale(atoms_.position);
    rn::mpi::all_reduce(ranks_, atoms_.queue, are_stale, rn::Max{});
    are_stale.host_read()[0] ? rearrange() : update_ghosts();
    atoms_.push(neighbors_->lists(), dt / 2);
  }

  void rearrange() {
    if (neighbors_) searches_ += neighbors_->searches();
    const rn::Queue queue = atoms_.queue;
    const Slabs slabs = slabs_;
    const rn::Array<Vector> own = atoms_.position.slice(0, atoms_.velocity.size());
    const rn::Array<int> owners(own.size());
    const auto at = own.read();
    const auto owner = owners.overwrite();
    queue.parallel_for(own.size(), [=] RUNNEL_FN(Index i) { owner[i] = slabs.owner(at[i], 0); });
    auto [position, velocity] = rn::mpi::Migration(ranks_, queue, owners)(own, atoms_.velocity);

    plan_ghosts(position);
    position.resize(velocity.size() + ghosts_->size_after());
    atoms_ = {queue, atoms_.cube, position, velocity};
    update_ghosts();
    neighbors_.emplace(queue, atoms_.cube, velocity.size());
    neighbors_->search(atoms_.position);
  }

  /// Lists each atom once for each other rank that has a layer beside its own.
  void plan_ghosts(const rn::Array<Vector>& positions) {
    const Slabs slabs = slabs_;
    const rn::Array<Index> listed(2 * positions.size()), count(1);
    const rn::Array<int> takers(listed.size());
    const auto at = positions.read();
    const auto atom = listed.write(), next = count.write();
    const auto taker = takers.write();
    atoms_.queue.parallel_for(positions.size(), [=] RUNNEL_FN(Index i) {
      const int left = slabs.owner(at[i], -1), own = slabs.owner(at[i], 0),
                right = slabs.owner(at[i], 1);
      const auto copy_to = [&](int rank) {
        const Index place = rn::atomic_add(next[0], 1);
        atom[place] = i;
        taker[place] = rank;
      };
      if (left != own) copy_to(left);
      if (right != own && right != left) copy_to(right);
    });
    copied_ = listed.slice(0, count.host_read()[0]);
    ghosts_.emplace(ranks_, atoms_.queue, takers.slice(0, copied_.size()));
  }

  void update_ghosts() const {
    const rn::Array<Vector> copies(copied_.size(), "ghosts");
    const auto at = atoms_.position.read();
    const auto atom = copied_.read();
    const auto copy = copies.overwrite();
    atoms_.queue.parallel_for(copies.size(), [=] RUNNEL_FN(Index i) { copy[i] = at[atom[i]]; });
    atoms_.queue.copy(atoms_.position.slice(count(), atoms_.position.size()), (*ghosts_)(copies));
  }

  /// Over all ranks.
  [[nodiscard]] Energies energies() const {
    const auto [kinetic, potential] = atoms_.energies().get();
    const rn::Array<double> both(std::vector{kinetic, potential});
    rn::mpi::all_reduce(ranks_, atoms_.queue, both, rn::Sum{});
    return {both.host_read()[0], both.host_read()[1]};
  }
  [[nodiscard]] Index count() const { return atoms_.velocity.size(); }
  [[nodiscard]] int searches() const { return searches_ + neighbors_->searches(); }

 private:
  rn::mpi::Communicator ranks_;
  Slabs slabs_;
  Atoms atoms_;
  std::optional<Neighbors> neighbors_;
  std::optional<rn::mpi::Migration> ghosts_;
  rn::Array<Index> copied_;  // The atom of each ghost that this rank sends.
  int searches_ = 0;
};

bool simulate(const Run& run) {
  const rn::mpi::Communicator ranks(MPI_COMM_WORLD);
  Simulation simulation(ranks, run.crystal);
  const Index first_count = simulation.count();
  const Energies before = simulation.energies();
  for (int step = 0; step < run.steps; ++step) simulation.step();
  const Energies after = simulation.energies();
  const int searches = simulation.searches();
  if (ranks.rank() != 0) return true;
  std::printf("In %d searches for neighbours, rank 0 went from %ld atoms to %ld\n", searches,
              first_count, simulation.count());
  return run.keeps_energy(before, after);
}

}  // namespace dynamics

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int status = 1;
  try {
    status = dynamics::simulate({argc, argv}) ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "dynamics: %s\n", error.what());
  }
  MPI_Finalize();
  return status;
}
