// Takes the place of launch_on_host(), so that partitioning runs its GPU kernels at a width of 64.
#include <array>

#include "partition/gpu/kernel.hpp"

namespace runnel::detail {
namespace {

template <class Kernel>
void launch(const void* kernel, Count count) {
  // Each kernel goes round, so two blocks do for any count.
  wavefronts::launch(64, 2, block_threads,
                     [&] { run_partition_kernel(*static_cast<const Kernel*>(kernel), count); });
}

template <class... Kernels>
void launch_from(KernelList<Kernels...> /*list*/, std::size_t number, const void* kernel,
                 Count count) {
  constexpr std::array by_number{&launch<Kernels>...};
  by_number.at(number)(kernel, count);
}

}  // namespace

RUNNEL_API void launch_in_wavefronts(std::size_t number, const void* kernel,
                                     Count count) asm(WRAPPER);

void launch_in_wavefronts(std::size_t number, const void* kernel, Count count) {
  launch_from(AllKernels{}, number, kernel, count);
}

}  // namespace runnel::detail
