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
  find_forces(mesh_.now);
  choose_time_step();
  move(0.5);
  find_forces(mesh_.next);
  move(1);
  std::swap(mesh_.now, mesh_.next);
}

void Simulation::find_forces(const State& state) const {
  const Mesh& m = mesh_;
  const auto& [position, velocity, energy] = state;
  loop(queue_, "geometry", m.zones,
       Geometry<View>{m.corner_point.read(), position.read(), m.shape.overwrite()});
  loop(queue_, "equation of state", m.zones,
       EquationOfState<View>{m.shape.read(), m.mass.read(), energy.read(), m.gas.overwrite()});
  loop(queue_, "viscosity", m.zones,
       Viscosity<View>{m.corner_point.read(), velocity.read(), m.shape.read(), m.gas.read(),
                       m.friction.overwrite()});
  loop(queue_, "corner forces", m.zones,
       CornerForces<View>{m.corner_point.read(), velocity.read(), m.shape.read(), m.gas.read(),
                          m.friction.read(), m.corner_force.overwrite()});
  loop(queue_, "sum forces", m.points,
       SumForces<View>{m.point_starts.read(), m.point_corners.read(), m.corner_force.read(),
                       m.force.overwrite()});
  // Every copy of a border point gets the same total, and so moves alike with no more messages.
  plan_.accumulate(m.force);
  plan_.update(m.force);
}

void Simulation::choose_time_step() const {
  queue_.reduce_into(rate_, mesh_.zones, 0.0, rn::Max{},
                     CrossingRate<View>{mesh_.shape.read(), mesh_.friction.read()},
                     {.name = "crossing rate", .block_size = block_size});
  ranks_.maximize(queue_, rate_);
  queue_.single(Tick<View>{end_time_, rate_.read(), clock_.write()}, {.name = "tick"});
}

void Simulation::move(double fraction) const {
  const Mesh& m = mesh_;
  loop(queue_, "move points", m.points,
       MovePoints<View>{fraction, clock_.read(), m.force.read(), m.mobility.read(),
                        m.now.position.read(), m.now.velocity.read(), m.next.position.overwrite(),
                        m.next.velocity.overwrite()});
  loop(queue_, "pay for work", m.zones,
       PayForWork<View>{fraction, clock_.read(), m.corner_point.read(), m.corner_force.read(),
                        m.now.velocity.read(), m.next.velocity.read(), m.mass.read(),
                        m.now.energy.read(), m.next.energy.overwrite()});
}

}  // namespace hydro
