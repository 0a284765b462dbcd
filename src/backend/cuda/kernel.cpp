#include "backend/cuda/kernel.hpp"

#include <algorithm>
#include <limits>

#include "core/process.hpp"

namespace runnel::detail {
namespace {

constexpr int default_block = 256;

struct Kernel {
  CUfunction function = nullptr;
  int largest_block = 0;
  int resident_threads = 0;  // On the whole GPU.
  bool waits_for_predecessor = false;
};

/// What BodyType::cache points to, by device ordinal.
using KernelTable = std::array<std::atomic<const Kernel*>, max_cuda_devices>;

Kernel load_kernel(Context& context, const BodyType& type) {
  void* function = nullptr;
  const Context::RelaxedScope scope(context);
  // The runtime's error codes are the driver's wherever both have one.
  context.check(static_cast<CUresult>(type.find_kernel(&function)),
                "loading the kernel (is this GPU among CMAKE_CUDA_ARCHITECTURES?)");
  // That may have started a CUDA runtime, which unloads its kernels in an exit handler.
  finish_work_before_exit_handlers();

  Kernel kernel{static_cast<CUfunction>(function)};
  const auto attribute = [&](CUfunction_attribute which) {
    int value = 0;
    context.check(context.api.cuFuncGetAttribute(&value, which, kernel.function),
                  "querying the kernel");
    return value;
  };
  kernel.largest_block = attribute(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK) / 32 * 32;
  // Code for an older architecture runs on a newer GPU too, but has no wait in it.
  kernel.waits_for_predecessor = attribute(CU_FUNC_ATTRIBUTE_PTX_VERSION) >= 90;
  const int block = std::min(default_block, kernel.largest_block);
  int blocks = 0;
  context.check(
      context.api.cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel.function, block, 0),
      "querying the kernel");
  kernel.resident_threads = std::max(blocks, 1) * block * context.multiprocessors();
  return kernel;
}

/// Stores `made` unless another thread was first, and returns what is stored.
template <class Atomic, class T>
auto publish(Atomic& place, std::unique_ptr<T> made) {
  typename Atomic::value_type present = nullptr;
  return place.compare_exchange_strong(present, made.get()) ? made.release() : present;
}

const Kernel& kernel_of(Context& context, const BodyType& type) {
  std::atomic_ref cache(*type.cache);
  void* table = cache.load(std::memory_order_acquire);
  if (table == nullptr) table = publish(cache, std::make_unique<KernelTable>());
  auto& entry = (*static_cast<KernelTable*>(table))[context.device().ordinal()];
  if (const Kernel* kernel = entry.load(std::memory_order_acquire)) return *kernel;
  return *publish(entry, std::make_unique<Kernel>(load_kernel(context, type)));
}

}  // namespace

KernelLaunch::KernelLaunch(Context& context, const Command& command)
    : header{nullptr, number_of(command.event) - 1, command.count, nullptr, command.to},
      arguments{} {
  const BodyType& type = *command.type;
  const Kernel& kernel = kernel_of(context, type);
  function = kernel.function;
  waits_for_predecessor = kernel.waits_for_predecessor;
  *type.list_arguments(command.payload, arguments.data()) = &header;

  const Index count = std::max<Index>(command.count, 1);
  Index threads =
      std::min(command.block_size > 0 ? command.block_size : default_block, kernel.largest_block);
  if (count < threads) threads = (count + 31) / 32 * 32;
  Index blocks = count <= threads ? 1 : (count - 1) / threads + 1;
  if (type.reduced_bytes > 0) {
    const auto room = static_cast<Index>((reduction_scratch_bytes - reduction_partials_offset) /
                                         type.reduced_bytes);
    blocks = std::min({blocks, room, kernel.resident_threads / threads});
  }
  grid = static_cast<unsigned>(std::min<Index>(blocks, std::numeric_limits<int>::max()));
  block = static_cast<unsigned>(threads);
  footprint =
      2 * Index{grid} * threads <= kernel.resident_threads ? Footprint::small : Footprint::large;
}

bool KernelLaunch::may_overlap(Footprint previous) const {
  // A large kernel that waits behind a small one would keep other streams off an idle GPU.
  return waits_for_predecessor && previous != Footprint::none &&
         (footprint == Footprint::small || previous == Footprint::large);
}

}  // namespace runnel::detail
