// The plain cases as a CUDA programmer writes them.
#pragma once

#include <functional>

#include "harness/cuda_check.hpp"
#include "plain/step.hpp"

namespace bench::plain {

/// Launches one loop with `<<<>>>`.
void launch_loop(int which, Word* to, const Word* next, const Word* last, Word step,
                 cudaStream_t stream);

/// Each member that runs something begins with zeroed arrays, and returns its seconds.
class ByHand {
 public:
  ByHand();

  double launch(const Program& program);
  /// As one graph for each step, with programmatic edges, whose nodes are patched.
  double launch_as_graphs(const Program& program);
  [[nodiscard]] Outcome outcome() const;

  /// Adds one and the other arrays to the first, so many times.
  double add_many_arrays(int times);
  /// A kernel that takes so long and adds one to the first point, then `meanwhile`, then a wait.
  double launch_alone(int times, std::uint64_t nanoseconds, const std::function<void()>& meanwhile);

 private:
  [[nodiscard]] Word* array(int index) const { return memory_.get() + index * points; }
  double timed(const std::function<void()>& work);
  void read_value();

  OwnedStream stream_ = make_stream();
  DeviceMemory<Word> memory_ = device_memory<Word>(many_arrays * points);
  std::unique_ptr<Word, cudaError_t (*)(void*)> pinned_{nullptr, cudaFreeHost};
  Word sum_of_reads_ = 0;
};

}  // namespace bench::plain
