// Runs an algorithm that needs scratch, as a task on the queue's stream.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <utility>

#include "runnel/queue.hpp"

#pragma GCC visibility push(hidden)

namespace runnel::detail {

// An algorithm has its `operation`, `is_marked` from check_lambdas(), size(), host_scratch() and
// run_on_host(scratch). Under a GPU's compiler it also has run_on_gpu(scratch, bytes, stream),
// which only sets `bytes` if `scratch` is null.

struct Nothing {};

template <class Integer>
constexpr Index largest_index =
    static_cast<Index>(runnel::min<std::uint64_t>(std::numeric_limits<Integer>::max(), INT64_MAX));

RUNNEL_API void check_scan(const RawArray& to, const RawArray& from);
RUNNEL_API void check_sort(const RawArray& keys, const RawArray& values);
/// Throws unless the device can run an algorithm that has the code given.
RUNNEL_API void check_algorithm(Operation operation, Device device, bool has_host_code,
                                bool has_gpu_code);
[[noreturn]] RUNNEL_API void refuse_size(Operation operation, Index size, Index most);
RUNNEL_API void call_with_device_current(Device device, void (*call)(void*), void* context);
RUNNEL_API Event submit_stream_task(const Queue& queue, const ErasedBody& erased,
                                    const LaunchOptions& options);

/// Calls `body(slice)` for each, on the host's cores.
template <class Body>
void for_each_slice(Index slices, const Body& body) {
  host_loop(slices, [&](Index first, Index past) {
    for (Index slice = first; slice < past; ++slice) body(slice);
  });
}

#ifdef RUNNEL_GPU_COMPILER
/// Gives CUB the result's type, which the host cannot see in a __device__ lambda.
template <class Result, class T, class Function>
struct Binary {
  __device__ Result operator()(const T& a, const T& b) const { return function(a, b); }
  Function function;
};

inline void check_cub(GpuError error) {
  if (error == gpu_success) return;
  forget_last_error();
  throw_runtime_api_error(RUNNEL_RUNTIME(GetErrorName)(error),
                          RUNNEL_RUNTIME(GetErrorString)(error));
}
#endif

template <class Algorithm>
struct AlgorithmTask {
  void operator()([[maybe_unused]] Task& task) const {
    if (algorithm.size() == 0) return;
#ifdef RUNNEL_GPU_COMPILER
    if (task.device().is_gpu()) {
      auto bytes = static_cast<std::size_t>(scratch.size());
      return check_cub(algorithm.run_on_gpu(scratch.data(), bytes, task.stream()));
    }
#endif
    if constexpr (Algorithm::has_host_code) algorithm.run_on_host(scratch.data());
  }

  Algorithm algorithm;
  View<std::byte> scratch;
};

template <class Algorithm>
std::size_t scratch_for(const Algorithm& algorithm, Device device) {
#ifdef RUNNEL_GPU_COMPILER
  check_algorithm(Algorithm::operation, device, Algorithm::has_host_code, true);
  if (device.is_gpu() && algorithm.size() > 0) {
    std::size_t bytes = 0;
    auto ask = [&] {
      forget_last_error();  // CUB would report one that the caller has long since handled.
      check_cub(algorithm.run_on_gpu(nullptr, bytes, nullptr));
    };
    call_with_device_current(
        device, [](void* call) { (*static_cast<decltype(ask)*>(call))(); }, &ask);
    return bytes > 0 ? bytes : 1;
  }
#else
  check_algorithm(Algorithm::operation, device, true, false);
#endif
  return algorithm.size() > 0 ? algorithm.host_scratch() : 0;
}

template <class Algorithm>
Event submit_algorithm(const Queue& queue, const Algorithm& algorithm,
                       const LaunchOptions& options) {
  if constexpr (Algorithm::is_marked) {
    const auto bytes = static_cast<Index>(scratch_for(algorithm, queue.device()));
    const AlgorithmTask<Algorithm> body{algorithm, Array<std::byte>(bytes, "scratch").overwrite()};
    using Payload = TaskPayload<AlgorithmTask<Algorithm>, Compiler>;
    return submit_stream_task(
        queue, {Algorithm::operation, Erased<Payload, void>::type(), &body, 1}, options);
  } else {
    return {};  // check_lambdas() has failed the compilation.
  }
}

}  // namespace runnel::detail

#pragma GCC visibility pop
