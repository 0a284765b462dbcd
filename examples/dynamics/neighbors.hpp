// Each atom's neighbours. The device decides when to find them again.
#pragma once

#include <runnel/runnel.hpp>
#include <stdexcept>

#include "physics.hpp"

namespace dynamics {

namespace rn = runnel;

class Neighbors {
 public:
  /// What a body needs. The atom is the last index, so that a GPU's threads read side by side.
  struct Lists {
    rn::View<const int> counts;
    rn::View<const int, 2> atoms;
  };

  /// The first `atoms` positions get lists. Any further ones are ghosts.
  Neighbors(const rn::Queue& queue, Cube cube, Index atoms)
      : queue_(queue),
        cube_(cube),
        cell_counts_({cube.layers, cube.cells, cube.cells}, "cell counts"),
        cell_atoms_({cube.layers, cube.cells, cube.cells, cell_room}, "cell atoms"),
        counts_(atoms, "neighbour counts"),
        atoms_({list_room, atoms}, "neighbours"),
        anchors_(atoms, "positions at the last search") {}

  [[nodiscard]] Lists lists() const { return {counts_.read(), atoms_.read()}; }

  /// Whether an atom has moved too far for the lists. The answer stays on the device.
  [[nodiscard]] const rn::Array<bool>& are_stale(const rn::Array<Vector>& positions) const {
    const auto now = positions.read(), then = anchors_.read();
    queue_.reduce_into(is_stale_, anchors_.size(), false, rn::Max{}, [=] RUNNEL_FN(Index i) {
      return (now[i] - then[i]).square() > skin * skin / 4;
    });
    return is_stale_;
  }

  void search(const rn::Array<Vector>& positions, const rn::Condition& needed = {}) const {
    queue_.fill(cell_counts_, 0, {.only_if = needed});
    bin(positions.read(), needed);
    list(positions.read(), needed);
    queue_.copy(anchors_, positions.slice(0, anchors_.size()), {.only_if = needed});
  }

  /// Waits, and throws if a cell or a list has ever been too small.
  [[nodiscard]] int searches() const {
    const Record found = record_.host_read()[0];
    if (found.overflows > 0) throw std::runtime_error("the atoms are too dense for the lists");
    return found.searches;
  }

  void bin(const rn::View<const Vector>& at, const rn::Condition& needed) const {
    const auto counts = cell_counts_.write();
    const auto atoms = cell_atoms_.write();
    const auto record = record_.write();
    const Cube cube = cube_;
    const auto add_to_cell = [=] RUNNEL_FN(Index atom) {
      if (atom == 0) ++record[0].searches;
      const rn::Point<3> cell = cube.cell(at[atom], 0, 0, 0);
      const int place = rn::atomic_add(counts[cell], 1);
      if (place >= cell_room) return void(rn::atomic_add(record[0].overflows, 1));
      atoms(cell[0], cell[1], cell[2], place) = static_cast<int>(atom);
    };
    queue_.parallel_for(at.size(), add_to_cell, {.name = "bin", .only_if = needed});
  }

  void list(const rn::View<const Vector>& at, const rn::Condition& needed) const {
    const auto cell_counts = cell_counts_.read();
    const auto cell_atoms = cell_atoms_.read();
    const auto counts = counts_.overwrite();
    const auto atoms = atoms_.write();
    const auto record = record_.write();
    const Cube cube = cube_;
    const auto search_cells = [=] RUNNEL_FN(Index atom) {
      int found = 0;
      for (int near = 0; near < 27; ++near) {
        const rn::Point<3> cell = cube.cell(at[atom], near / 9 - 1, near / 3 % 3 - 1, near % 3 - 1);
        for (int place = 0; place < cell_counts[cell] && place < cell_room; ++place) {
          const int other = cell_atoms(cell[0], cell[1], cell[2], place);
          if (other == atom || cube.between(at[atom], at[other]).square() > reach * reach) continue;
          if (found < list_room) {
            atoms(found++, atom) = other;
          } else {
            rn::atomic_add(record[0].overflows, 1);
          }
        }
      }
      counts[atom] = found;
    };
    queue_.parallel_for(counts_.size(), search_cells, {.name = "list", .only_if = needed});
  }

  struct Record {
    int searches, overflows;
  };

 private:
  static constexpr Index cell_room = 96, list_room = 128;

  rn::Queue queue_;
  Cube cube_;
  rn::Array<int, 3> cell_counts_;
  rn::Array<int, 4> cell_atoms_;
  rn::Array<int> counts_;
  rn::Array<int, 2> atoms_;
  rn::Array<Vector> anchors_;
  rn::Array<bool> is_stale_{1, "lists are stale"};
  rn::Array<Record> record_{1, "searches"};
};

}  // namespace dynamics
