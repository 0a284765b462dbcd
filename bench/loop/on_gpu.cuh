#pragma once

#include "harness/case.hpp"
#include "harness/cuda_check.hpp"
#include "loop/rounds.hpp"

namespace bench {

/// A queue for Runnel's side, and a stream for the baseline's.
struct OnGpu {
  template <class Ours, class Theirs>
  Measurement compare(int repeats, Ours ours, Theirs theirs) const {
    queue.wait();
    return alternate(9, repeated(repeats, ours, [&] { queue.wait(); }),
                     repeated(repeats, theirs, [&] { check(cudaStreamSynchronize(stream)); }));
  }

  runnel::Queue queue{gpu()};
  OwnedStream owner = make_stream();
  cudaStream_t stream = owner.get();
};

}  // namespace bench
