#include "partition/gpu/launch.hpp"
#include "partition/primitives.hpp"
#include "runnel/detail/cub.hpp"
#include "runnel/error.hpp"

#ifdef RUNNEL_HIP
#include <hipcub/block/block_radix_sort.hpp>
#include <hipcub/block/block_scan.hpp>
#else
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_scan.cuh>
#endif
#ifdef __HIP__
#pragma clang diagnostic ignored "-Wdeprecated-declarations"  // Of what TempStorage is made of.
#endif

namespace runnel::detail {
namespace {

bool lacks_code(GpuError status) {
#ifdef RUNNEL_HIP
  return status == hipErrorNoBinaryForGpu || status == hipErrorInvalidDeviceFunction;
#else
  return status == cudaErrorNoKernelImageForDevice || status == cudaErrorUnsupportedPtxVersion;
#endif
}

void check(GpuError status, const char* step) {
  if (status == gpu_success) return;
  forget_last_error();  // CUB would report it again to this thread's next job.
  const bool no_code = lacks_code(status);
  const ErrorCode code = no_code ? ErrorCode::unsupported
                         : status == RUNNEL_RUNTIME(ErrorMemoryAllocation)
                             ? ErrorCode::out_of_memory
                             : ErrorCode::device_lost;
  throw Error(code, std::string("partitioning: ") + step +
                        " failed: " + RUNNEL_RUNTIME(GetErrorString)(status) +
                        (no_code ? "; build Runnel for this GPU's architecture" : ""));
}

constexpr unsigned scan_threads = 512, scan_share = 8;
/// One block scans so many numbers in one launch, where the scan for a whole device takes two.
constexpr Count short_scan = scan_threads * scan_share;

__global__ void __launch_bounds__(scan_threads) scan_in_block(Count* numbers, unsigned count) {
  using Scan = cub::BlockScan<Count, scan_threads, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ Scan::TempStorage storage;
  const unsigned first = threadIdx.x * scan_share;
  Count own[scan_share];
  for (unsigned i = 0; i < scan_share; ++i) own[i] = first + i + 1 < count ? numbers[first + i] : 0;
  Scan(storage).ExclusiveSum(own, own);
  for (unsigned i = 0; i < scan_share; ++i) {
    if (first + i < count) numbers[first + i] = own[i];
  }
}

constexpr unsigned sort_threads = 128;

/// A block sorts a segment that is too long for a third of its room. The first takes all that fit.
template <unsigned Share, bool IsFirst>
__global__ void __launch_bounds__(sort_threads) sort_in_block(const Segments segments) {
  using Sort = cub::BlockRadixSort<std::uint32_t, sort_threads, Share, cub::NullType, 5>;
  __shared__ typename Sort::TempStorage storage;
  Key* const keys = segments.keys + segments.starts[blockIdx.x];
  const unsigned count = segments.starts[blockIdx.x + 1] - segments.starts[blockIdx.x];
  if (count <= (IsFirst ? 1 : sort_threads * Share / 3) || count > sort_threads * Share) return;
  const Key upper = keys[0] >> 32 << 32;
  // The filling has every bit set that a key may have, and may trade places with an equal key.
  const auto filling = static_cast<std::uint32_t>(keys[0] | ((Key{1} << segments.bits) - 1));
  std::uint32_t own[Share];
  for (unsigned i = 0; i < Share; ++i) {
    const unsigned at = i * sort_threads + threadIdx.x;
    own[i] = at < count ? static_cast<std::uint32_t>(keys[at]) : filling;
  }
  Sort(storage).SortBlockedToStriped(own, 0, static_cast<int>(segments.bits));
  for (unsigned i = 0; i < Share; ++i) {
    const unsigned at = i * sort_threads + threadIdx.x;
    if (at < count) keys[at] = upper | own[i];
  }
}

template <unsigned Share = 3, bool IsFirst = true>
void sort_in_blocks(NativeStream stream, Segments segments) {
  check(launch_kernel(sort_in_block<Share, IsFirst>, static_cast<unsigned>(segments.count),
                      sort_threads, stream, segments),
        "a sort");
  if constexpr (sort_threads * Share < Segments::longest_allowed) {
    if (segments.longest > sort_threads * Share) sort_in_blocks<3 * Share, false>(stream, segments);
  }
}

// With no work area, these only set the size of the one that they need.

void scan_numbers(NativeStream stream, Count* numbers, Count count, WorkArea& area) {
  check(cub::DeviceScan::ExclusiveSum(area.data, area.bytes, numbers, numbers,
                                      static_cast<int>(count), stream),
        "a scan");
}

void sort_buffers(NativeStream stream, SortBuffers& buffers, Count count, BitRange bits, bool pairs,
                  WorkArea& area) {
  cub::DoubleBuffer<Key> keys(buffers.keys, buffers.spare_keys);
  cub::DoubleBuffer<Count> values(buffers.values, buffers.spare_values);
  const auto items = static_cast<int>(count);
  const auto begin = static_cast<int>(bits.begin);
  const auto end = static_cast<int>(bits.end);
  check(pairs ? cub::DeviceRadixSort::SortPairs(area.data, area.bytes, keys, values, items, begin,
                                                end, stream)
              : cub::DeviceRadixSort::SortKeys(area.data, area.bytes, keys, items, begin, end,
                                               stream),
        "a sort");
  buffers = {keys.Current(), keys.Alternate(), values.Current(), values.Alternate()};
}

class GpuPrimitives final : public Primitives {
 public:
  void launch(NativeStream stream, std::size_t number, const void* kernel,
              Count count) const override {
    check(launch_on_gpu(stream, number, kernel, count), "a kernel launch");
  }

  void fill(NativeStream stream, void* data, unsigned char byte, std::size_t bytes) const override {
    check(RUNNEL_RUNTIME(MemsetAsync)(data, byte, bytes, stream), "a fill");
  }

  std::size_t scan_bytes(Count count) const override {
    WorkArea area{};
    if (count > short_scan) scan_numbers(nullptr, nullptr, count, area);
    return area.bytes;
  }

  void scan(NativeStream stream, Count* numbers, Count count, WorkArea area) const override {
    if (count > short_scan) return scan_numbers(stream, numbers, count, area);
    check(launch_kernel(scan_in_block, 1, scan_threads, stream, numbers,
                        static_cast<unsigned>(count)),
          "a scan");
  }

  std::size_t sort_bytes(Count count, BitRange bits, bool pairs) const override {
    SortBuffers buffers{};
    WorkArea area{};
    sort_buffers(nullptr, buffers, count, bits, pairs, area);
    return area.bytes;
  }

  void sort(NativeStream stream, SortBuffers& buffers, Count count, BitRange bits,
            WorkArea area) const override {
    sort_buffers(stream, buffers, count, bits, buffers.values != nullptr, area);
  }

  void sort_segments(NativeStream stream, const Segments& segments) const override {
    sort_in_blocks(stream, segments);
  }
};

}  // namespace

const Primitives& gpu_primitives() {
  static constexpr GpuPrimitives primitives;
  return primitives;
}

}  // namespace runnel::detail
