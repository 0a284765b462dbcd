// Histograms and selections, against CUB.
#include <algorithm>
#include <cub/device/device_histogram.cuh>
#include <runnel/algorithms.hpp>
#include <vector>

#include "loop/on_gpu.cuh"

namespace bench::algorithms {

namespace rn = runnel;
using rn::Index;
using Values = std::vector<int>;

struct Element {
  RUNNEL_FN int operator()(Index i) const { return values[i]; }
  rn::View<const int> values;
};
struct IsOdd {
  RUNNEL_FN bool operator()(int value) const { return (value & 1) != 0; }
};

/// Values below `range`, and room for a result, for both sides.
struct Problem : OnGpu {
  Problem(Index count, int range, Index room)
      : values(count),
        to(room),
        plain_from(device_memory<int>(count)),
        plain_to(device_memory<int>(room)) {
    for (Index i = 0; i < count; ++i) {
      values[i] =
          static_cast<int>((static_cast<std::uint64_t>(i) * 0x9E3779B97F4A7C15 >> 20) % range);
    }
    from = rn::Array<int>(values);
    check(cudaMemcpy(plain_from.get(), values.data(), count * sizeof(int), cudaMemcpyDefault));
    check(cudaDeviceSynchronize());
  }

  /// `cub` takes scratch and its size.
  template <class Ours, class Cub>
  Measurement against_cub(const Values& expected, Ours ours, Cub cub) const {
    std::size_t bytes = 0;
    check(cub(nullptr, bytes));
    const auto scratch = device_memory<std::byte>(bytes);
    const Measurement measured = compare(10, ours, [&] { check(cub(scratch.get(), bytes)); });
    Values theirs(expected.size());
    check(
        cudaMemcpy(theirs.data(), plain_to.get(), theirs.size() * sizeof(int), cudaMemcpyDefault));
    const auto found = to.host_read();
    require(theirs == expected && std::equal(expected.begin(), expected.end(), found.begin()),
            "both results are right");
    return measured;
  }

  Values values;
  rn::Array<int> from, to;
  DeviceMemory<int> plain_from, plain_to;
};

Measurement measure_histogram(int bins) {
  constexpr int count = 16'000'000;
  const Problem p(count, bins, bins);
  Values expected(bins);
  for (const int value : p.values) ++expected[value];
  return p.against_cub(
      expected, [&] { rn::histogram(p.queue, p.to, count, Element{p.from.read()}); },
      [&](void* scratch, std::size_t& bytes) {
        return cub::DeviceHistogram::HistogramEven(scratch, bytes, p.plain_from.get(),
                                                   p.plain_to.get(), bins + 1, 0, bins, count,
                                                   p.stream);
      });
}

Measurement measure_selection(bool is_unique) {
  constexpr int count = 100'000'000;
  const Problem p(count, 2, count);
  Values expected;
  if (is_unique) {
    std::unique_copy(p.values.begin(), p.values.end(), std::back_inserter(expected));
  } else {
    std::copy_if(p.values.begin(), p.values.end(), std::back_inserter(expected), IsOdd{});
  }
  rn::Future<Index> kept;
  const auto plain_kept = device_memory<Index>(1);
  const Measurement measured = p.against_cub(
      expected,
      [&] {
        kept = is_unique ? rn::unique(p.queue, p.to, p.from)
                         : rn::select(p.queue, p.to, p.from, IsOdd{});
      },
      [&](void* scratch, std::size_t& bytes) {
        const int* const from = p.plain_from.get();
        return is_unique ? cub::DeviceSelect::Unique(scratch, bytes, from, p.plain_to.get(),
                                                     plain_kept.get(), count, p.stream)
                         : cub::DeviceSelect::If(scratch, bytes, from, p.plain_to.get(),
                                                 plain_kept.get(), count, IsOdd{}, p.stream);
      });
  require(kept.get() == std::ssize(expected) && read_back(plain_kept.get()) == kept.get(),
          "both counts are right");
  return measured;
}

const Registration cases({
    {"histogram.100", "ms", 1.25, "1.6e7 values into 100 bins, against CUB", Needs::gpu,
     [] { return measure_histogram(100); }},
    {"histogram.100000", "ms", 1.25, "the same into 100,000 bins", Needs::gpu,
     [] { return measure_histogram(100'000); }},
    {"select", "ms", 1.10, "half of 1e8 ints, against CUB", Needs::gpu,
     [] { return measure_selection(false); }},
    {"unique", "ms", 1.10, "1e8 ints in short runs, against CUB", Needs::gpu,
     [] { return measure_selection(true); }},
});

}  // namespace bench::algorithms
