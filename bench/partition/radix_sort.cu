#include <memory>

#include "harness/cuda_check.hpp"
#include "partition/mesh.hpp"
#include "partition/radix_sort.hpp"

#ifdef __HIP__
#include <hipcub/device/device_radix_sort.hpp>
namespace cub = hipcub;
#else
#include <cub/device/device_radix_sort.cuh>
#endif

namespace bench {
namespace {

constexpr int threads = 256;

__global__ void draw_keys(std::uint64_t* keys, int count) {
  const int i = blockIdx.x * threads + threadIdx.x;
  if (i < count) keys[i] = noise(i, 9);
}

/// The keys are distinct, so they must rise strictly.
__global__ void find_disorder(const std::uint64_t* keys, int count, int* found) {
  const int i = blockIdx.x * threads + threadIdx.x;
  if (i + 1 < count && keys[i] >= keys[i + 1]) *found = 1;
}

class RadixSort {
 public:
  explicit RadixSort(int count) : count_(count) {
    sort(nullptr);
    work_ = device_memory<std::byte>(work_bytes_);
    draw_keys<<<blocks_, threads, 0, stream_.get()>>>(keys_.get(), count_);
    check(cudaStreamSynchronize(stream_.get()));
  }

  double time() {
    const double taken = seconds([&] {
      sort(work_.get());
      check(cudaStreamSynchronize(stream_.get()));
    });
    find_disorder<<<blocks_, threads, 0, stream_.get()>>>(sorted_.get(), count_, disorder_.get());
    check(cudaStreamSynchronize(stream_.get()));
    require(read_back(disorder_.get()) == 0, "the baseline's keys are sorted");
    return 1e3 * taken;
  }

 private:
  void sort(void* work) {
    check(cub::DeviceRadixSort::SortKeys(work, work_bytes_, keys_.get(), sorted_.get(), count_, 0,
                                         64, stream_.get()));
  }

  int count_, blocks_ = (count_ + threads - 1) / threads;
  OwnedStream stream_ = make_stream();
  DeviceMemory<std::uint64_t> keys_ = device_memory<std::uint64_t>(count_);
  DeviceMemory<std::uint64_t> sorted_ = device_memory<std::uint64_t>(count_);
  DeviceMemory<int> disorder_ = device_memory<int>(1);
  DeviceMemory<std::byte> work_{nullptr, cudaFree};
  std::size_t work_bytes_ = 0;
};

}  // namespace

Round radix_sort_baseline(int count) {
  return [sort = std::make_shared<RadixSort>(count)] { return sort->time(); };
}

}  // namespace bench
