#pragma once

#include <cstddef>
#include <type_traits>

#include "runnel/detail/gpu_runtime.hpp"
#include "runnel/detail/set_table.hpp"

namespace runnel::detail {

/// As `<<<>>>`, but it returns its own error, whatever the thread's last one is.
template <class... Parameters>
GpuError launch_kernel(void (*kernel)(Parameters...), unsigned blocks, unsigned threads,
                       NativeStream stream, std::type_identity_t<Parameters>... arguments) {
  void* addresses[] = {&arguments...};
  return RUNNEL_RUNTIME(LaunchKernel)(reinterpret_cast<const void*>(kernel), blocks, threads,
                                      addresses, 0, stream);
}

/// Enqueues the kernel with this number in AllKernels.
GpuError launch_on_gpu(NativeStream stream, std::size_t number, const void* kernel, Count count);

}  // namespace runnel::detail
