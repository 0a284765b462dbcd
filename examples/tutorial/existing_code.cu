// Moves one loop of a CUDA program to Runnel, and leaves its stream and its other kernels alone.
#include <cstdio>
#include <runnel/runnel.hpp>

namespace rn = runnel;

__global__ void add(int* values, int term) { values[threadIdx.x] += term; }

int main() {
  const rn::Device gpu = rn::default_device();
  const int n = 64;
  cudaStream_t stream = nullptr;
  int* values = nullptr;
  cudaSetDevice(gpu.ordinal());
  cudaStreamCreate(&stream);
  cudaMalloc(&values, n * sizeof(int));
  cudaMemsetAsync(values, 0, n * sizeof(int), stream);

  const rn::Queue queue = rn::Queue::borrow(stream, gpu);
  add<<<1, n, 0, stream>>>(values, 4);
  queue.parallel_for(n, [=] RUNNEL_FN(rn::Index i) { values[i] *= 10; });
  add<<<1, n, 0, stream>>>(values, 2);

  int last = 0;
  cudaMemcpyAsync(&last, values + n - 1, sizeof last, cudaMemcpyDeviceToHost, stream);
  const cudaError_t status = cudaStreamSynchronize(stream);
  std::printf("The last value is %d: %s\n", last, cudaGetErrorString(status));
  cudaFree(values);
  return status == cudaSuccess && last == 42 ? 0 : 1;
}
