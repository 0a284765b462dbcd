// The hydrodynamics example's own loop bodies, on raw pointers and launched by hand.
#pragma once

#include <cuda_runtime.h>

#include <utility>
#include <vector>

#include "harness/cuda_check.hpp"
#include "kernels.hpp"

namespace bench::raw {

using namespace hydro;

template <class T>
using Pointer = T*;

template <class Body>
__global__ void __launch_bounds__(block_size) each(const Body body, int count) {
  const int i = blockIdx.x * block_size + threadIdx.x;
  if (i < count) body(i);
}

/// One pass, with an atomic for each block. Doubles that are not negative order as their bits do.
__global__ void __launch_bounds__(block_size)
    greatest_rate(const CrossingRate<Pointer> body, int count, double* greatest) {
  __shared__ double of_warp[block_size / 32];
  const int i = blockIdx.x * block_size + threadIdx.x;
  double rate = i < count ? body(i) : 0.0;
  for (int distance = 16; distance > 0; distance /= 2) {
    rate = fmax(rate, __shfl_down_sync(~0U, rate, distance));
  }
  if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = rate;
  __syncthreads();
  if (threadIdx.x != 0) return;
  for (const double other : of_warp) rate = fmax(rate, other);
  atomicMax(reinterpret_cast<long long*>(greatest), __double_as_longlong(rate));
}

/// It also clears the rate, which saves the next reduction a launch.
__global__ void tick(const Tick<Pointer> body, double* greatest) {
  body();
  *greatest = 0;
}

template <class T>
class Buffer {
 public:
  explicit Buffer(std::size_t count) : count_(count), memory_(device_memory<T>(count)) {}
  explicit Buffer(const std::vector<T>& values) : Buffer(values.size()) {
    check(cudaMemcpy(memory_.get(), values.data(), count_ * sizeof(T), cudaMemcpyHostToDevice));
    check(cudaDeviceSynchronize());
  }

  operator T*() const { return memory_.get(); }
  [[nodiscard]] std::vector<T> to_vector() const {
    std::vector<T> values(count_);
    check(cudaMemcpy(values.data(), memory_.get(), count_ * sizeof(T), cudaMemcpyDeviceToHost));
    return values;
  }

 private:
  std::size_t count_;
  DeviceMemory<T> memory_;
};

/// The whole mesh on one stream. Only wait() waits, and it must come before clock() and flow().
class Simulation {
 public:
  explicit Simulation(const Problem& problem)
      : Simulation(problem, {problem.corner_point.begin(), problem.corner_point.end()}) {}

  void step() {
    find_forces(now_);
    greatest_rate<<<blocks(zones_), block_size, 0, stream()>>>({shape_, friction_}, zones_, rate_);
    tick<<<1, 1, 0, stream()>>>({end_time_, rate_, clock_}, rate_);
    move(0.5);
    find_forces(next_);
    move(1);
    std::swap(now_, next_);
  }
  void wait() const {
    check(cudaGetLastError());
    check(cudaStreamSynchronize(stream()));
  }

  [[nodiscard]] cudaStream_t stream() const { return stream_.get(); }
  [[nodiscard]] Clock clock() const { return clock_.to_vector()[0]; }
  [[nodiscard]] Flow flow() const {
    return {now_.position.to_vector(), now_.velocity.to_vector(), now_.energy.to_vector()};
  }

 private:
  struct State {
    explicit State(const Flow& flow)
        : position(flow.position), velocity(flow.velocity), energy(flow.energy) {}

    Buffer<Vec> position, velocity;
    Buffer<double> energy;
  };

  Simulation(const Problem& problem, const std::vector<LocalIndex>& corner_point)
      : zones_(static_cast<int>(problem.zone_mass.size())),
        points_(static_cast<int>(problem.point_mass.size())),
        end_time_(problem.end_time),
        inverse_(corner_point, points_),
        corner_point_(corner_point),
        mass_(problem.zone_mass),
        mobility_(problem.mobility),
        now_(problem.start),
        next_(problem.start) {}

  static int blocks(int count) { return (count + block_size - 1) / block_size; }
  template <class Body>
  void launch(int count, const Body& body) const {
    each<<<blocks(count), block_size, 0, stream()>>>(body, count);
  }

  void find_forces(const State& at) const {
    launch(zones_, Geometry<Pointer>{corner_point_, at.position, shape_});
    launch(zones_, EquationOfState<Pointer>{shape_, mass_, at.energy, gas_});
    launch(zones_, Viscosity<Pointer>{corner_point_, at.velocity, shape_, gas_, friction_});
    launch(zones_, CornerForces<Pointer>{corner_point_, at.velocity, shape_, gas_, friction_,
                                         corner_force_});
    launch(points_, SumForces<Pointer>{starts_, corners_, corner_force_, force_});
  }
  void move(double fraction) const {
    launch(points_, MovePoints<Pointer>{fraction, clock_, force_, mobility_, now_.position,
                                        now_.velocity, next_.position, next_.velocity});
    launch(zones_,
           PayForWork<Pointer>{fraction, clock_, corner_point_, corner_force_, now_.velocity,
                               next_.velocity, mass_, now_.energy, next_.energy});
  }

  OwnedStream stream_ = make_stream();
  int zones_, points_;
  double end_time_;
  CornersByPoint inverse_;
  Buffer<LocalIndex> corner_point_, starts_{inverse_.starts}, corners_{inverse_.corners};
  Buffer<double> mass_;
  Buffer<Vec> mobility_;
  State now_, next_;
  Buffer<Shape> shape_ = Buffer<Shape>(zones_);
  Buffer<Gas> gas_ = Buffer<Gas>(zones_);
  Buffer<Friction> friction_ = Buffer<Friction>(zones_);
  Buffer<Vec> corner_force_ = Buffer<Vec>(inverse_.corners.size());
  Buffer<Vec> force_ = Buffer<Vec>(points_);
  Buffer<double> rate_ = Buffer<double>(1);
  Buffer<Clock> clock_ = Buffer<Clock>(1);
};

}  // namespace bench::raw
