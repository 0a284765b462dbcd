// Loops on the host's cores, against OpenMP.
#include "host/loops.hpp"

#include <sys/mman.h>

#include <cstdlib>
#include <memory>
#include <utility>

#include "host/quiet.hpp"

namespace bench {
namespace {

namespace rn = runnel;
using rn::Index;

double input(Index i, int series) { return static_cast<double>((i * 37 + series) % 1013); }

/// Memory in huge pages. Both sides use the same, since where its pages fall in the caches can
/// change a loop's time by half.
struct Input {
  Input(Index length, int series) {
    constexpr std::size_t page = std::size_t{2} << 20;
    const std::size_t bytes = (length * sizeof(double) / page + 1) * page;
    // Each array starts at its own offset in a page, so that they do not share cache sets.
    memory.reset(std::aligned_alloc(page, bytes + page));
    madvise(memory.get(), bytes + page, MADV_HUGEPAGE);
    plain = static_cast<double*>(memory.get()) + Index{series} * 168;
#pragma omp parallel for schedule(static)
    for (Index i = 0; i < length; ++i) plain[i] = input(i, series);
    array = rn::Array<double>::borrow(plain, length, rn::Device{}, {});
  }

  std::unique_ptr<void, void (*)(void*)> memory{nullptr, std::free};
  double* plain;
  rn::Array<double> array;
};

void confirm_and_clear(double* a, Index length) {
  Index wrong = 0;
#pragma omp parallel for schedule(static) reduction(+ : wrong)
  for (Index i = 0; i < length; ++i) {
    wrong += static_cast<Index>(std::exchange(a[i], -1) != input(i, 1) + 3 * input(i, 2));
  }
  require(wrong == 0, "the triad is right");
}

void openmp_triad(double* a, const double* b, const double* c, Index length) {
#pragma omp parallel for schedule(static)
  for (Index i = 0; i < length; ++i) a[i] = b[i] + 3 * c[i];
}

void submit_functor(const rn::Queue& queue, const HostTriad& body) {
  queue.parallel_for(body.a.size(), body);
}

const Registration cases({
    {"host.loop.1e4", "us", 1.05, "a repeated triad of 1e4 doubles, against OpenMP", Needs::host,
     [] { return measure_host_triad(10'000, 5000, submit_functor); }},
    {"host.loop.1e6", "us", 1.05, "the same with 1e6", Needs::host,
     [] { return measure_host_triad(1'000'000, 500, submit_functor); }},
    {"host.loop.1e8", "us", 1.05, "the same with 1e8", Needs::host,
     [] { return measure_host_triad(100'000'000, 3, submit_functor); }},
});

}  // namespace

Measurement measure_host_triad(Index length, int repeats,
                               void (*submit)(const rn::Queue&, const HostTriad&)) {
  const rn::Queue queue(rn::Device{});
  const Input a(length, 0);
  const Input b(length, 1);
  const Input c(length, 2);
  const HostTriad body{a.array.overwrite(), b.array.read(), c.array.read()};
  const auto ours = [&] {
    for (int i = 0; i < repeats; ++i) submit(queue, body);
    queue.wait();
  };
  const auto theirs = [&] {
    for (int i = 0; i < repeats; ++i) openmp_triad(a.plain, b.plain, c.plain, length);
  };
  const auto round_of = [&](const auto& run) {
    return after_quiet([&] {
      const double time = seconds(run);
      confirm_and_clear(a.plain, length);
      return 1e6 * time / repeats;
    });
  };
  return alternate(11, round_of(ours), round_of(theirs));
}

}  // namespace bench
