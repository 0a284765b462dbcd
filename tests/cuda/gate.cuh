// A kernel that runs until the host lets it go, so that tests assert order and not time.
#pragma once

#include <cuda_runtime.h>

#include <runnel/queue.hpp>

struct SpinUntilOpen {
  RUNNEL_FN void operator()() const {
#ifdef __CUDA_ARCH__
    // After some seconds it gives up, so that a wrong wait fails its test and does not hang it.
    for (const long long start = clock64(); *open == 0 && clock64() - start < 10'000'000'000;) {
    }
#endif
  }
  const volatile int* open;
};

/// Loading a kernel may wait for running ones, so a test runs each of its kernels once beforehand.
class Gate {
 public:
  Gate() {
    cudaMallocHost(&open_, sizeof *open_);
    open();
    runnel::Queue().single(body()).wait();
    *open_ = 0;
  }
  Gate(const Gate&) = delete;
  ~Gate() {
    open();
    cudaDeviceSynchronize();
    cudaFreeHost(open_);
  }

  [[nodiscard]] SpinUntilOpen body() const { return {open_}; }
  void open() { *static_cast<volatile int*>(open_) = 1; }

 private:
  int* open_ = nullptr;
};
