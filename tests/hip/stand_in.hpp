// A stand-in for the HIP runtime, with four GPUs, that gives no more than HIP's documents promise.
//
// It runs work only when a query or a wait needs it, and only the work that this follows. So an
// order that nobody has asked for shows as a wrong value. It aborts if a pending event is recorded
// again, if a graph is patched or destroyed before its launch has run, or if a stream that has been
// destroyed is used. As in ROCm, a query of an event uses its stream, and may not meet a capture.
#pragma once

#include <hip/hip_runtime_api.h>

#include <set>
#include <string_view>

namespace hip_stand_in {

inline constexpr int gpu_count = 4;

int count_calls(std::string_view function);
/// Those that a call has worked on. Listing GPUs and making one current do not count.
std::set<int> touched_gpus();
/// The executable graphs that exist, and the most patches that any has ever had.
int live_executables();
int most_patches();
/// Whether the GPUs' kernels could use the memory by this address.
bool can_address(const void* memory);

/// Call this before the first use of Runnel.
void share_memory_with_host();
/// While busy, queries run nothing.
void set_busy(bool busy);
/// What hipDeviceReset does.
void reset(int gpu);

/// The n-th call from now, counting from 1, does nothing and returns `error`. An illegal address
/// lasts: that GPU runs nothing more, and all later work on it fails.
void fail_call(int n, hipError_t error);
bool has_failed_a_call();

}  // namespace hip_stand_in
