// The shortest task that keeps half the machine's rate on a one-dimensional stencil of tasks.
#include <omp.h>
#include <oneapi/tbb/flow_graph.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <deque>
#include <runnel/queue.hpp>

#include "host/quiet.hpp"

namespace bench {
namespace {

namespace rn = runnel;
namespace flow = tbb::flow;

constexpr int steps = 500;

/// A column for each core. Each task reads three cells of the step before, and then computes.
class Grid {
 public:
  struct alignas(64) Cell {
    std::uint64_t value = 1;
  };

  Grid(int columns, int iterations)
      : width(columns), iterations_(iterations), cells_(std::size_t{steps + 1} * columns) {}

  [[nodiscard]] int index(int step, int column) const {
    return step * width + std::clamp(column, 0, width - 1);
  }
  Cell& cell(int step, int column) { return cells_[index(step, column)]; }

  [[gnu::noinline]] void compute(int step, int column) {
    std::uint64_t value = column;
    for (int near = -1; near <= 1; ++near) value += cell(step - 1, column + near).value;
    for (int i = 0; i < iterations_; ++i) value = (value ^ value >> 29) * 0xBF58476D1CE4E5B9;
    cell(step, column).value = value;
  }

  template <class Visit>
  void for_each_task(Visit visit) const {
    for (int step = 1; step <= steps; ++step) {
      for (int column = 0; column < width; ++column) visit(step, column);
    }
  }

  const int width;

 private:
  int iterations_;
  std::vector<Cell> cells_;
};

double run_serially(Grid& grid) {
  return seconds(
      [&] { grid.for_each_task([&](int step, int column) { grid.compute(step, column); }); });
}

double run_on_runnel(Grid& grid) {
  static const rn::Queue queue(rn::Device{}, {.order = rn::Order::dataflow});
  std::vector<rn::Event> events(std::size_t{steps + 1} * grid.width);
  return seconds([&] {
    grid.for_each_task([&](int step, int column) {
      const auto before = [&](int near) { return events[grid.index(step - 1, column + near)]; };
      events[grid.index(step, column)] =
          queue.host_task([&grid, step, column] { grid.compute(step, column); },
                          {.after = {before(0), before(-1), before(1)}});
    });
    queue.wait();
  });
}

double run_on_tbb(Grid& grid) {
  flow::graph graph;
  std::deque<flow::continue_node<flow::continue_msg>> nodes;
  return seconds([&] {
    grid.for_each_task([&](int step, int column) {
      nodes.emplace_back(graph,
                         [&grid, step, column](flow::continue_msg) { grid.compute(step, column); });
      for (int near = std::max(column - 1, 0); step > 1 && near < std::min(column + 2, grid.width);
           ++near) {
        flow::make_edge(nodes[grid.index(step - 2, near)], nodes.back());
      }
    });
    for (int column = 0; column < grid.width; ++column) nodes[column].try_put({});
    graph.wait_for_all();
  });
}

double run_on_openmp(Grid& grid) {
  return seconds([&] {
#pragma omp parallel
#pragma omp single
    grid.for_each_task([target = &grid](int step, int column) {
      Grid* own = target;
      // clang-format off
#pragma omp task firstprivate(own, step, column) depend(out : own->cell(step, column)) depend(in : own->cell(step - 1, column - 1), own->cell(step - 1, column), own->cell(step - 1, column + 1))
      // clang-format on
      own->compute(step, column);
    });
  });
}

/// Halves the work in a task until the efficiency falls below a half, and interpolates the time
/// that a task then has on its core, overhead included.
double shortest_task(double (*run)(Grid&)) {
  const int width = omp_get_max_threads();
  double last_time = 0;
  double last_efficiency = 0;
  for (int iterations = 1 << 14; iterations > 0; iterations /= 2) {
    Grid expected(width, iterations);
    const double ideal = run_serially(expected) / width;
    std::vector<double> times;
    for (int round = 0; round < 3; ++round) {
      Grid grid(width, iterations);
      times.push_back(run(grid));
      require(grid.cell(steps, 0).value == expected.cell(steps, 0).value, "the stencil is right");
    }
    const double efficiency = ideal / median(times);
    const double time = 1e6 * median(times) / steps;
    if (efficiency < 0.5) {
      if (last_time == 0) return time;
      return std::lerp(time, last_time, (0.5 - efficiency) / (last_efficiency - efficiency));
    }
    last_time = time;
    last_efficiency = efficiency;
  }
  return last_time;
}

Measurement stencil() {
  const auto measure = [](double (*run)(Grid&)) {
    return after_quiet([=] { return shortest_task(run); })();
  };
  const double ours = measure(run_on_runnel);
  const double tbb = measure(run_on_tbb);
  const double openmp = measure(run_on_openmp);
  return {ours,
          std::min(tbb, openmp),
          {},
          tbb < openmp ? "oneTBB is the better" : "OpenMP is the better"};
}

const Registration cases({
    {"host.stencil", "us", 1.0,
     "the shortest task with 50% efficiency on a stencil as wide as the cores, making the tasks "
     "included, against the better of a oneTBB flow graph and OpenMP tasks",
     Needs::host, stencil},
});

}  // namespace
}  // namespace bench
