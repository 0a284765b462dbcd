#include <vector>

__global__ void halve_each(double* values, long count) {
  const long i = long{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count) values[i] /= 2;
}

void halve(double* values, long count) { halve_each<<<(count + 255) / 256, 256>>>(values, count); }
