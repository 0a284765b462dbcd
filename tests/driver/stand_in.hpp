// A stand-in for the CUDA driver, with four GPUs. It records every call, and does each stream's
// work at once, on the calling thread. It cannot serve the CUDA runtime, so no kernel that nvcc
// compiled runs on it; stand_in_loop.hpp makes ones that do.
#pragma once

#include <cuda.h>

#include <chrono>
#include <set>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

namespace stand_in {

inline constexpr int gpu_count = 4;

struct Call {
  std::string_view function;
  /// Of the context that the call worked in or made, and of each handle that it was given.
  std::set<int> gpus;
  std::thread::id thread;
  CUresult result;
};

/// All so far, in order.
std::vector<Call> calls();
int count_calls(std::string_view function);
std::set<int> touched_gpus();
/// The GPUs that have a context.
std::set<int> contexts();

/// What cudaSetDevice does.
void make_current(int gpu);
/// On this thread; -1 for none.
int current_gpu();

/// What cudaDeviceReset does. The GPU's streams, events, graphs and memory are destroyed: using a
/// handle aborts, and touching the memory crashes. Memory that it had pinned is pinned no longer.
/// The context keeps its handle, and make_current() revives it with a new id.
void reset(int gpu);
/// The GPU whose context has pinned this address of the host, or -1.
int pinned_by(const void* address);

/// The n-th call from now, counting from 1, does nothing and returns `result`. Given a function,
/// only its calls count. An illegal address lasts: later calls in that context return it too.
void fail_call(int n, CUresult result, std::string_view function = {});
bool has_failed_a_call();

/// While busy, queries say that streams and events have not finished.
void set_busy(bool busy);
/// Puts the clock that stamps events further ahead of the host's.
void advance_gpu_clock(std::chrono::nanoseconds lead);

}  // namespace stand_in
