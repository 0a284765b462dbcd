// The macros and basic types that every other header uses.
#pragma once

#include <cstdint>

// Runnel::runnel defines RUNNEL_HIP in a build for HIP. From that and from the compiler come:
//   RUNNEL_GPU_COMPILER  This file's compiler makes kernels for the build's GPUs.
//   RUNNEL_ON_GPU        It is now compiling the GPU's side of the file.
#if defined(RUNNEL_HIP) && defined(__HIPCC__)
#include <hip/hip_runtime.h>
#define RUNNEL_GPU_COMPILER
#define RUNNEL_GRID_CONSTANT
#ifdef __HIP_DEVICE_COMPILE__
#define RUNNEL_ON_GPU
#endif
#elif !defined(RUNNEL_HIP) && defined(__CUDACC__)
#define RUNNEL_GPU_COMPILER
#define RUNNEL_GRID_CONSTANT __grid_constant__
#ifdef __CUDA_ARCH__
#define RUNNEL_ON_GPU
#endif
#endif

/// Marks a function or lambda that runs on the host and on GPUs.
#ifdef RUNNEL_GPU_COMPILER
#define RUNNEL_FN __host__ __device__
#else
#define RUNNEL_FN
#endif

#if defined(__NVCC__) && __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ < 1204
#error "Runnel needs nvcc 12.4 or later; older ones garble designated initialisers in templates"
#endif
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 700
#error \
    "Runnel has no code for a GPU this old; set CMAKE_CUDA_ARCHITECTURES, or -arch, to 75 or later"
#endif

// By default nvcc only warns of a call to something without device code, and then leaves that call,
// and what depends on it, out of the kernel. It is silent about an implicit capture of `this`.
#ifdef __NVCC__
#pragma nv_diag_error 20011, 20013, 20014, 20015, 20178
#pragma nv_diag_suppress 1407  // RUNNEL_LOCAL is redundant on a template given a local type.
#endif

#define RUNNEL_API __attribute__((visibility("default")))
/// Keeps a symbol within its program or shared library, since another may give the same name to a
/// different body.
#define RUNNEL_LOCAL __attribute__((visibility("hidden")))

#ifdef RUNNEL_HIP
struct ihipEvent_t;
struct ihipStream_t;
#else
struct CUevent_st;
struct CUstream_st;
#endif

namespace runnel {

using Index = std::int64_t;

/// The types of the GPU runtime's streams and events. Other devices have null ones.
#ifdef RUNNEL_HIP
using NativeStream = ihipStream_t*;
using NativeEvent = ihipEvent_t*;
#else
using NativeStream = CUstream_st*;
using NativeEvent = CUevent_st*;
#endif

}  // namespace runnel
