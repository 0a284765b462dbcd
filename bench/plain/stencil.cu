// A loop over a box, against a kernel with three-dimensional blocks.
#include <runnel/queue.hpp>

#include "harness/cuda_check.hpp"
#include "loop/rounds.hpp"

namespace bench::stencil {

namespace rn = runnel;
using rn::Index;

constexpr int side = 402;  // With a layer that stays as it is on each face.
constexpr int plane = side * side;
constexpr int sweeps = 10;

__global__ void smooth(double* __restrict__ to, const double* __restrict__ from) {
  const int k = 1 + blockIdx.x * blockDim.x + threadIdx.x;
  const int j = 1 + blockIdx.y * blockDim.y + threadIdx.y;
  const int i = 1 + blockIdx.z * blockDim.z + threadIdx.z;
  if (i >= side - 1 || j >= side - 1 || k >= side - 1) return;
  const double* at = from + (i * plane + j * side + k);
  to[i * plane + j * side + k] =
      at[-plane] + at[plane] + at[-side] + at[side] + at[-1] + at[1] - 6 * at[0];
}

const rn::Box<3> interior({1, 1, 1}, {side - 1, side - 1, side - 1});

void submit_sweep(const rn::Queue& queue, const rn::Array<double, 3>& to,
                  const rn::Array<double, 3>& from) {
  auto next = to.write();
  auto u = from.read();
  queue.parallel_for(interior, [=] RUNNEL_FN(Index i, Index j, Index k) {
    next(i, j, k) = u(i - 1, j, k) + u(i + 1, j, k) + u(i, j - 1, k) + u(i, j + 1, k) +
                    u(i, j, k - 1) + u(i, j, k + 1) - 6 * u(i, j, k);
  });
}

Measurement measure() {
  const rn::Queue queue(gpu());
  const OwnedStream stream = make_stream();
  const rn::Array<double, 3> from({side, side, side}), to({side, side, side});
  const auto plain_from = device_memory<double>(from.size());
  const auto plain_to = device_memory<double>(to.size());
  auto values = from.overwrite();
  double* const plain_values = plain_from.get();
  queue.parallel_for(from.size(), [=] RUNNEL_FN(Index at) {
    values.data()[at] = plain_values[at] = scrambled(at);
  });
  queue.wait();

  const auto ours = [&] {
    for (int sweep = 0; sweep < sweeps; ++sweep) submit_sweep(queue, to, from);
    queue.wait();
  };
  const auto theirs = [&] {
    const dim3 block(32, 4, 2), grid((side + 29) / 32, (side + 1) / 4, (side - 1) / 2);
    for (int sweep = 0; sweep < sweeps; ++sweep) {
      smooth<<<grid, block, 0, stream.get()>>>(plain_to.get(), plain_from.get());
    }
    check(cudaStreamSynchronize(stream.get()));
  };
  const Measurement measured = alternate(
      9, [&] { return 1e3 * seconds(ours) / sweeps; },
      [&] { return 1e3 * seconds(theirs) / sweeps; });

  auto found = to.read();
  const double* const plain_found = plain_to.get();
  const auto is_wrong = [=] RUNNEL_FN(Index i, Index j, Index k) {
    const Index at = i * plane + j * side + k;
    const double expected = scrambled(at - plane) + scrambled(at + plane) + scrambled(at - side) +
                            scrambled(at + side) + scrambled(at - 1) + scrambled(at + 1) -
                            6 * scrambled(at);
    return found.data()[at] != expected || plain_found[at] != expected;
  };
  require(queue.reduce(interior, Index{0}, rn::Sum{}, is_wrong).get() == 0,
          "both stencils are right");
  return measured;
}

const Registration cases({
    {"plain.stencil", "ms", 1.03,
     "seven points on a box of 400 cubed, against a kernel with blocks of 32 by 4 by 2", Needs::gpu,
     measure},
});

}  // namespace bench::stencil
