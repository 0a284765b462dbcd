#include "backend/gpu/kernel.hpp"

#include <algorithm>
#include <limits>

#include "core/errors.hpp"
#include "core/process.hpp"

namespace runnel::detail {
namespace {

constexpr int default_block = 256;

struct LoadedKernel {
  void* function = nullptr;
  int largest_block = 0;
  int resident_threads = 0;        // On the whole GPU.
  unsigned most_shared_bytes = 0;  // That a launch may ask for.
  bool waits_for_predecessor = false;
};

/// What KernelCode::cache points to, by device ordinal.
using KernelTable = std::array<std::atomic<const LoadedKernel*>, max_gpus>;

LoadedKernel load_kernel(Context& context, const KernelCode& code) {
  void* function = nullptr;
  const Context::RelaxedScope scope(context);
  // The runtime's error codes are the driver's wherever both have one.
  const std::string loading = fmt::format(
      "loading the kernel (is this GPU among CMAKE_{}_ARCHITECTURES?)", vendor::platform);
  context.check(static_cast<Status>(code.find_kernel(code, &function)), loading.c_str());
  // That may have started a CUDA runtime, which unloads its kernels in an exit handler.
  finish_work_before_exit_handlers();

  KernelLimits limits;
  context.check(context.api.prepare_kernel(function, context.limits(), code.runs_teams, &limits),
                loading.c_str());
  LoadedKernel kernel{.function = function,
                      .largest_block = limits.largest_block / 32 * 32,
                      .most_shared_bytes = static_cast<unsigned>(limits.most_shared_bytes),
                      .waits_for_predecessor = limits.waits_for_predecessor};
  const int block = std::min(default_block, kernel.largest_block);
  int blocks = 0;
  context.check(context.api.resident_blocks(&blocks, function, block), "querying the kernel");
  kernel.resident_threads = std::max(blocks, 1) * block * context.limits().multiprocessors;
  return kernel;
}

/// Stores `made` unless another thread was first, and returns what is stored.
template <class Atomic, class T>
auto publish(Atomic& place, std::unique_ptr<T> made) {
  typename Atomic::value_type present = nullptr;
  return place.compare_exchange_strong(present, made.get()) ? made.release() : present;
}

const LoadedKernel& kernel_of(Context& context, const KernelCode& code) {
  std::atomic_ref cache(*code.cache);
  void* table = cache.load(std::memory_order_acquire);
  if (table == nullptr) table = publish(cache, std::make_unique<KernelTable>());
  auto& entry = (*static_cast<KernelTable*>(table))[context.device().ordinal()];
  if (const LoadedKernel* kernel = entry.load(std::memory_order_acquire)) return *kernel;
  return *publish(entry, std::make_unique<LoadedKernel>(load_kernel(context, code)));
}

}  // namespace

KernelLaunch::KernelLaunch(Context& context, const Command& command)
    : KernelLaunch(context, command.as<Kernel>(), number_of(command.event) - 1) {}

KernelLaunch::KernelLaunch(Context& context, const Kernel& asked, std::uint64_t predecessor)
    : shared_bytes(asked.shared_bytes),
      header{nullptr,
             predecessor,
             asked.count,
             nullptr,
             asked.result,
             static_cast<const std::byte*>(asked.condition),
             asked.condition_bytes},
      arguments{} {
  const KernelCode& code = *asked.code;
  const LoadedKernel& kernel = kernel_of(context, code);
  if (shared_bytes > kernel.most_shared_bytes) {
    throw_error(
        ErrorCode::invalid_argument,
        "Teams: shared_bytes is {}, and this body's own reductions and scans leave {} bytes "
        "of shared memory on {}; use smaller tiles",
        shared_bytes, kernel.most_shared_bytes, context.device().id());
  }
  function = kernel.function;
  waits_for_predecessor = kernel.waits_for_predecessor;
  *code.list_arguments(asked.payload, arguments.data()) = &header;

  // A kernel whose count lies on the GPU gets enough threads to fill it, and they go round.
  const Index count = code.reads_count ? kernel.resident_threads : std::max<Index>(asked.count, 1);
  // Most of those often have nothing to do, and a few large blocks start sooner than many small.
  const bool wants_large_blocks =
      code.reads_count && code.reduced_bytes == 0 && kernel.largest_block >= spread_block &&
      kernel.resident_threads % (spread_block * context.limits().multiprocessors) == 0;
  const int usual_block = wants_large_blocks ? spread_block : default_block;
  Index threads =
      std::min<Index>(asked.block > 0 ? asked.block : usual_block, kernel.largest_block);
  if (asked.grid == 0 && count < threads) threads = (count + 31) / 32 * 32;
  Index blocks = asked.grid > 0 ? asked.grid : count <= threads ? 1 : (count - 1) / threads + 1;
  if (code.reduced_bytes > 0) {
    const auto room = static_cast<Index>((reduction_scratch_bytes - reduction_partials_offset) /
                                         code.reduced_bytes);
    blocks = std::min({blocks, room, kernel.resident_threads / threads});
  }
  // Every kernel goes round if it gets fewer blocks than it could use.
  if (blocks > context.api.most_grid_threads / spread_block) {
    blocks = std::min(blocks, context.api.most_grid_threads / threads);
  }
  grid = static_cast<unsigned>(
      std::min<Index>(blocks + announcing_blocks, std::numeric_limits<int>::max()));
  block = static_cast<unsigned>(threads);
  const bool is_small = 2 * blocks * threads <= kernel.resident_threads &&
                        2 * blocks * shared_bytes <= Index{context.limits().most_shared_bytes} *
                                                         context.limits().multiprocessors;
  footprint = is_small ? Footprint::small : Footprint::large;
}

void KernelLaunch::carry(const Command& copy, std::uint64_t* word) {
  const auto [to, from, bytes] = copy.as<Copy>();
  // It announces the kernel itself first, so that nobody sees the copy done and the kernel not.
  header = {.progress = header.progress,
            .predecessor = header.predecessor + 1,
            .count = static_cast<Index>(number_of(copy.event)),
            .scratch = static_cast<std::byte*>(const_cast<void*>(from)),
            .result = to,
            .condition = reinterpret_cast<const std::byte*>(word),
            .copied_bytes = bytes};
  grid = announcing_blocks;
  block = 32;
  shared_bytes = 0;
}

bool KernelLaunch::may_overlap(Footprint previous) const {
  // A large kernel that waits behind a small one would keep other streams off an idle GPU.
  return waits_for_predecessor && previous != Footprint::none &&
         (footprint == Footprint::small || previous == Footprint::large);
}

}  // namespace runnel::detail
