// The HIP functions that the library's own kernels, and hipCUB, are compiled to call. With these
// private definitions the library does not link to the runtime, and so loads where there is none.
#include "backend/hip/runtime.hpp"

namespace {

/// Calls the runtime's function, which `Own` stands for, or else gives `otherwise`.
template <auto Own, class Result, class... Arguments>
Result forward(const char* name, Result otherwise, Arguments... arguments) {
  static const auto function =
      reinterpret_cast<decltype(Own)>(runnel::detail::find_hip_function(name));
  return function == nullptr ? otherwise : function(arguments...);
}

}  // namespace

// The second macro sees the name after the header's own macros have given it a version.
#define RUNNEL_FORWARD(name, ...) RUNNEL_FORWARD_AS(name, __VA_ARGS__)
#define RUNNEL_FORWARD_AS(name, ...) forward<&name>(#name, __VA_ARGS__)

// NOLINTBEGIN(*-identifier-naming,*-reserved-identifier,*-parameter-name)
extern "C" {

// clang's code calls these three when the library is loaded and unloaded.

void** __hipRegisterFatBinary(const void* binary) {
  return RUNNEL_FORWARD(__hipRegisterFatBinary, static_cast<void**>(nullptr), binary);
}

void __hipRegisterFunction(void** modules, const void* stub, char* kernel, const char* name,
                           unsigned thread_limit, void* thread, void* block, void* block_shape,
                           void* grid_shape, int* width) {
  if (modules == nullptr) return;
  static void* const function = runnel::detail::find_hip_function("__hipRegisterFunction");
  reinterpret_cast<decltype(&__hipRegisterFunction)>(function)(
      modules, stub, kernel, name, thread_limit, thread, block, block_shape, grid_shape, width);
}

void __hipUnregisterFatBinary(void** modules) {
  if (modules == nullptr) return;
  void* const function = runnel::detail::find_hip_function("__hipUnregisterFatBinary");
  reinterpret_cast<decltype(&__hipUnregisterFatBinary)>(function)(modules);
}

hipError_t __hipPushCallConfiguration(dim3 grid, dim3 block, size_t shared, hipStream_t stream) {
  return RUNNEL_FORWARD(__hipPushCallConfiguration, hipErrorNoDevice, grid, block, shared, stream);
}

hipError_t __hipPopCallConfiguration(dim3* grid, dim3* block, size_t* shared, hipStream_t* stream) {
  return RUNNEL_FORWARD(__hipPopCallConfiguration, hipErrorNoDevice, grid, block, shared, stream);
}

hipError_t hipLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                           size_t shared, hipStream_t stream) {
  return RUNNEL_FORWARD(hipLaunchKernel, hipErrorNoDevice, kernel, grid, block, arguments, shared,
                        stream);
}

hipError_t hipMemsetAsync(void* to, int value, size_t bytes, hipStream_t stream) {
  return RUNNEL_FORWARD(hipMemsetAsync, hipErrorNoDevice, to, value, bytes, stream);
}

hipError_t hipStreamSynchronize(hipStream_t stream) {
  return RUNNEL_FORWARD(hipStreamSynchronize, hipErrorNoDevice, stream);
}

hipError_t hipGetDevice(int* ordinal) {
  return RUNNEL_FORWARD(hipGetDevice, hipErrorNoDevice, ordinal);
}

int hipGetStreamDeviceId(hipStream_t stream) {
  return RUNNEL_FORWARD(hipGetStreamDeviceId, -1, stream);
}

hipError_t hipGetDeviceProperties(hipDeviceProp_t* properties, int ordinal) {
  return RUNNEL_FORWARD(hipGetDeviceProperties, hipErrorNoDevice, properties, ordinal);
}

hipError_t hipGetLastError() { return RUNNEL_FORWARD(hipGetLastError, hipErrorNoDevice); }

const char* hipGetErrorString(hipError_t error) {
  return RUNNEL_FORWARD(hipGetErrorString, "the HIP runtime is not installed", error);
}

}  // extern "C"
// NOLINTEND(*-identifier-naming,*-reserved-identifier,*-parameter-name)
