#include "partition/gpu/launch.hpp"

#include <algorithm>

#include "partition/gpu/kernel.hpp"

namespace runnel::detail {
namespace {

constexpr Count max_blocks = Count{1} << 22;
/// A bitmap kernel may have far fewer items than it is launched for, so its grid is kept small.
constexpr Count max_bitmap_blocks = 8192;

template <class Kernel>
GpuError launch(NativeStream stream, const void* kernel, Count count) {
  const Count per_block = std::is_base_of_v<CrowdKernel, Kernel>  ? 1
                          : std::is_base_of_v<TeamKernel, Kernel> ? block_teams
                                                                  : block_threads;
  const Count most = std::is_base_of_v<BitmapKernel, Kernel> ? max_bitmap_blocks : max_blocks;
  const auto blocks = static_cast<unsigned>(std::min(divide_up(count, per_block), most));
  return launch_kernel(run_partition_kernel<Kernel>, blocks, block_threads, stream,
                       *static_cast<const Kernel*>(kernel), count);
}

template <class... Kernels>
GpuError launch_from(KernelList<Kernels...> /*list*/, NativeStream stream, std::size_t number,
                     const void* kernel, Count count) {
  static constexpr GpuError (*by_number[])(NativeStream, const void*,
                                           Count) = {&launch<Kernels>...};
  return by_number[number](stream, kernel, count);
}

}  // namespace

GpuError launch_on_gpu(NativeStream stream, std::size_t number, const void* kernel, Count count) {
  return launch_from(AllKernels{}, stream, number, kernel, count);
}

}  // namespace runnel::detail
