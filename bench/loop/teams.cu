// Teams, against plain kernels with shared memory.
#include <vector>

#include "loop/on_gpu.cuh"
#include "loop/team_bodies.hpp"

namespace bench::teams {
namespace {

__global__ void sum_row(double* __restrict__ sums, const double* __restrict__ in) {
  __shared__ double parts[8];
  double sum = 0;
#pragma unroll 4
  for (int j = threadIdx.x; j < sums_side; j += 256) sum += in[blockIdx.x * sums_side + j];
  for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_down_sync(~0U, sum, distance);
  if (threadIdx.x % 32 == 0) parts[threadIdx.x / 32] = sum;
  __syncthreads();
  if (threadIdx.x != 0) return;
  for (int warp = 1; warp < 8; ++warp) sum += parts[warp];
  sums[blockIdx.x] = sum;
}

__global__ void transpose(double* __restrict__ out, const double* __restrict__ in) {
  __shared__ double held[tile][tile + 1];
  const int top = blockIdx.y * tile, left = blockIdx.x * tile, x = threadIdx.x;
#pragma unroll
  for (int row = 0; row < tile; row += 8) {
    const int y = row + threadIdx.y;
    held[y][x] = in[(top + y) * transpose_side + left + x];
  }
  __syncthreads();
#pragma unroll
  for (int row = 0; row < tile; row += 8) {
    const int y = row + threadIdx.y;
    out[(left + y) * transpose_side + top + x] = held[x][y];
  }
}

DeviceMemory<double> plain_copy(const rn::Array<double, 2>& array) {
  auto plain = device_memory<double>(array.size());
  const auto open = array.host_read();
  check(cudaMemcpy(plain.get(), open.data(), open.size() * sizeof(double), cudaMemcpyDefault));
  check(cudaDeviceSynchronize());
  return plain;
}

void confirm(bool (*is_right)(const double*), const rn::Array<double>& ours, const double* theirs) {
  std::vector<double> copy(ours.size());
  check(cudaMemcpy(copy.data(), theirs, copy.size() * sizeof(double), cudaMemcpyDefault));
  const auto open = ours.host_read();
  require(is_right(open.data()) && is_right(copy.data()), "both results are right");
}

Measurement measure_sums() {
  const OnGpu gpu;
  const auto in = scrambled_square(sums_side);
  const rn::Array<double> sums(sums_side);
  const auto plain_in = plain_copy(in), plain_sums = device_memory<double>(sums_side);
  const Measurement measured = gpu.compare(
      100,
      [&] {
        gpu.queue.parallel_for(rn::Teams{sums_side}, SumRow{sums.overwrite(), in.read()});
      },
      [&] { sum_row<<<sums_side, 256, 0, gpu.stream>>>(plain_sums.get(), plain_in.get()); });
  confirm(are_row_sums, sums, plain_sums.get());
  return measured;
}

Measurement measure_transpose() {
  const OnGpu gpu;
  const auto in = scrambled_square(transpose_side);
  const rn::Array<double, 2> out({transpose_side, transpose_side});
  const auto plain_in = plain_copy(in), plain_out = device_memory<double>(out.size());
  const dim3 grid(TransposeTile::across, TransposeTile::across), block(tile, 8);
  const Measurement measured = gpu.compare(
      20,
      [&] {
        gpu.queue.parallel_for(TransposeTile::teams, TransposeTile{out.overwrite(), in.read()});
      },
      [&] { transpose<<<grid, block, 0, gpu.stream>>>(plain_out.get(), plain_in.get()); });
  confirm(is_transposed, out.flat(), plain_out.get());
  return measured;
}

const Registration cases({
    {"teams.row_sums", "ms", 1.05, "a sum for each row of 4,096 squared, against a plain kernel",
     Needs::gpu, measure_sums},
    {"teams.transpose", "ms", 1.05, "8,192 squared through shared tiles, against a plain kernel",
     Needs::gpu, measure_transpose},
});

}  // namespace
}  // namespace bench::teams
