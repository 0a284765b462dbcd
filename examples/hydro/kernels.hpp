// The physics: a compatible staggered scheme for an ideal gas on quadrilaterals.
//
// Zones hold mass and internal energy, and points hold position and velocity. Each zone pushes on
// its four points with a corner force, and pays from its energy for exactly the work that those
// forces do. So the total energy is conserved, whatever the forces are.
//
// `View` is runnel::View in the example, and a raw pointer in the benchmark's baseline.
#pragma once

#include <cmath>

#include "problem.hpp"

namespace hydro {

constexpr double courant_number = 0.5;
constexpr double linear_viscosity = 0.5;
constexpr double quadratic_viscosity = 2;
constexpr double hourglass_damping = 0.3;

/// Small blocks of threads spread even a small mesh over much of a GPU.
constexpr int block_size = 128;

/// The values at the four corners of a zone, anticlockwise.
struct Quad {
  template <class Values, class Corners>
  RUNNEL_FN Quad(const Values& values, const Corners& corner_point, Index zone) {
    for (int i = 0; i < 4; ++i) at[i] = values[corner_point[4 * zone + i]];
  }
  /// Zero for a parallelogram. Of velocities, it holds the motion that no stress can resist.
  [[nodiscard]] RUNNEL_FN Vec zigzag() const { return (at[0] + at[2]) - (at[1] + at[3]); }

  Vec at[4];
};

struct Shape {
  /// How the area grows as a corner moves. Those of opposite corners are opposite.
  [[nodiscard]] RUNNEL_FN Vec normal(int i) const { return (i < 2 ? 1 : -1) * normals[i % 2]; }

  Vec normals[2];
  Vec taper;  ///< The zigzag of the positions, over the area.
  double area;
  double width;  ///< About the least distance across.
};

struct Gas {
  double density, pressure, sound_speed;
};

struct alignas(16) Friction {
  double xx, xy, yy;  ///< The viscous stress.
  double speed;       ///< Of the fastest signal, sound or viscosity.
};

template <template <class> class View>
struct Geometry {
  RUNNEL_FN void operator()(Index zone) const {
    const Quad x(position, corner_point, zone);
    const Vec a = 0.5 * turn_right(x.at[1] - x.at[3]);
    const Vec b = 0.5 * turn_right(x.at[2] - x.at[0]);
    const double area = 2 * cross(a, b);
    shape[zone] = {{a, b}, 1 / area * x.zigzag(), area, area / sqrt(2 * (dot(a, a) + dot(b, b)))};
  }

  View<const LocalIndex> corner_point;
  View<const Vec> position;
  View<Shape> shape;
};

template <template <class> class View>
struct EquationOfState {
  RUNNEL_FN void operator()(Index zone) const {
    const double density = mass[zone] / shape[zone].area;
    const double heat = (heat_ratio - 1) * fmax(energy[zone], 0.0);
    gas[zone] = {density, density * heat, sqrt(heat_ratio * heat)};
  }

  View<const Shape> shape;
  View<const double> mass, energy;
  View<Gas> gas;
};

/// Spreads a shock over a few zones, with a stress along the strain rate of those that shrink.
template <template <class> class View>
struct Viscosity {
  RUNNEL_FN void operator()(Index zone) const {
    const Quad u(velocity, corner_point, zone);
    const Shape s = shape[zone];
    const Gas g = gas[zone];
    const Vec a = 1 / s.area * (u.at[0] - u.at[2]), b = 1 / s.area * (u.at[1] - u.at[3]);
    const Vec along_x = s.normals[0].x * a + s.normals[1].x * b;
    const Vec along_y = s.normals[0].y * a + s.normals[1].y * b;
    const double xx = along_x.x, xy = (along_x.y + along_y.x) / 2, yy = along_y.y;

    // Both terms fade with the compression, so that rounding cannot switch a finite stress on.
    const double strain = sqrt(xx * xx + 2 * xy * xy + yy * yy);
    const double compression = fmax(-(xx + yy), 0.0);
    const double speed = quadratic_viscosity * s.width * compression +
                         linear_viscosity * g.sound_speed * compression / fmax(strain, 1e-100);
    const double mu = g.density * s.width * speed;
    friction[zone] = {mu * xx, mu * xy, mu * yy, g.sound_speed + 2 * speed + s.width * strain};
  }

  View<const LocalIndex> corner_point;
  View<const Vec> velocity;
  View<const Shape> shape;
  View<const Gas> gas;
  View<Friction> friction;
};

/// Pressure, viscous stress, and a drag on the part of the zigzag that is not linear motion.
template <template <class> class View>
struct CornerForces {
  RUNNEL_FN void operator()(Index zone) const {
    const Quad u(velocity, corner_point, zone);
    const Shape s = shape[zone];
    const Gas g = gas[zone];
    const Friction f = friction[zone];

    double mode[4];
    Vec hourglass{};
    for (int i = 0; i < 4; ++i) {
      mode[i] = (i % 2 == 0 ? 1 : -1) - dot(s.taper, s.normal(i));
      hourglass = hourglass + mode[i] * u.at[i];
    }
    const double drag = hourglass_damping * g.density * f.speed * s.width / 4;
    for (int i = 0; i < 4; ++i) {
      const Vec n = s.normal(i);
      const Vec viscous{f.xx * n.x + f.xy * n.y, f.xy * n.x + f.yy * n.y};
      corner_force[4 * zone + i] = g.pressure * n - viscous - drag * mode[i] * hourglass;
    }
  }

  View<const LocalIndex> corner_point;
  View<const Vec> velocity;
  View<const Shape> shape;
  View<const Gas> gas;
  View<const Friction> friction;
  View<Vec> corner_force;
};

/// Each point gathers from its corners, which needs no atomics and gives the same sum every time.
template <template <class> class View>
struct SumForces {
  RUNNEL_FN void operator()(Index point) const {
    Vec sum{};
    const LocalIndex end = starts[point + 1];
    for (LocalIndex first = starts[point]; first < end; first += 4) {
      Vec parts[4]{};  // Loaded together, they wait for memory only once.
      for (int i = 0; i < 4; ++i) {
        if (first + i < end) parts[i] = corner_force[corners[first + i]];
      }
      for (const Vec part : parts) sum = sum + part;
    }
    force[point] = sum;
  }

  View<const LocalIndex> starts, corners;
  View<const Vec> corner_force;
  View<Vec> force;
};

/// How often a signal crosses a zone in unit time; infinite if the zone has broken down.
template <template <class> class View>
struct CrossingRate {
  RUNNEL_FN double operator()(Index zone) const {
    const double width = shape[zone].width, rate = friction[zone].speed / width;
    return width > 0 && rate >= 0 ? rate : HUGE_VAL;
  }

  View<const Shape> shape;
  View<const Friction> friction;
};

/// Chooses the time step. At the end time it is zero, so that further steps change nothing.
template <template <class> class View>
struct Tick {
  RUNNEL_FN void operator()() const {
    const double rate = greatest_rate[0];
    const Clock last = clock[0];
    const double left = end_time - last.time;
    const double dt = fmin(courant_number / rate, left);
    clock[0] = {.time = dt == left ? end_time : last.time + dt,
                .dt = dt,
                .steps = last.steps + (dt > 0 ? 1 : 0),
                .broken = last.broken || rate == HUGE_VAL};
  }

  double end_time;
  View<const double> greatest_rate;
  View<Clock> clock;
};

template <template <class> class View>
struct MovePoints {
  RUNNEL_FN void operator()(Index point) const {
    const double dt = fraction * clock[0].dt;
    const Vec f = force[point], k = mobility[point], x = position[point], u = velocity[point];
    const Vec new_u = u + dt * Vec{k.x * f.x, k.y * f.y};
    new_velocity[point] = new_u;
    new_position[point] = x + dt / 2 * (u + new_u);
  }

  double fraction;
  View<const Clock> clock;
  View<const Vec> force, mobility, position, velocity;
  View<Vec> new_position, new_velocity;
};

/// With the mean of the two velocities, this work is exactly the kinetic energy that points gained.
template <template <class> class View>
struct PayForWork {
  RUNNEL_FN void operator()(Index zone) const {
    const Quad u(velocity, corner_point, zone), new_u(new_velocity, corner_point, zone);
    double power = 0;
    for (int i = 0; i < 4; ++i) power += dot(corner_force[4 * zone + i], u.at[i] + new_u.at[i]) / 2;
    new_energy[zone] = energy[zone] - fraction * clock[0].dt / mass[zone] * power;
  }

  double fraction;
  View<const Clock> clock;
  View<const LocalIndex> corner_point;
  View<const Vec> corner_force, velocity, new_velocity;
  View<const double> mass, energy;
  View<double> new_energy;
};

}  // namespace hydro
