// Kernels and owners for tests that use CUDA directly.
#pragma once

#include <gtest/gtest.h>

#include <chrono>
#include <memory>
#include <thread>

#include "runnel/runnel.hpp"

#define EXPECT_CUDA(call) EXPECT_EQ(call, cudaSuccess)

namespace foreign_test {

static __global__ void store(volatile int* place, int value) { *place = value; }
static __global__ void load(const int* place, volatile int* result) { *result = *place; }
/// It gives up after some seconds, so that a wrong wait fails its test and does not hang it.
static __global__ void hold(const volatile int* open) {
  for (const long long start = clock64(); *open == 0 && clock64() - start < 6'000'000'000;) {
  }
}

/// Loading a kernel may wait for running ones, so it must not happen behind a closed gate.
static inline void load_kernels() {
  cudaFuncAttributes ignored{};
  EXPECT_CUDA(cudaFuncGetAttributes(&ignored, store));
  EXPECT_CUDA(cudaFuncGetAttributes(&ignored, load));
  EXPECT_CUDA(cudaFuncGetAttributes(&ignored, hold));
}

/// An int that both the host and kernels can read and write. It starts as zero.
class Flag {
 public:
  Flag() {
    void* memory = nullptr;
    EXPECT_CUDA(cudaMallocHost(&memory, sizeof(int)));
    memory_.reset(memory);
    *get() = 0;
  }
  [[nodiscard]] volatile int* get() const { return static_cast<int*>(memory_.get()); }

  /// Returns whether it was set in time.
  [[nodiscard]] bool await(std::chrono::milliseconds patience) const {
    const auto deadline = std::chrono::steady_clock::now() + patience;
    while (*get() == 0 && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
    return *get() != 0;
  }

 private:
  std::unique_ptr<void, cudaError_t (*)(void*)> memory_{nullptr, cudaFreeHost};
};

inline std::shared_ptr<int> device_int(int value) {
  int* memory = nullptr;
  EXPECT_CUDA(cudaMalloc(&memory, sizeof(int)));
  EXPECT_CUDA(cudaMemcpy(memory, &value, sizeof value, cudaMemcpyHostToDevice));
  EXPECT_CUDA(cudaDeviceSynchronize());
  return {memory, cudaFree};
}

inline std::shared_ptr<CUstream_st> make_stream(unsigned flags = cudaStreamNonBlocking) {
  cudaStream_t stream = nullptr;
  EXPECT_CUDA(cudaStreamCreateWithFlags(&stream, flags));
  return {stream, cudaStreamDestroy};
}

/// Makes `waiter` wait for what `leader` has now.
inline void follow(cudaStream_t waiter, cudaStream_t leader) {
  cudaEvent_t event = nullptr;
  EXPECT_CUDA(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  EXPECT_CUDA(cudaEventRecord(event, leader));
  EXPECT_CUDA(cudaStreamWaitEvent(waiter, event));
  EXPECT_CUDA(cudaEventDestroy(event));
}

inline std::uint64_t context_fences() {
  return runnel::default_device().counters().device_wide_waits;
}

constexpr runnel::TaskOptions on_stream{.completion = runnel::Completion::stream};

}  // namespace foreign_test
