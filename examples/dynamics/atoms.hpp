// The atoms of one process, and the steps of the velocity form of Verlet's method.
#pragma once

#include <runnel/random.hpp>

#include "neighbors.hpp"

namespace dynamics {

constexpr double density = 0.85, temperature = 1.5, dt = 0.004;

/// A face-centred cubic lattice, with so many unit cells of four atoms along each axis.
struct Crystal {
  [[nodiscard]] Index atoms() const { return 4 * units * units * units; }
  [[nodiscard]] Cube cube() const {
    const double side = std::cbrt(static_cast<double>(atoms()) / density);
    return {side, static_cast<Index>(side / reach)};
  }

  Index units;
};

using Energies = rn::Tuple<double, double>;  ///< Kinetic and potential.

struct Atoms {
  struct Members {
    rn::View<Vector> position, velocity, force;
    rn::View<double> potential;
    Cube cube;
  };
  [[nodiscard]] Members members() const {
    return {position.write(), velocity.write(), force.write(), potential.write(), cube};
  }

  /// Makes them the crystal's atoms from `first` on, with random velocities.
  void place(Crystal crystal, Index first) const {
    const Members my = members();
    const Index units = crystal.units;
    const double spacing = cube.side / static_cast<double>(units);
    queue.parallel_for(velocity.size(), [=] RUNNEL_FN(Index i) {
      const Index unit = (first + i) / 4, face = (first + i) % 4;
      const auto along = [=](Index index, Index flat_face) {
        return spacing * (static_cast<double>(index) + (face == 0 || face == flat_face ? 0 : 0.5));
      };
      my.position[i] = {along(unit / units / units, 1), along(unit / units % units, 2),
                        along(unit % units, 3)};
      rn::Random random(2026, first + i);
      const Vector drawn{random.normal(), random.normal(), random.normal()};
      my.velocity[i] = drawn * std::sqrt(temperature);
    });
  }

  /// The first half of a step.
  void drift() const {
    const Members my = members();
    queue.parallel_for(velocity.size(), [=] RUNNEL_FN(Index i) {
      my.velocity[i] = my.velocity[i] + my.force[i] * (dt / 2);
      my.position[i] = my.position[i] + my.velocity[i] * dt;
    });
  }

  /// Finds the forces, and lets them act for so long.
  void push(const Neighbors::Lists& near, double time) const {
    const Members my = members();
    queue.parallel_for(velocity.size(), [=] RUNNEL_FN(Index i) {
      Vector total{};
      double energy = 0;
      for (int nth = 0; nth < near.counts[i]; ++nth) {
        const Vector apart = my.cube.between(my.position[i], my.position[near.atoms(nth, i)]);
        const Pair pair = interact(apart.square());
        total = total + apart * pair.push;
        energy += pair.energy / 2;
      }
      my.force[i] = total;
      my.potential[i] = energy;
      my.velocity[i] = my.velocity[i] + total * time;
    });
  }

  [[nodiscard]] rn::Future<Energies> energies() const {
    const Members my = members();
    return queue.reduce(velocity.size(), Energies{0, 0}, rn::Each{rn::Sum{}, rn::Sum{}},
                        [=] RUNNEL_FN(Index i) {
                          return Energies{my.velocity[i].square() / 2, my.potential[i]};
                        });
  }

  rn::Queue queue;
  Cube cube;
  rn::Array<Vector> position;  ///< Ghosts, which have nothing else, come last.
  rn::Array<Vector> velocity;
  rn::Array<Vector> force{velocity.size(), "force"};
  rn::Array<double> potential{velocity.size(), "potential"};
};

}  // namespace dynamics
