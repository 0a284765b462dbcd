// Gather and scatter of 1e8 doubles through a random permutation.

#include "harness/cuda_check.hpp"
#include "partition/mesh.hpp"
#include "runnel/indexing.hpp"

namespace bench {
namespace {

using runnel::View;

constexpr Index count = 100'000'000;
constexpr int threads = 256;
constexpr int blocks = (count + threads - 1) / threads;

/// A Feistel network permutes 28 bits; walking its cycles permutes the numbers below `count`.
RUNNEL_FN Index shuffled(Index i) {
  do {
    for (int round = 0; round < 4; ++round) {
      const Index low = i % (1 << 14);
      i = low << 14 | ((i >> 14) ^ static_cast<Index>(noise(low, round) % (1 << 14)));
    }
  } while (i >= count);
  return i;
}

/// Element i of the source is i, so each result says where it came from.
RUNNEL_FN bool is_moved(bool gathers, const double* to, Index i) {
  return gathers ? to[i] == static_cast<double>(shuffled(i))
                 : to[shuffled(i)] == static_cast<double>(i);
}

struct Fill {
  View<double> from;
  View<Index> indices;

  RUNNEL_FN void operator()(Index i) const {
    from[i] = static_cast<double>(i);
    indices[i] = shuffled(i);
  }
};

struct CountMoved {
  bool gathers;
  View<const double> to;

  RUNNEL_FN Index operator()(Index i) const { return is_moved(gathers, to.data(), i) ? 1 : 0; }
};

__device__ Index own_index() { return Index{blockIdx.x} * threads + threadIdx.x; }

__global__ void fill(double* from, Index* indices) {
  const Index i = own_index();
  if (i >= count) return;
  from[i] = static_cast<double>(i);
  indices[i] = shuffled(i);
}

template <bool Gathers>
__global__ void move_plainly(double* __restrict__ to, const double* __restrict__ from,
                             const Index* __restrict__ indices) {
  const Index i = own_index();
  if (i < count) to[Gathers ? i : indices[i]] = from[Gathers ? indices[i] : i];
}

__global__ void find_unmoved(bool gathers, const double* to, int* found) {
  if (own_index() < count && !is_moved(gathers, to, own_index())) *found = 1;
}

template <bool Gathers>
Measurement measure_moves() {
  const runnel::Queue queue(gpu());
  const runnel::Array<double> to(count), from(count);
  const runnel::Array<Index> indices(count);
  queue.parallel_for(count, Fill{from.overwrite(), indices.overwrite()});

  const OwnedStream stream = make_stream();
  const auto plain_to = device_memory<double>(count);
  const auto plain_from = device_memory<double>(count);
  const auto plain_indices = device_memory<Index>(count);
  const auto unmoved = device_memory<int>(1);
  fill<<<blocks, threads, 0, stream.get()>>>(plain_from.get(), plain_indices.get());

  const auto through_runnel = [&] {
    (Gathers ? gather(to, from, indices) : scatter(to, from, indices)).wait();
  };
  const auto plainly = [&] {
    move_plainly<Gathers><<<blocks, threads, 0, stream.get()>>>(plain_to.get(), plain_from.get(),
                                                                plain_indices.get());
    check(cudaStreamSynchronize(stream.get()));
  };
  const Measurement measured = alternate(
      9, [&] { return 1e3 * seconds(through_runnel); }, [&] { return 1e3 * seconds(plainly); });

  find_unmoved<<<blocks, threads, 0, stream.get()>>>(Gathers, plain_to.get(), unmoved.get());
  check(cudaStreamSynchronize(stream.get()));
  require(read_back(unmoved.get()) == 0, "the plain kernel moves every element");
  require(
      queue.reduce(count, Index{0}, runnel::Sum{}, CountMoved{Gathers, to.read()}).get() == count,
      "Runnel moves every element");
  return measured;
}

constexpr const char* includes =
    "1e8 doubles through a random permutation of 64-bit indices, from the call until it is done, "
    "against a plain kernel that checks no index";

const Registration registration(
    {{"gather.random", "ms", 1.10, includes, Needs::gpu, measure_moves<true>},
     {"scatter.random", "ms", 1.10, includes, Needs::gpu, measure_moves<false>}});

}  // namespace
}  // namespace bench
