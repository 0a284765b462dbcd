// Runnel's side of the submission cases.
#pragma once

#include <cstdint>
#include <runnel/queue.hpp>

#include "harness/case.hpp"
#include "harness/cuda_check.hpp"

namespace bench {

struct AddTo {
  RUNNEL_FN void operator()() const { *counter += amount; }

  std::uint64_t* counter;
  std::uint64_t amount;
};

/// A queue on the GPU, and a counter in plain memory.
class Counter {
 public:
  explicit Counter(runnel::QueueOptions options = {}) : queue(gpu(), options) {}

  void add(std::uint64_t amount = 1) {
    queue.single(AddTo{memory_.get(), amount});
    expected_ += amount;
  }

  /// The microseconds for each of `kernels`, from the start of `submit` until all are done.
  template <class Submit>
  double timed(int kernels, Submit submit) {
    const double time = seconds([&] {
      submit();
      queue.wait();
    });
    confirm();
    return 1e6 * time / kernels;
  }

  double chain(int kernels) {
    return timed(kernels, [&] {
      for (int i = 0; i < kernels; ++i) add();
    });
  }

  void confirm() {
    queue.wait();
    require(read_back(memory_.get()) == expected_, "Runnel's counter is right");
  }

  const runnel::Queue queue;

 private:
  DeviceMemory<std::uint64_t> memory_ = device_memory<std::uint64_t>(1);
  std::uint64_t expected_ = 0;
};

}  // namespace bench
