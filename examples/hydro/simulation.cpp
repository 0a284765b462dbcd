// The time step: which kernels run, on what, and in which order.
#include "simulation.hpp"

#include <utility>

namespace hydro {

template <class T>
using View = rn::View<T>;

template <class Body>
void loop(const rn::Queue& queue, std::string_view name, Index count, const Body& body) {
  queue.parallel_for(count, body, {.name = name, .block_size = block_size});
}

void Simulation::advance(Index steps) {
  for (; steps > 0; steps -= steps_per_graph) {
    replay_([&] {
      for (Index i = 0; i < steps && i < steps_per_graph; ++i) step();
    });
  }
}

/// The predictor goes half a step. The corrector goes the whole step, with the forces found there.
void Simulation::step() {
  find_forces(&Piece::now);
  choose_time_step();
  move(0.5);
  find_forces(&Piece::next);
  move(1);
  for (Piece& piece : pieces_) std::swap(piece.now, piece.next);
}

void Simulation::find_forces(State Piece::*state) const {
  for (const Piece& p : pieces_) {
    const auto& [position, velocity, energy] = p.*state;
    loop(queue_, "geometry", p.zones,
         Geometry<View>{p.corner_point.read(), position.read(), p.shape.overwrite()});
    loop(queue_, "equation of state", p.zones,
         EquationOfState<View>{p.shape.read(), p.mass.read(), energy.read(), p.gas.overwrite()});
    loop(queue_, "viscosity", p.zones,
         Viscosity<View>{p.corner_point.read(), velocity.read(), p.shape.read(), p.gas.read(),
                         p.friction.overwrite()});
    loop(queue_, "corner forces", p.zones,
         CornerForces<View>{p.corner_point.read(), velocity.read(), p.shape.read(), p.gas.read(),
                            p.friction.read(), p.corner_force.overwrite()});
    loop(queue_, "sum forces", p.points,
         SumForces<View>{p.point_starts.read(), p.point_corners.read(), p.corner_force.read(),
                         p.force.overwrite()});
  }
  // Every copy of a border point gets the same total, and so moves alike with no more messages.
  plan_.accumulate(forces_);
  plan_.update(forces_);
}

void Simulation::choose_time_step() const {
  for (Index k = 0; k < std::ssize(pieces_); ++k) {
    const Piece& p = pieces_[k];
    queue_.reduce_into(rates_.slice(k, k + 1), p.zones, 0.0, rn::Max{},
                       CrossingRate<View>{p.shape.read(), p.friction.read()},
                       {.name = "crossing rate", .block_size = block_size});
  }
  ranks_.maximize(queue_, rates_);
  queue_.single(Tick<View>{end_time_, rates_.size(), rates_.read(), clock_.write()},
                {.name = "tick"});
}

void Simulation::move(double fraction) const {
  for (const Piece& p : pieces_) {
    loop(queue_, "move points", p.points,
         MovePoints<View>{fraction, clock_.read(), p.force.read(), p.mobility.read(),
                          p.now.position.read(), p.now.velocity.read(), p.next.position.overwrite(),
                          p.next.velocity.overwrite()});
    loop(queue_, "pay for work", p.zones,
         PayForWork<View>{fraction, clock_.read(), p.corner_point.read(), p.corner_force.read(),
                          p.now.velocity.read(), p.next.velocity.read(), p.mass.read(),
                          p.now.energy.read(), p.next.energy.overwrite()});
  }
}

}  // namespace hydro
