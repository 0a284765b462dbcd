#include <fmt/core.h>

#include <algorithm>

#include "partition/mesh.hpp"
#include "partition/radix_sort.hpp"
#include "runnel/set_operations.hpp"

namespace bench {
namespace {

constexpr Index points = 100'000'000;
constexpr Step field_steps[] = {Step::by_field, Step::image, Step::preimage};

Case against_sort(const std::string& prefix, Step step, Family family, Index pieces,
                  double target) {
  return {fmt::format("{}.{}.{}", prefix, name_of(step), name_of(family)),
          "ms",
          target,
          fmt::format("1e8 points in {} pieces, from the call until the result is ready, against "
                      "one CUB radix sort of 1e8 64-bit keys",
                      pieces),
          Needs::gpu,
          [=] { return measure_step(gpu(), family, points, pieces, step, radix_sort_baseline()); }};
}

Measurement measure_tiled(Step step) {
  Mesh mesh(gpu(), Family::local, points, 64);
  mesh.prepare(step);
  const auto within = [&](std::size_t bytes) {
    const runnel::Array<std::byte> memory(static_cast<Index>(bytes), "scratch");
    runnel::PartitionOptions options{.scratch = {{gpu(), memory}}};
    const runnel::Partition<> result = mesh.run(step, options);
    require(result.report().path == runnel::PartitionPath::device, "the GPU does the work");
    mesh.check(step, result);
    return options;
  };
  const auto small = within(std::size_t{16} << 20);
  const auto ample = within(mesh.estimate(step).upper_bound);
  Measurement measured = alternate(
      7, [&] { return mesh.time(step, small); }, [&] { return mesh.time(step, ample); });
  measured.note = fmt::format("tiles: {}", mesh.run(step, small).report().tiles);
  return measured;
}

Measurement measure_small() {
  constexpr int count = 100'000;
  Mesh mesh(gpu(), Family::local, count, 16);
  mesh.prepare(Step::image);
  const runnel::Partition<> owned = mesh.run(Step::by_field), reached = mesh.run(Step::image);
  mesh.check(Step::by_field, owned);
  mesh.check(Step::image, reached);
  const runnel::Partition<> ghosts = mesh.ghosts();
  const auto lost = subtract(reached, unite(ghosts, owned)), extra = subtract(ghosts, reached);
  require(lost.offsets().back() + extra.offsets().back() == 0 &&
              intersect(ghosts, owned).offsets().back() == 0,
          "the ghosts are what is reached and not owned");
  const auto round = [&] { return 1e3 * seconds([&] { mesh.ghosts().ready().wait(); }); };
  return alternate(101, round, radix_sort_baseline(count));
}

/// The time and the memory, for each point, of the three field operations together.
struct Cost {
  double nanoseconds = 0, bytes = 0;
};

Cost cost_at(Index size) {
  Mesh mesh(gpu(), Family::local, size, 64);
  mesh.prepare(Step::image);
  Cost cost;
  for (const Step step : field_steps) {
    const runnel::Partition<> result = mesh.run(step);
    mesh.check(step, result);
    std::size_t bytes = result.report().peak_scratch_bytes;
    for (const runnel::IndexSpace<>& piece : result) bytes += piece.storage_bytes();
    std::vector<double> times(5);
    std::generate(times.begin(), times.end(), [&] { return mesh.time(step); });
    cost.nanoseconds += 1e6 * median(times) / static_cast<double>(size);
    cost.bytes += static_cast<double>(bytes) / static_cast<double>(size);
  }
  return cost;
}

Case growth(const std::string& what, const std::string& unit, double Cost::*figure) {
  return {"partition.growth." + what,
          unit,
          1.5,
          "by-field, image and preimage of the local family, for each of 1e9 points, against the "
          "same for each of 1e8; memory is peak scratch plus the result",
          Needs::gpu,
          [=] {
            return Measurement{cost_at(10 * points).*figure, cost_at(points).*figure};
          }};
}

std::vector<Case> gpu_cases() {
  std::vector<Case> cases;
  for (const Family family : {Family::local, Family::scattered}) {
    const bool local = family == Family::local;
    const auto add = [&](Step step, double target) {
      cases.push_back(against_sort("partition.gpu", step, family, 64, target));
    };
    add(Step::by_field, local ? 0.15 : 0.5);
    add(Step::image, local ? 0.25 : 1.25);
    add(Step::preimage, local ? 0.2 : 1.25);
    for (const Step step : {Step::unite, Step::intersect, Step::subtract}) add(step, 0.25);
    add(Step::overlapping, 3.0);
    for (const Step step : field_steps) {
      const double target = step == Step::by_field ? 3.0 : local ? 0.8 : 1.6;
      cases.push_back(against_sort("partition.gpu.many", step, family, 100'000, target));
    }
  }
  for (const Step step : field_steps) {
    cases.push_back({"partition.gpu.tiled." + name_of(step), "ms",
                     step == Step::by_field ? 4.0 : 2.0,
                     "the local family in 16 MiB of scratch, against itself with the upper bound",
                     Needs::gpu, [=] { return measure_tiled(step); }});
  }
  cases.push_back({"partition.gpu.small", "ms", 2.0,
                   "by-field, image and subtract of 1e5 points in 16 pieces, with one wait at the "
                   "end, against one CUB radix sort of 1e5 64-bit keys",
                   Needs::gpu, measure_small});
  cases.push_back(growth("time", "ns", &Cost::nanoseconds));
  cases.push_back(growth("memory", "bytes", &Cost::bytes));
  return cases;
}

const Registration registration(gpu_cases());

}  // namespace
}  // namespace bench
