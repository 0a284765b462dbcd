// The hand-written side of the submission cases: one-thread kernels that each add to a counter.
#pragma once

#include <cstdint>

#include "harness/cuda_check.hpp"

namespace bench {

/// A stream and a counter. Each call returns the microseconds for one kernel, and checks the count.
class RawLaunches {
 public:
  static constexpr int step_length = 20;

  /// `<<<>>>`, end to end.
  double chain(int kernels);
  /// The same, with each kernel reading three more arrays.
  double chain_with_arrays(int kernels);
  /// With programmatic dependent launch.
  double overlapped_chain(int kernels);
  /// The caller's time alone.
  double burst(int kernels);
  /// With a wait for the stream after each.
  double round_trips(int kernels);
  /// Steps of kernels whose argument changes, by `<<<>>>` and as a patched graph.
  double steps(int count);
  double graph_steps(int count);

 private:
  template <class Submit>
  double timed(int kernels, std::uint64_t added, Submit submit);
  void launch_overlapped();
  void confirm(std::uint64_t added);

  OwnedStream stream_ = make_stream();
  DeviceMemory<std::uint64_t> memory_ = device_memory<std::uint64_t>(128);
  std::uint64_t expected_ = 0;
};

/// What steps() adds in all: step s adds s with each kernel.
inline std::uint64_t sum_of_steps(int count) {
  return std::uint64_t{RawLaunches::step_length} * count * (count - 1) / 2;
}

}  // namespace bench
