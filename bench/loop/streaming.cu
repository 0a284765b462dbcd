// Large loops on the GPU, which should cost what the memory system does.
#include <cub/device/device_reduce.cuh>
#include <runnel/queue.hpp>

#include "harness/cuda_check.hpp"
#include "loop/rounds.hpp"

namespace bench {
namespace {

namespace rn = runnel;
using rn::Index;

constexpr Index length = 100'000'000;
constexpr int repeats = 10;
constexpr unsigned blocks = (length + 255) / 256;

RUNNEL_FN double input(Index i, int series) { return scrambled(i + series); }

__global__ void set_input(double* values, int series) {
  const Index i = Index{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < length) values[i] = input(i, series);
}

__global__ void triad(double* __restrict__ a, const double* __restrict__ b,
                      const double* __restrict__ c, Index count) {
  const Index i = Index{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count) a[i] = b[i] + 3 * c[i];
}

__global__ void iota(int* values, Index count) {
  const Index i = Index{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count) values[i] = static_cast<int>(i);
}

struct SetInput {
  RUNNEL_FN void operator()(Index i) const { values[i] = input(i, series); }
  rn::View<double> values;
  int series;
};

struct Triad {
  RUNNEL_FN void operator()(Index i) const { a[i] = b[i] + 3 * c[i]; }
  rn::View<double> a;
  rn::View<const double> b, c;
};

struct Iota {
  RUNNEL_FN void operator()(Index i) const { values[i] = static_cast<int>(i); }
  rn::View<int> values;
};

struct CountMisplaced {
  RUNNEL_FN Index operator()(Index i) const { return ours[i] != i || theirs[i] != i ? 1 : 0; }
  rn::View<const int> ours;
  const int* theirs;
};

struct Element {
  RUNNEL_FN double operator()(Index i) const { return values[i]; }
  rn::View<const double> values;
};

struct CountMismatches {
  RUNNEL_FN Index operator()(Index i) const {
    const double expected = input(i, 1) + 3 * input(i, 2);
    return (ours[i] != expected ? 1 : 0) + (theirs[i] != expected ? 1 : 0);
  }
  rn::View<const double> ours;
  const double* theirs;
};

/// The same values, as an array and as plain memory.
struct Input {
  Input(const rn::Queue& queue, int series) {
    queue.parallel_for(length, SetInput{array.overwrite(), series}).wait();
    set_input<<<blocks, 256>>>(plain.get(), series);
    check(cudaDeviceSynchronize());
  }

  rn::Array<double> array{length};
  DeviceMemory<double> plain = device_memory<double>(length);
};

Measurement measure_triad() {
  const rn::Queue queue(gpu());
  const OwnedStream stream = make_stream();
  const Input a(queue, 0), b(queue, 1), c(queue, 2);
  const Triad body{a.array.overwrite(), b.array.read(), c.array.read()};
  const auto launch = [&] {
    triad<<<blocks, 256, 0, stream.get()>>>(a.plain.get(), b.plain.get(), c.plain.get(), length);
  };
  const Measurement measured =
      alternate(9,
                repeated(
                    repeats, [&] { queue.parallel_for(length, body); }, [&] { queue.wait(); }),
                repeated(repeats, launch, [&] { check(cudaStreamSynchronize(stream.get())); }));
  const CountMismatches mismatches{a.array.read(), a.plain.get()};
  require(queue.reduce(length, Index{0}, rn::Sum{}, mismatches).get() == 0,
          "both triads are right");
  return measured;
}

/// Each thread does so little that the time is that of starting the blocks.
Measurement measure_iota() {
  const rn::Queue queue(gpu());
  const OwnedStream stream = make_stream();
  const rn::Array<int> ours(length);
  const auto theirs = device_memory<int>(length);
  const Iota body{ours.overwrite()};
  const auto launch = [&] { iota<<<blocks, 256, 0, stream.get()>>>(theirs.get(), length); };
  const Measurement measured =
      alternate(9,
                repeated(
                    repeats, [&] { queue.parallel_for(length, body); }, [&] { queue.wait(); }),
                repeated(repeats, launch, [&] { check(cudaStreamSynchronize(stream.get())); }));
  const CountMisplaced misplaced{ours.read(), theirs.get()};
  require(queue.reduce(length, Index{0}, rn::Sum{}, misplaced).get() == 0, "both count upwards");
  return measured;
}

Measurement measure_reduce() {
  const rn::Queue queue(gpu());
  const OwnedStream stream = make_stream();
  const Input values(queue, 0);
  const auto total = device_memory<double>(1);
  std::size_t bytes = 0;
  const auto cub_sum = [&](void* scratch) {
    check(cub::DeviceReduce::Sum(scratch, bytes, values.plain.get(), total.get(),
                                 static_cast<int>(length), stream.get()));
  };
  cub_sum(nullptr);
  const auto scratch = device_memory<std::byte>(bytes);
  rn::Future<double> ours;
  const auto reduce = [&] {
    ours = queue.reduce(length, 0.0, rn::Sum{}, Element{values.array.read()});
  };
  const Measurement measured = alternate(9, repeated(repeats, reduce, [&] { queue.wait(); }),
                                         repeated(
                                             repeats, [&] { cub_sum(scratch.get()); },
                                             [&] { check(cudaStreamSynchronize(stream.get())); }));
  double expected = 0;
  for (Index i = 0; i < length; ++i) expected += input(i, 0);
  require(ours.get() == expected && read_back(total.get()) == expected, "both sums are right");
  return measured;
}

const Registration cases({
    {"loop.triad", "ms", 1.03, "a = b + 3c on 1e8 doubles, ten times, against a plain kernel",
     Needs::gpu, measure_triad},
    {"loop.iota", "ms", std::nullopt, "a[i] = i on 1e8 ints, ten times, against a plain kernel",
     Needs::gpu, measure_iota},
    {"loop.reduce", "ms", 1.03, "the sum of 1e8 doubles, ten times, against CUB", Needs::gpu,
     measure_reduce},
});

}  // namespace
}  // namespace bench
