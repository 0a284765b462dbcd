#include "halo/by_hand.hpp"
#include "harness/cuda_check.hpp"

namespace bench {
namespace {

__global__ void pack(double* packed, const double* values, const std::int32_t* sent, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) packed[i] = values[sent[i]];
}

template <class T>
DeviceMemory<T> upload(const std::vector<T>& values) {
  auto memory = device_memory<T>(values.size());
  check(cudaMemcpy(memory.get(), values.data(), values.size() * sizeof(T), cudaMemcpyDefault));
  check(cudaDeviceSynchronize());
  return memory;
}

DeviceMemory<double> pinned(std::size_t count) {
  void* memory = nullptr;
  check(cudaMallocHost(&memory, count * sizeof(double)));
  return {static_cast<double*>(memory), cudaFreeHost};
}

class OnGpu final : public ByHand {
 public:
  OnGpu(const std::vector<double>& values, const std::vector<std::int32_t>& sent)
      : size_(values.size()),
        ghosts_(static_cast<int>(sent.size())),
        values_(upload(values)),
        sent_(upload(sent)) {}

  void exchange(const Swap& swap, int times) override {
    for (int time = 0; time < times; ++time) {
      pack<<<(ghosts_ + 255) / 256, 256, 0, stream_.get()>>>(out_.get(), values_.get(), sent_.get(),
                                                             ghosts_);
      check(cudaStreamSynchronize(stream_.get()));
      swap(out_.get(), in_.get());
      check(cudaMemcpyAsync(values_.get() + size_ - ghosts_, in_.get(), ghosts_ * sizeof(double),
                            cudaMemcpyHostToDevice, stream_.get()));
    }
    check(cudaStreamSynchronize(stream_.get()));
  }

  std::vector<double> values() const override {
    std::vector<double> all(size_);
    check(cudaMemcpy(all.data(), values_.get(), size_ * sizeof(double), cudaMemcpyDefault));
    return all;
  }

 private:
  std::size_t size_;
  int ghosts_;
  DeviceMemory<double> values_;
  DeviceMemory<std::int32_t> sent_;
  DeviceMemory<double> out_ = pinned(ghosts_), in_ = pinned(ghosts_);
  OwnedStream stream_ = make_stream();
};

}  // namespace

std::unique_ptr<ByHand> by_hand_on_gpu(int ordinal, const std::vector<double>& values,
                                       const std::vector<std::int32_t>& sent) {
  check(cudaSetDevice(ordinal));
  return std::make_unique<OnGpu>(values, sent);
}

}  // namespace bench
