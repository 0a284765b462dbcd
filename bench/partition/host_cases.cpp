#include <tbb/parallel_for.h>
#include <tbb/parallel_sort.h>

#include <algorithm>

#include "partition/mesh.hpp"

namespace bench {
namespace {

constexpr Index points = 10'000'000;

Measurement against_sort(Step step, Family family) {
  std::vector<std::uint64_t> keys(points);
  return measure_step(runnel::Device{}, family, points, 64, step, [&] {
    tbb::parallel_for(Index{0}, points, [&](Index i) { keys[i] = noise(i, 9); });
    const double taken = seconds([&] { tbb::parallel_sort(keys.begin(), keys.end()); });
    require(std::is_sorted(keys.begin(), keys.end()), "the baseline's keys are sorted");
    return 1e3 * taken;
  });
}

Measurement bytes_per_run() {
  Mesh mesh(runnel::Device{}, Family::scattered, points, 64);
  mesh.prepare(Step::image);
  const runnel::Partition<> reached = mesh.run(Step::image);
  mesh.check(Step::image, reached);
  std::size_t bytes = 0, runs = 0;
  for (const runnel::IndexSpace<>& piece : reached) {
    bytes += piece.storage_bytes();
    runs += piece.boxes().size();
  }
  return {static_cast<double>(bytes) / static_cast<double>(runs), 32};
}

std::vector<Case> host_cases() {
  std::vector<Case> cases;
  for (const Family family : {Family::local, Family::scattered}) {
    const auto add = [&](Step step, double target) {
      cases.push_back({"partition.host." + name_of(step) + "." + name_of(family), "ms", target,
                       "1e7 points in 64 pieces, from the call until the result is ready, against "
                       "tbb::parallel_sort of 1e7 64-bit keys",
                       Needs::host, [=] { return against_sort(step, family); }});
    };
    add(Step::by_field, family == Family::local ? 0.012 : 0.15);
    for (const Step step : {Step::image, Step::preimage}) add(step, 0.15);
    for (const Step step : {Step::unite, Step::intersect, Step::subtract}) add(step, 0.04);
  }
  cases.push_back({"partition.bytes", "bytes", 0.1,
                   "the bytes stored for each run of the scattered image of 1e7 points, against "
                   "the 32 of a list of rectangles",
                   Needs::host, bytes_per_run});
  return cases;
}

const Registration registration(host_cases());

}  // namespace
}  // namespace bench
