#include <array>

#include "harness/case.hpp"
#include "submit/raw_launches.hpp"

namespace bench {
namespace {

using Count = std::uint64_t;

__global__ void add(Count* counter, Count amount) { *counter += amount; }

__global__ void add_arrays(Count* counter, const Count* a, const Count* b, const Count* c) {
  *counter += 1 + *a + *b + *c;
}

__global__ void add_overlapped(Count* counter, Count amount) {
#if __CUDA_ARCH__ >= 900
  cudaTriggerProgrammaticLaunchCompletion();
  cudaGridDependencySynchronize();
#endif
  *counter += amount;
}

}  // namespace

void RawLaunches::confirm(Count added) {
  check(cudaStreamSynchronize(stream_.get()));
  check(cudaGetLastError());
  expected_ += added;
  require(read_back(memory_.get()) == expected_, "the baseline's counter is right");
}

template <class Submit>
double RawLaunches::timed(int kernels, Count added, Submit submit) {
  const double time = seconds([&] {
    submit();
    check(cudaStreamSynchronize(stream_.get()));
  });
  confirm(added);
  return 1e6 * time / kernels;
}

void RawLaunches::launch_overlapped() {
  cudaFuncAttributes attributes{};
  static const bool has_wait = cudaFuncGetAttributes(&attributes, add_overlapped) == cudaSuccess &&
                               attributes.ptxVersion >= 90;
  cudaLaunchAttribute overlap{};
  overlap.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  overlap.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{1, 1, 0, stream_.get(), &overlap, has_wait ? 1U : 0U};
  cudaLaunchKernelEx(&config, add_overlapped, memory_.get(), Count{1});
}

double RawLaunches::chain(int kernels) {
  return timed(kernels, kernels, [&] {
    for (int i = 0; i < kernels; ++i) add<<<1, 1, 0, stream_.get()>>>(memory_.get(), 1);
  });
}

double RawLaunches::chain_with_arrays(int kernels) {
  Count* base = memory_.get();
  return timed(kernels, kernels, [&] {
    for (int i = 0; i < kernels; ++i) {
      add_arrays<<<1, 1, 0, stream_.get()>>>(base, base + 32, base + 64, base + 96);
    }
  });
}

double RawLaunches::overlapped_chain(int kernels) {
  return timed(kernels, kernels, [&] {
    for (int i = 0; i < kernels; ++i) launch_overlapped();
  });
}

double RawLaunches::burst(int kernels) {
  const double time = seconds([&] {
    for (int i = 0; i < kernels; ++i) add<<<1, 1, 0, stream_.get()>>>(memory_.get(), 1);
  });
  confirm(kernels);
  return 1e6 * time / kernels;
}

double RawLaunches::round_trips(int kernels) {
  return timed(kernels, kernels, [&] {
    for (int i = 0; i < kernels; ++i) {
      add<<<1, 1, 0, stream_.get()>>>(memory_.get(), 1);
      cudaStreamSynchronize(stream_.get());
    }
  });
}

double RawLaunches::steps(int count) {
  return timed(count * step_length, sum_of_steps(count), [&] {
    for (int i = 0; i < count * step_length; ++i) {
      add<<<1, 1, 0, stream_.get()>>>(memory_.get(), i / step_length);
    }
  });
}

double RawLaunches::graph_steps(int count) {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  check(cudaStreamBeginCapture(stream_.get(), cudaStreamCaptureModeThreadLocal));
  for (int i = 0; i < step_length; ++i) launch_overlapped();
  check(cudaStreamEndCapture(stream_.get(), &graph));
  check(cudaGraphInstantiate(&executable, graph, 0));
  std::array<cudaGraphNode_t, step_length> nodes{};
  std::size_t found = nodes.size();
  check(cudaGraphGetNodes(graph, nodes.data(), &found));

  Count* counter = memory_.get();
  const double time = timed(count * step_length, sum_of_steps(count), [&] {
    for (Count step = 0; step < static_cast<Count>(count); ++step) {
      void* arguments[] = {&counter, &step};
      const cudaKernelNodeParams kernel{reinterpret_cast<void*>(add_overlapped), 1, 1, 0,
                                        arguments};
      for (cudaGraphNode_t node : nodes)
        cudaGraphExecKernelNodeSetParams(executable, node, &kernel);
      cudaGraphLaunch(executable, stream_.get());
    }
  });
  check(cudaGraphExecDestroy(executable));
  check(cudaGraphDestroy(graph));
  return time;
}

}  // namespace bench
