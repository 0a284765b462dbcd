#include <cstdlib>

#include "color/model.hpp"

namespace runnel::color_test {
namespace {

Relation<> graph_of(const std::vector<int>& neighbors) { return table(rows_of(neighbors, 4)); }

TEST(Measures, AreThoseOfPlainLoops) {
  const std::vector<int> neighbors = lattice(70, 90);
  for (const int pieces : {1, 5, 200}) {
    const std::vector<int> colors = random_colors(6300, pieces);
    expect_same(measure_partition(graph_of(neighbors), Array<int>(colors), pieces),
                measured(neighbors, colors, pieces));
  }
}

TEST(Measures, TakeWeightsAndIgnoreWhatIsInNoPiece) {
  // A path of four, with a loop at its first point.
  const Relation<> path = csr(Array<Index>(std::vector<Index>{0, 2, 4, 6, 7}),
                              Array<unsigned>(std::vector<unsigned>{0, 1, 0, 2, 1, 3, 2}));
  const ColoringOptions options{
      .weights = Array<int>(std::vector{1, 2, 1, 50}),
      .edge_weights = Array<float>(std::vector<float>{9, 0.25, 0.25, 2, 2, 7, 7})};
  expect_same(measure_partition(path, Array<int>(std::vector{0, 1, 0, -1}), 3, options),
              {2.25, 1.5, {1, 2, 0}, {1, 1, 0}});
}

TEST(Measures, RefuseWhatIsNoGraph) {
  const Array<int> two(2), indices(3);
  const auto measure = [&](const Relation<>& graph, const ColoringOptions& options = {}) {
    return [=] { measure_partition(graph, two, 2, options); };
  };
  EXPECT_TRUE(
      refuses("row 1 has offsets", measure(csr(Array<int>(std::vector{0, 1, 4}), indices))));
  EXPECT_TRUE(refuses("2 colours for 3 points", measure(table(indices, 1))));
  EXPECT_TRUE(refuses("a csr() or a table()", measure(affine<1, 1>({1}, 1))));
  EXPECT_TRUE(refuses("a csr() or a table()", measure({})));
  EXPECT_TRUE(refuses("3 edge weights for 2", measure(table(two, 1), {.edge_weights = indices})));
}

TEST(ColorByGraph, NamesTheMissingLibrary) {
  if (can_color_by_graph()) GTEST_SKIP() << "built with METIS";
  EXPECT_TRUE(throws_error(ErrorCode::unsupported, "without METIS",
                           [] { color_by_graph(graph_of(lattice(2, 2)), 2); }));
}

class Metis : public testing::Test {
  void SetUp() override {
    if (!can_color_by_graph()) GTEST_SKIP() << "built without METIS";
  }
};

TEST_F(Metis, CutsAStripAcrossWhicheverEndsListTheEdges) {
  const std::vector<int> neighbors = lattice(4, 200);
  std::vector<int> one_sided = neighbors;
  for (int i = 0; i < 800; ++i) {
    one_sided[4 * i] = i;
    one_sided[4 * i + 1] = 800;
  }
  const std::vector<int> colors = listed(color_by_graph(graph_of(neighbors), 4));
  const PartitionMeasures found = measured(neighbors, colors, 4);
  EXPECT_LE(found.edge_cut, 20);
  EXPECT_LE(found.imbalance, 1.04);
  EXPECT_TRUE(listed(color_by_graph(graph_of(one_sided), 4)) == colors);
}

TEST_F(Metis, FollowsSmallWeights) {
  const std::vector<int> neighbors = lattice(20, 40);
  std::vector<double> weights(800, 1e-9), edge_weights(3200, 1e-9);
  std::fill_n(weights.begin(), 200, 3e-9);
  // The edges between rows are cheap, so the longer cut is the better.
  for (int i = 0; i < 800; ++i) edge_weights[4 * i + 3] = edge_weights[4 * i] = 1e-12;
  const ColoringOptions options{.weights = Array<double>(weights),
                                .edge_weights = Array<double>(edge_weights)};
  const Relation<> graph = graph_of(neighbors);
  const PartitionMeasures found =
      measure_partition(graph, color_by_graph(graph, 2, options), 2, options);
  EXPECT_LT(found.edge_cut, 5e-9);  // The shorter cut weighs 20e-9.
  EXPECT_LE(found.imbalance, 1.04);
}

TEST_F(Metis, BalancesSeveralWeights) {
  std::vector<int> weights;
  for (int i = 0; i < 1600; ++i) weights.insert(weights.end(), {1, i < 400 ? 1 : 0});
  const std::vector<int> colors =
      listed(color_by_graph(graph_of(lattice(200, 8)), 2, {.weights = rows_of(weights, 2)}));
  EXPECT_LE(std::ranges::max(loads(colors, 2)), 840);
  EXPECT_LE(std::ranges::max(loads(part_of(colors, 0, 400), 2)), 210);
}

TEST_F(Metis, NeedsNoEdgesAndNoMorePointsThanPieces) {
  EXPECT_EQ(listed(color_by_graph(graph_of(lattice(1, 3)), 5)), (std::vector{0, 1, 2}));
  EXPECT_EQ(listed(color_by_graph(graph_of(lattice(1, 3)), 1)), (std::vector{0, 0, 0}));
  EXPECT_EQ(color_by_graph(graph_of({}), 3).size(), 0);
  const std::vector<int> colors = listed(color_by_graph(csr(Array<int>(101), Array<int>()), 2));
  EXPECT_LE(std::ranges::max(loads(colors, 2)), 52);
}

TEST_F(Metis, KeepsPreviousColoursAndTheProgramsRandomNumbers) {
  const Relation<> graph = graph_of(lattice(30, 30));
  std::vector<int> previous = listed(color_by_graph(graph, 5));
  for (int& color : previous) color = 4 - color;
  std::srand(5);
  const int expected = std::rand();
  std::srand(5);
  EXPECT_TRUE(listed(color_by_graph(graph, 5, {.previous = Array<int>(previous)})) == previous);
  EXPECT_EQ(std::rand(), expected);
}

TEST_F(Metis, RefusesBadOffsetsAndWeights) {
  const Array<int> indices(std::vector{1, 0});
  EXPECT_TRUE(refuses("row 0 has offsets", [&] {
    color_by_graph(csr(Array<int>(std::vector{1, 0, 2}), indices), 2);
  }));
  EXPECT_TRUE(refuses("edge weight 1 is negative", [&] {
    color_by_graph(table(indices, 1), 2, {.edge_weights = Array<int>(std::vector{1, -1})});
  }));
}

}  // namespace
}  // namespace runnel::color_test
