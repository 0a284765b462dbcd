#include "color/model.hpp"
#include "runnel/mpi.hpp"

namespace runnel::color_test {
namespace {

class ColoringRanks : public testing::Test {
 protected:
  /// Shares of unequal size. Of more than two ranks, the first has none.
  [[nodiscard]] Index first_of(int rank, Index count) const {
    const int skipped = ranks.size() > 2 ? 1 : 0;
    const Index before = std::max(rank - skipped, 0), all = ranks.size() - skipped;
    return count * before * before / (all * all);
  }
  template <class T>
  [[nodiscard]] std::vector<T> own(const std::vector<T>& all, Index columns = 1) const {
    const Index count = std::ssize(all) / columns;
    return part_of(all, first_of(ranks.rank(), count) * columns,
                   first_of(ranks.rank() + 1, count) * columns);
  }
  [[nodiscard]] std::vector<int> everyones(const Array<int>& colors, Index count) const {
    std::vector<int> all(count);
    std::ranges::copy(listed(colors), all.begin() + first_of(ranks.rank(), count));
    MPI_Allreduce(MPI_IN_PLACE, all.data(), static_cast<int>(count), MPI_INT, MPI_SUM,
                  MPI_COMM_WORLD);
    return all;
  }
  [[nodiscard]] Relation<> own_rows(const std::vector<int>& neighbors) const {
    return table(rows_of(own(neighbors, 4), 4));
  }
  [[nodiscard]] bool is_last() const { return ranks.rank() == ranks.size() - 1; }

  mpi::Communicator ranks{MPI_COMM_WORLD};
};

TEST_F(ColoringRanks, PointsGetTheColoursOfOneProcess) {
  std::vector<double> places = uniform(3 * 4000, 1, -1);
  for (std::size_t i = 0; i < places.size() / 2; ++i) places[i] = std::floor(2 * places[i]);
  const std::vector<double> weights = uniform(4000, 2);
  const std::vector<int> previous = random_colors(4000, 6);
  const Array<int> alone = color_by_coordinates(
      rows_of(places, 3), 6, {.weights = Array<double>(weights), .previous = Array<int>(previous)});
  const Array<int> together = mpi::color_by_coordinates(
      ranks, rows_of(own(places, 3), 3), 6,
      {.weights = Array<double>(own(weights)), .previous = Array<int>(own(previous))});
  EXPECT_TRUE(listed(together) == own(listed(alone)));
}

TEST_F(ColoringRanks, ARankWithoutPointsMayPassEmptyArraysOfAnyShape) {
  const Array<int> colors =
      is_last() ? mpi::color_by_coordinates(ranks, rows_of<int>({2, 0, 1, 0}, 2), 2,
                                            {.weights = Array<int>(std::vector{1, 1}),
                                             .previous = Array<int>(std::vector{0, 1})})
                : mpi::color_by_coordinates(ranks, Array<double, 2>(), 2);
  EXPECT_EQ(listed(colors), (is_last() ? std::vector{0, 1} : std::vector<int>()));
}

TEST_F(ColoringRanks, PointsStayOnTheirRanks) {
  const auto places = rows_of(uniform(2 * 100'000, ranks.rank()), 2);
  const std::uint64_t before = ranks.bytes_sent();
  mpi::color_by_coordinates(ranks, places, 4);
  EXPECT_LT(ranks.bytes_sent() - before, 200'000U);
}

TEST_F(ColoringRanks, OneRanksFaultIsEveryRanksError) {
  const Array<double> place(std::vector{is_last() ? HUGE_VAL : 0}), zero(1);
  EXPECT_TRUE(refuses("point 0 of rank " + std::to_string(ranks.size() - 1),
                      [&] { mpi::color_by_coordinates(ranks, place, 2); }));
  EXPECT_TRUE(refuses("differ in the number of pieces",
                      [&] { mpi::color_by_coordinates(ranks, zero, is_last() ? 2 : 3); }));
  EXPECT_TRUE(refuses("differ in the number of weights", [&] {
    mpi::color_by_coordinates(ranks, zero, 2, {.weights = is_last() ? zero : WeightArray()});
  }));
  EXPECT_EQ(listed(mpi::color_by_coordinates(ranks, zero, ranks.size()))[0], ranks.rank());
}

TEST_F(ColoringRanks, MeasuresAreThoseOfTheWholeGraph) {
  const std::vector<int> neighbors = lattice(30, 40), colors = random_colors(1200, 9);
  const Relation<> rows = own_rows(neighbors);
  for (const Relation<>& graph : {rows, mpi::rows_from(first_of(ranks.rank(), 1200), rows)}) {
    expect_same(mpi::measure_partition(ranks, graph, Array<int>(own(colors)), 9),
                measured(neighbors, colors, 9));
  }
}

TEST_F(ColoringRanks, AGraphIsCutWellOrTheMissingLibraryIsNamed) {
  const std::vector<int> neighbors = lattice(8, 200);
  std::vector<int> one_sided = neighbors;
  for (int i = 0; i < 1600; ++i) one_sided[4 * i] = -1;
  std::vector<double> weights(1600, 0.01);
  for (int i = 0; i < 1600; ++i) weights[i] *= i % 200 < 50 ? 4 : 1;
  const auto cut = [&](const std::vector<int>& rows) {
    return mpi::color_by_graph(ranks, own_rows(rows), 3, {.weights = Array<double>(own(weights))});
  };
  if (!mpi::can_color_by_graph(ranks)) {
    EXPECT_TRUE(throws_error(ErrorCode::unsupported, "without PT-Scotch", [&] { cut(neighbors); }));
    return;
  }
  const std::vector<int> colors = everyones(cut(one_sided), 1600);
  EXPECT_LE(measured(neighbors, colors, 3).edge_cut, 30);
  EXPECT_LE(std::ranges::max(loads(colors, 3, weights)), 1.05 * 28 / 3);
  EXPECT_TRUE(everyones(cut(neighbors), 1600) == colors);

  const Array<double> heavy(own(std::vector<double>(12, 1e300), 4));
  const std::vector<int> few =
      everyones(mpi::color_by_graph(ranks, own_rows(lattice(1, 3)), 2, {.edge_weights = heavy}), 3);
  EXPECT_EQ(std::ranges::max(loads(few, 2)), 2);
}

TEST_F(ColoringRanks, ImagesTakeOneSet) {
  const IndexSpace<> all = Box<>(0, ranks.size()), mine = Box<>(ranks.rank(), ranks.rank() + 1);
  const int next = (ranks.rank() + 1) % ranks.size();
  const Relation<> ring = mpi::rows_from(ranks.rank(), table(Array<int>(std::vector{next}), 1));
  const IndexSpace<> reached = mpi::image(ranks, ring, mine, all);
  EXPECT_EQ(listed(reached.points()), std::vector<Index>{next});
  EXPECT_TRUE(mpi::preimage(ranks, ring, reached, all) == mine);
}

}  // namespace
}  // namespace runnel::color_test
