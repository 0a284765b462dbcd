// Loops on the host's cores, against OpenMP.
#include "host/loops.hpp"

#include <sys/mman.h>

#include <cstdlib>
#include <memory>

#include "host/quiet.hpp"

namespace bench {
namespace {

namespace rn = runnel;
using rn::Index;

double input(Index i, int series) { return static_cast<double>((i * 37 + series) % 1013); }

struct SetInput {
  void operator()(Index i) const { values[i] = input(i, series); }
  rn::View<double> values;
  int series;
};

/// The same values, each first touched by the threads that will use it, and both in huge pages.
struct Input {
  Input(const rn::Queue& queue, Index length, int series) : array(length) {
    queue.parallel_for(length, SetInput{array.overwrite(), series}).wait();
    constexpr std::size_t page = std::size_t{2} << 20;
    const std::size_t bytes = (length * sizeof(double) / page + 1) * page;
    // Each array starts at its own offset in a page, so that they do not share cache sets.
    memory.reset(std::aligned_alloc(page, bytes + page));
    madvise(memory.get(), bytes + page, MADV_HUGEPAGE);
    plain = static_cast<double*>(memory.get()) + Index{series} * 168;
#pragma omp parallel for schedule(static)
    for (Index i = 0; i < length; ++i) plain[i] = input(i, series);
  }

  rn::Array<double> array;
  std::unique_ptr<void, void (*)(void*)> memory{nullptr, std::free};
  double* plain;
};

void openmp_triad(double* a, const double* b, const double* c, Index length) {
#pragma omp parallel for schedule(static)
  for (Index i = 0; i < length; ++i) a[i] = b[i] + 3 * c[i];
}

void submit_functor(const rn::Queue& queue, const HostTriad& body) {
  queue.parallel_for(body.a.size(), body);
}

const Registration cases({
    {"host.loop.1e4", "us", 1.05, "a repeated triad of 1e4 doubles, against OpenMP", Needs::host,
     [] { return measure_host_triad(10'000, 20'000, submit_functor); }},
    {"host.loop.1e6", "us", 1.05, "the same with 1e6", Needs::host,
     [] { return measure_host_triad(1'000'000, 1000, submit_functor); }},
    {"host.loop.1e8", "us", 1.05, "the same with 1e8", Needs::host,
     [] { return measure_host_triad(100'000'000, 4, submit_functor); }},
});

}  // namespace

Measurement measure_host_triad(Index length, int repeats,
                               void (*submit)(const rn::Queue&, const HostTriad&)) {
  const rn::Queue queue(rn::Device{});
  const Input a(queue, length, 0);
  const Input b(queue, length, 1);
  const Input c(queue, length, 2);
  const HostTriad body{a.array.overwrite(), b.array.read(), c.array.read()};
  const auto ours = [&] {
    for (int i = 0; i < repeats; ++i) submit(queue, body);
    queue.wait();
  };
  const auto theirs = [&] {
    for (int i = 0; i < repeats; ++i) openmp_triad(a.plain, b.plain, c.plain, length);
  };
  Measurement measured = alternate(5, after_quiet([&] { return 1e6 * seconds(ours) / repeats; }),
                                   after_quiet([&] { return 1e6 * seconds(theirs) / repeats; }));
  const auto result = a.array.host_read();
  for (Index i = 0; i < length; ++i) {
    const double expected = input(i, 1) + 3 * input(i, 2);
    if (result[i] != expected || a.plain[i] != expected) require(false, "both triads are right");
  }
  return measured;
}

}  // namespace bench
