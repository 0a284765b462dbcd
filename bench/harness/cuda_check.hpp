// For baselines that call the CUDA runtime.
#pragma once

#ifdef __HIP__
#include "harness/hip_names.hpp"
#else
#include <cuda_runtime_api.h>
#endif

#include <cstddef>
#include <memory>
#include <stdexcept>
#include <type_traits>

namespace bench {

inline void check(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

template <class T>
using DeviceMemory = std::unique_ptr<T[], cudaError_t (*)(void*)>;

/// Zeroed, and ready for any stream.
template <class T>
DeviceMemory<T> device_memory(std::size_t count) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, count * sizeof(T)));
  check(cudaMemset(memory, 0, count * sizeof(T)));
  check(cudaDeviceSynchronize());
  return {static_cast<T*>(memory), cudaFree};
}

template <class T>
T read_back(const T* on_device) {
  T value{};
  check(cudaMemcpy(&value, on_device, sizeof value, cudaMemcpyDeviceToHost));
  return value;
}

using OwnedStream =
    std::unique_ptr<std::remove_pointer_t<cudaStream_t>, cudaError_t (*)(cudaStream_t)>;

inline OwnedStream make_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return {stream, cudaStreamDestroy};
}

}  // namespace bench
