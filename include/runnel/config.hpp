// The macros and basic types that every other header uses.
#pragma once

#include <cstdint>

/// Marks a function or lambda that runs on the host and on GPUs.
#ifdef __CUDACC__
#define RUNNEL_FN __host__ __device__
#else
#define RUNNEL_FN
#endif

#define RUNNEL_API __attribute__((visibility("default")))

struct CUevent_st;
struct CUstream_st;

namespace runnel {

using Index = std::int64_t;
using NativeStream = CUstream_st*;  ///< The type of cudaStream_t; null on other devices.
using NativeEvent = CUevent_st*;    ///< The type of cudaEvent_t.

}  // namespace runnel
