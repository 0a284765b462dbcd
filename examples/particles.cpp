// Particles that drift across a grid, and are dealt out to its strips again at every step.
//
// Each particle points to its cell, so the particles of a strip are the preimage of the strip. The
// sets stay on the device, and the steps are submitted without waiting for any of them.

#include <algorithm>
#include <cstdio>
#include <exception>
#include <random>
#include <runnel/runnel.hpp>
#include <vector>

namespace rn = runnel;
using rn::Index;

constexpr Index side = 64;
constexpr Index strip_count = 4;
constexpr Index particle_count = 100'000;
constexpr int steps = 10;

struct Particle {
  double position[2], velocity[2];

  /// Moves for one step, and bounces off the walls.
  RUNNEL_FN void drift() {
    for (int axis = 0; axis < 2; ++axis) {
      const double next = position[axis] + velocity[axis];
      if (0 <= next && next < side) {
        position[axis] = next;
      } else {
        velocity[axis] = -velocity[axis];
      }
    }
  }

  [[nodiscard]] RUNNEL_FN rn::Point<2> cell() const {
    return {static_cast<Index>(position[0]), static_cast<Index>(position[1])};
  }
};

/// A cloud that starts in the first strip.
std::vector<Particle> draw_particles() {
  std::mt19937_64 random(1);
  std::uniform_real_distribution<double> place(0, 10);
  std::uniform_real_distribution<double> speed(-6, 6);
  std::vector<Particle> particles(particle_count);
  for (Particle& one : particles) {
    one = {{place(random), place(random)}, {speed(random), speed(random)}};
  }
  return particles;
}

void push(const rn::Queue& queue, const rn::IndexSpace<>& which, rn::View<Particle> particles,
          rn::View<rn::Point<2>> cells) {
  queue.parallel_for(which, [=] RUNNEL_FN(Index i) {
    particles[i].drift();
    cells[i] = particles[i].cell();
  });
}

/// Whether each strip has the particles that a serial run puts in it, after so many steps.
bool match_serial_run(const rn::Partition<>& residents, std::vector<Particle> particles) {
  std::vector<std::vector<Index>> expected(strip_count);
  for (Index i = 0; i < particle_count; ++i) {
    for (int step = 0; step < steps; ++step) particles[i].drift();
    expected[particles[i].cell()[0] * strip_count / side].push_back(i);
  }
  return std::equal(expected.begin(), expected.end(), residents.begin(),
                    [](const std::vector<Index>& points, const rn::IndexSpace<>& found) {
                      return found == rn::IndexSpace<>::from_points(points);
                    });
}

int main() try {
  const rn::Queue queue;
  const std::vector<Particle> cloud = draw_particles();
  const rn::Array<Particle> particles(cloud, "particles");
  const rn::Array<rn::Point<2>> cells(particle_count, "cells");

  const rn::IndexSpace<> everyone = rn::Box<>(0, particle_count);
  const rn::IndexSpace<2> grid = rn::Box<2>{{0, 0}, {side, side}};
  const rn::Partition<2> strips = rn::partition_equally(grid, strip_count);
  const auto cell_of = rn::pointers(rn::Field{cells});

  // Any cell of the first strip will do until the first push.
  queue.fill(cells, {0, 0});
  rn::Partition<> residents = rn::preimage(cell_of, strips, everyone);

  // One scratch serves every step. On the host there is no estimate, and none is needed.
  rn::PartitionOptions options;
  for (const rn::ScratchEstimate& estimate : rn::preimage_scratch(cell_of, strips, everyone)) {
    const rn::Array<std::byte> memory(static_cast<Index>(estimate.upper_bound), "scratch");
    options.scratch.push_back({estimate.device, memory});
  }

  std::vector<rn::Partition<>> arrivals;
  for (int step = 0; step < steps; ++step) {
    for (const rn::IndexSpace<>& own : residents) {
      push(queue, own, particles.write(), cells.write());
    }
    const rn::Partition<> before = residents;
    residents = rn::preimage(cell_of, strips, everyone, options);
    arrivals.push_back(rn::subtract(residents, before, options));
  }

  std::printf("step  arrivals in each strip\n");
  for (int step = 0; step < steps; ++step) {
    std::printf("%4d", step + 1);
    for (const Index count : arrivals[step].volumes()) std::printf("  %5ld", count);
    std::printf("\n");
  }
  const bool agrees = match_serial_run(residents, cloud);
  std::printf("On %s, the strips' particles %s those of a serial run.\n",
              queue.device().id().c_str(), agrees ? "match" : "DIFFER FROM");
  return agrees ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "particles: %s\n", error.what());
  return 1;
}
