#include "runnel/coloring.hpp"

#include <algorithm>
#include <array>

#include "input/mesh.hpp"
#include "partition/mesh.hpp"
#include "partition/radix_sort.hpp"

namespace bench {
namespace {

namespace rn = runnel;

constexpr Index color_count = 64;

RUNNEL_FN double fraction(Index number, std::uint64_t series) {
  return static_cast<double>(noise(number, series) >> 11) * 0x1p-53;
}

/// A cube of small cubes, each of six tetrahedra. Its nodes are shaken, so that no plane runs
/// between the cells.
rn::command::Mesh shaken_cube(int side) {
  rn::command::Mesh mesh{.dimensions = 3};
  const std::array strides = {1, side + 1, (side + 1) * (side + 1)};
  for (int node = 0; node < strides[2] * (side + 1); ++node) {
    auto& place = mesh.nodes.emplace_back();
    bool starts_cube = true;
    for (int axis = 0; axis < 3; ++axis) {
      const int along = node / strides[axis] % (side + 1);
      place[axis] = along + 0.4 * fraction(node, axis);
      starts_cube &= along < side;
    }
    if (!starts_cube) continue;
    std::array steps = strides;
    do {
      mesh.corners.insert(mesh.corners.end(), {node, node + steps[0], node + steps[0] + steps[1],
                                               node + steps[0] + steps[1] + steps[2]});
      mesh.shapes.push_back(rn::command::Shape::tetrahedron);
      mesh.offsets.push_back(static_cast<Index>(mesh.corners.size()));
    } while (std::next_permutation(steps.begin(), steps.end()));
  }
  return mesh;
}

Measurement measure_cut() {
  const rn::command::Mesh mesh = shaken_cube(45);
  const rn::command::SparseMatrix cells = cell_graph(mesh, {}, "cube");
  const rn::Relation<> graph = csr(rn::Array<Index>(cells.offsets), rn::Array<int>(cells.columns));
  const rn::Array<double, 2> centers({mesh.cells(), 3});
  {
    const auto center = centers.host_write();
    for (Index cell = 0; cell < mesh.cells(); ++cell) {
      std::copy_n(center_of(mesh, cell).begin(), 3, &center(cell, 0));
    }
  }
  const auto cut_of = [&](const rn::Array<int>& colors, double imbalance) {
    const rn::PartitionMeasures measures = measure_partition(graph, colors, color_count);
    require(measures.imbalance <= imbalance, "the pieces are balanced");
    return measures.edge_cut;
  };
  return {cut_of(color_by_coordinates(centers, color_count), 1.01),
          cut_of(color_by_graph(graph, color_count), 1.04)};
}

#ifndef RUNNEL_BENCH_WITHOUT_CUDA
struct DrawPoint {
  RUNNEL_FN void operator()(Index i) const {
    for (int axis = 0; axis < 3; ++axis) places(i, axis) = fraction(i, axis);
    weights[i] = 1 + 4 * places(i, 0) * fraction(i, 3);
  }

  rn::View<double, 2> places;
  rn::View<double> weights;
};

Measurement measure_bisection() {
  constexpr Index count = 100'000'000;
  const rn::Queue queue(gpu());
  const rn::Array<double, 2> places({count, 3});
  const rn::Array<double> weights(count);
  queue.parallel_for(count, DrawPoint{places.overwrite(), weights.overwrite()}).wait();
  const auto color = [&] {
    return color_by_coordinates(places, color_count, {.weights = weights});
  };
  {
    const auto colors = color().host_read();
    const auto weight = weights.host_read();
    std::array<double, color_count> loads = {};
    for (Index i = 0; i < count; ++i) loads.at(colors[i]) += weight[i];
    const auto [least, most] = std::minmax_element(loads.begin(), loads.end());
    require(*most <= 1.02 * *least, "the pieces are balanced");
  }
  return alternate(
      7, [&] { return 1e3 * seconds(color); }, radix_sort_baseline());
}

const Registration on_gpu({{"color.coordinates", "ms", 3.0,
                            "1e8 weighted points in three dimensions into 64 pieces, against one "
                            "CUB radix sort of 1e8 64-bit keys",
                            Needs::gpu, measure_bisection}});
#endif

std::vector<Case> cut_cases() {
  if (!rn::can_color_by_graph()) return {};
  return {{"color.cut", "edges", 1.2,
           "the edge cut of color_by_coordinates on 546,750 tetrahedra in 64 pieces, against that "
           "of METIS",
           Needs::host, measure_cut}};
}

const Registration on_host(cut_cases());

}  // namespace
}  // namespace bench
