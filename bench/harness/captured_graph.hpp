// For baselines that are captured as a CUDA graph by hand.
#pragma once

#include <memory>

#include "harness/cuda_check.hpp"

namespace bench {

using OwnedGraph = std::unique_ptr<CUgraphExec_st, cudaError_t (*)(cudaGraphExec_t)>;

/// What `enqueue()` puts on the stream, none of which runs now.
template <class Enqueue>
OwnedGraph capture_graph(cudaStream_t stream, const Enqueue& enqueue) {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
  enqueue();
  check(cudaStreamEndCapture(stream, &graph));
  check(cudaGraphInstantiateWithFlags(&executable, graph, 0));
  check(cudaGraphDestroy(graph));
  return {executable, cudaGraphExecDestroy};
}

}  // namespace bench
