#include <utility>

#include "harness/case.hpp"
#include "plain/by_hand.hpp"

namespace bench::plain {
namespace {

constexpr int block = 256, grid = points / block;

template <int Which, bool Overlaps>
__global__ void loop(Word* to, const Word* next, const Word* last, Word step) {
#if __CUDA_ARCH__ >= 900
  if constexpr (Overlaps) {
    cudaGridDependencySynchronize();
    cudaTriggerProgrammaticLaunchCompletion();
  }
#endif
  const int i = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  to[i] = update(Which, to[i], next[i], last[following(i)], i, step);
}

using Loop = void (*)(Word*, const Word*, const Word*, Word);

template <bool Overlaps, int... Which>
std::array<Loop, loops> list_loops(std::integer_sequence<int, Which...> /*all*/) {
  return {loop<Which, Overlaps>...};
}
const auto plain_loops = list_loops<false>(std::make_integer_sequence<int, loops>());
const auto overlapping_loops = list_loops<true>(std::make_integer_sequence<int, loops>());

struct Many {
  Word* arrays[many_arrays];
};

__global__ void add_many(const Many many) {
  const int i = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  Word sum = 1;
  for (const Word* array : many.arrays) sum += array[i];
  many.arrays[0][i] = sum;
}

__global__ void add_slowly(Word* to, std::uint64_t nanoseconds) {
  take_time(nanoseconds);
  ++*to;
}

/// A chain of as many nodes as a step has loops.
class StepGraph {
 public:
  explicit StepGraph(Word* any) {
    check(cudaGraphCreate(&graph_, 0));
    for (int index = 0; index < loops; ++index) {
      Word step = 0;
      void* arguments[] = {&any, &any, &any, &step};
      const cudaKernelNodeParams node = parameters(index, arguments);
      check(cudaGraphAddKernelNode(&nodes_[index], graph_, nullptr, 0, &node));
      if (index > 0) add_edge(index - 1, index);
    }
    check(cudaGraphInstantiateWithFlags(&executable_, graph_, 0));
  }
  StepGraph(const StepGraph&) = delete;
  StepGraph& operator=(const StepGraph&) = delete;
  ~StepGraph() {
    cudaGraphExecDestroy(executable_);
    cudaGraphDestroy(graph_);
  }

  void patch(int index, int which, Word* to, Word* next, Word* last, Word step) {
    void* arguments[] = {&to, &next, &last, &step};
    const cudaKernelNodeParams node = parameters(which, arguments);
    check(cudaGraphExecKernelNodeSetParams(executable_, nodes_[index], &node));
  }
  void launch(cudaStream_t stream) { check(cudaGraphLaunch(executable_, stream)); }

 private:
  static cudaKernelNodeParams parameters(int which, void** arguments) {
    cudaKernelNodeParams node{};
    node.func = reinterpret_cast<void*>(overlapping_loops[which]);
    node.gridDim = grid;
    node.blockDim = block;
    node.kernelParams = arguments;
    return node;
  }

  void add_edge(int from, int to) {
#ifdef __HIP__
    check(hipGraphAddDependencies(graph_, &nodes_[from], &nodes_[to], 1));
#else
    cudaFuncAttributes attributes{};
    check(cudaFuncGetAttributes(&attributes, overlapping_loops[0]));
    cudaGraphEdgeData edge{};
    if (attributes.ptxVersion >= 90) {
      edge.from_port = cudaGraphKernelNodePortProgrammatic;
      edge.type = cudaGraphDependencyTypeProgrammatic;
    }
#if CUDART_VERSION >= 13000
    check(cudaGraphAddDependencies(graph_, &nodes_[from], &nodes_[to], &edge, 1));
#else
    check(cudaGraphAddDependencies_v2(graph_, &nodes_[from], &nodes_[to], &edge, 1));
#endif
#endif
  }

  cudaGraph_t graph_ = nullptr;
  cudaGraphExec_t executable_ = nullptr;
  std::array<cudaGraphNode_t, loops> nodes_{};
};

}  // namespace

void launch_loop(int which, Word* to, const Word* next, const Word* last, Word step,
                 cudaStream_t stream) {
  plain_loops[which]<<<grid, block, 0, stream>>>(to, next, last, step);
}

ByHand::ByHand() {
  Word* pinned = nullptr;
  check(cudaMallocHost(&pinned, sizeof *pinned));
  pinned_.reset(pinned);
}

double ByHand::timed(const std::function<void()>& work) {
  check(cudaMemsetAsync(array(0), 0, sizeof(Word) * many_arrays * points, stream_.get()));
  check(cudaStreamSynchronize(stream_.get()));
  sum_of_reads_ = 0;
  const double time = seconds([&] {
    work();
    check(cudaStreamSynchronize(stream_.get()));
  });
  check(cudaGetLastError());
  return time;
}

void ByHand::read_value() {
  cudaMemcpyAsync(pinned_.get(), array(0), sizeof(Word), cudaMemcpyDeviceToHost, stream_.get());
  cudaStreamSynchronize(stream_.get());
  sum_of_reads_ += *pinned_;
}

double ByHand::launch(const Program& program) {
  return timed([&] {
    for (Word step = 0; step < program.steps.size(); ++step) {
      for (const int which : program.steps[step]) {
        launch_loop(which, array(which % 3), array((which + 1) % 3), array((which + 2) % 3), step,
                    stream_.get());
      }
      if (program.reads) read_value();
    }
  });
}

double ByHand::launch_as_graphs(const Program& program) {
  StepGraph graph(array(0));
  return timed([&] {
    for (Word step = 0; step < program.steps.size(); ++step) {
      for (int index = 0; index < loops; ++index) {
        const int which = program.steps[step][index];
        graph.patch(index, which, array(which % 3), array((which + 1) % 3), array((which + 2) % 3),
                    step);
      }
      graph.launch(stream_.get());
      if (program.reads) read_value();
    }
  });
}

Outcome ByHand::outcome() const {
  Outcome outcome{{}, sum_of_reads_};
  for (int index = 0; index < 3; ++index) {
    outcome.arrays[index].resize(points);
    check(cudaMemcpy(outcome.arrays[index].data(), array(index), points * sizeof(Word),
                     cudaMemcpyDeviceToHost));
  }
  return outcome;
}

double ByHand::add_many_arrays(int times) {
  Many many{};
  for (int index = 0; index < many_arrays; ++index) many.arrays[index] = array(index);
  return timed([&] {
    for (int time = 0; time < times; ++time) add_many<<<grid, block, 0, stream_.get()>>>(many);
  });
}

double ByHand::launch_alone(int times, std::uint64_t nanoseconds,
                            const std::function<void()>& meanwhile) {
  return timed([&] {
    for (int time = 0; time < times; ++time) {
      add_slowly<<<1, 1, 0, stream_.get()>>>(array(0), nanoseconds);
      meanwhile();
      cudaStreamSynchronize(stream_.get());
    }
  });
}

}  // namespace bench::plain
