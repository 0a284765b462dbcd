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

std::vector<double> download(const double* values, std::size_t count) {
  std::vector<double> all(count);
  check(cudaMemcpy(all.data(), values, count * sizeof(double), cudaMemcpyDefault));
  return all;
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

  std::vector<double> values() const override { return download(values_.get(), size_); }

 private:
  std::size_t size_;
  int ghosts_;
  DeviceMemory<double> values_;
  DeviceMemory<std::int32_t> sent_;
  DeviceMemory<double> out_ = pinned(ghosts_), in_ = pinned(ghosts_);
  OwnedStream stream_ = make_stream();
};

/// Each thread fills one ghost of an owned plane. The rim of a plane is four strips of `edge + 2`
/// by 2 points, which go round it.
__global__ void wrap_planes(double* values, int edge) {
  constexpr int ghosts = BlockByHand::ghosts;
  const int side = edge + 2 * ghosts, strip = ghosts * (edge + ghosts);
  const int place = blockIdx.x * blockDim.x + threadIdx.x;
  if (place >= 4 * strip) return;
  const int which = place / strip, at = place % strip;
  const int along = which < 2 ? at % (edge + ghosts) : at / ghosts;
  const int across = which < 2 ? at / (edge + ghosts) : at % ghosts;
  const int far = edge + ghosts + across;
  const int j = which == 0 ? across : which == 1 ? far : which == 2 ? ghosts + along : along;
  const int k = which == 0 ? along : which == 1 ? ghosts + along : which == 2 ? across : far;
  const auto owner = [&](int index) { return (index - ghosts + edge) % edge + ghosts; };
  double* const layer = values + std::size_t{ghosts + blockIdx.y} * side * side;
  layer[j * side + k] = layer[owner(j) * side + owner(k)];
}

class BlockOnGpu final : public BlockByHand {
 public:
  BlockOnGpu(const std::vector<double>& values, int edge)
      : size_(values.size()),
        plane_(size_ / (edge + 2 * ghosts)),
        edge_(edge),
        values_(upload(values)) {}

  void exchange(const Swap& swap) override {
    const std::size_t count = ghosts * plane_;
    double* const all = values_.get();
    double* const staged = staged_.get();
    const auto copy = [&](double* to, const double* from) {
      check(cudaMemcpyAsync(to, from, count * sizeof(double), cudaMemcpyDefault, stream_.get()));
    };
    const dim3 grid((4 * ghosts * (edge_ + ghosts) + 255) / 256, edge_);
    wrap_planes<<<grid, 256, 0, stream_.get()>>>(all, edge_);
    copy(staged, all + count);
    copy(staged + count, all + edge_ * plane_);
    check(cudaStreamSynchronize(stream_.get()));
    swap({staged, staged + count}, {staged + 2 * count, staged + 3 * count});
    copy(all, staged + 2 * count);
    copy(all + size_ - count, staged + 3 * count);
    check(cudaStreamSynchronize(stream_.get()));
  }

  std::vector<double> values() const override { return download(values_.get(), size_); }

 private:
  std::size_t size_, plane_;
  int edge_;
  DeviceMemory<double> values_, staged_ = pinned(4 * ghosts * plane_);
  OwnedStream stream_ = make_stream();
};

}  // namespace

std::unique_ptr<BlockByHand> block_on_gpu(int ordinal, const std::vector<double>& values,
                                          std::int64_t edge) {
  check(cudaSetDevice(ordinal));
  return std::make_unique<BlockOnGpu>(values, static_cast<int>(edge));
}

std::unique_ptr<ByHand> by_hand_on_gpu(int ordinal, const std::vector<double>& values,
                                       const std::vector<std::int32_t>& sent) {
  check(cudaSetDevice(ordinal));
  return std::make_unique<OnGpu>(values, sent);
}

}  // namespace bench
