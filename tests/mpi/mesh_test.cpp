// Ownership, layers and grids across ranks, against one process.
#include "halo/grid_check.hpp"
#include "mpi/fixture.hpp"
#include "support/expect_error.hpp"

namespace runnel::halo_test {
namespace {

using Meshes = Ranks;

/// Where a rank's pieces begin. The first rank has none for every third seed.
Index first_piece(const Model& model, unsigned seed, int rank, int ranks) {
  const int idle = seed % 3 == 0 ? 1 : 0;
  return model.pieces() * std::max(rank - idle, 0) / (ranks - idle);
}

template <class Pieces>
auto own_part(const Pieces& all, const Model& model, unsigned seed,
              const mpi::Communicator& ranks) {
  return std::vector(all.begin() + first_piece(model, seed, ranks.rank(), ranks.size()),
                     all.begin() + first_piece(model, seed, ranks.rank() + 1, ranks.size()));
}

TEST_F(Meshes, OwnershipEqualsThatOfOneProcess) {
  for (unsigned seed = 1; seed < 12; seed += 2) {
    const Model model(seed);
    const Partition<> own = partition_of(own_part(model.sources, model, seed, ranks));
    const Partition<> all = partition_of(model.sources), disjoint = make_disjoint(all);
    const Partition<> found = mpi::make_disjoint(ranks, own);
    const Index first = first_piece(model, seed, ranks.rank(), ranks.size());
    EXPECT_EQ(found.size(), own.size());
    for (Index k = 0; k < found.size(); ++k) EXPECT_TRUE(found[k] == disjoint[first + k]) << seed;
    EXPECT_TRUE(mpi::union_of(ranks, own) == union_of(all)) << seed;
  }
}

TEST_F(Meshes, GlobalNumbersArePlacesAmongAllOwnedPoints) {
  for (unsigned seed = 1; seed < 7; ++seed) {
    const Model model(seed);
    const Partition<> all = partition_of(model.owned);
    const Points order = to_vector(all.points());
    const mpi::GlobalNumbering numbering(ranks, queue,
                                         partition_of(own_part(model.owned, model, seed, ranks)));
    EXPECT_EQ(numbering.total(), std::ssize(order));
    const Index first = all.offsets()[first_piece(model, seed, ranks.rank(), ranks.size())];
    EXPECT_EQ(numbering.owned().begin, first);
    EXPECT_TRUE(union_of(numbering.pieces()) == IndexSpace<>(numbering.owned()));

    Points points, expected;
    for (std::size_t row = ranks.rank(); row < model.rows.size() && !is_last(); row += 3) {
      for (const Index point : model.rows[row]) {
        points.push_back(point);
        expected.push_back(
            model.owner.contains(point) ? std::ranges::find(order, point) - order.begin() : -1);
      }
    }
    EXPECT_EQ(to_vector(numbering(Array<Index>(points))), expected) << seed;
  }
}

TEST_F(Meshes, LayersEqualThoseOfOneProcess) {
  for (unsigned seed = 2; seed < 10; seed += 2) {
    const Model model(seed);
    const std::vector<Points> own = own_part(model.owned, model, seed, ranks);
    Points offsets = {0}, indices;  // A rank has only its own rows.
    for (Index row = 0; row < std::ssize(model.rows); ++row) {
      if (std::ranges::any_of(
              own, [&](const Points& piece) { return std::ranges::binary_search(piece, row); })) {
        indices.insert(indices.end(), model.rows[row].begin(), model.rows[row].end());
      }
      offsets.push_back(std::ssize(indices));
    }
    const HaloPlan whole = model.plan({.layers = 3});
    const HaloPlan plan = mpi::make_halo_plan(
        ranks, partition_of(own), csr(Array<Index>(offsets), Array<Index>(indices)), {.layers = 3});
    const auto values = fill<Index>(plan, [&](Index piece, Index point) {
      return model.owner.at(point) == piece ? point : -1;
    });
    plan.update(values);
    for (std::size_t k = 0; k < own.size(); ++k) {
      EXPECT_EQ(to_vector(values[k]), to_vector(whole.pieces()[plan.pieces()[k].id].points))
          << seed;
    }
  }
  EXPECT_TRUE(throws_error(ErrorCode::invalid_argument, "2 layers",
                           [&] { chain(ranks, 3, {.layers = is_last() ? 2 : 1}); }));
}

TEST_F(Meshes, AccumulateTakesOneOperationOnAllRanks) {
  if (queue.device().is_gpu()) GTEST_SKIP() << "nvcc does not compile this file";
  const HaloPlan plan = chain(ranks, 2, {.queues = {queue}});
  const auto values = fill<short>(
      plan, [](Index piece, Index point) { return short(point % 2 == 0 ? piece : -piece); });
  plan.accumulate(values, Min{});
  EXPECT_EQ(values[0].host_read()[0], std::max(ranks.rank() - 1, 0));
  EXPECT_EQ(values[0].host_read()[1], -ranks.rank());
  MPI_Barrier(MPI_COMM_WORLD);  // The mismatch would fail a slower rank's first exchange too.
  EXPECT_TRUE(throws_error(ErrorCode::invalid_argument, "accumulate with Max", [&] {
    is_last() ? plan.accumulate(values, Max{}) : plan.accumulate(values, Min{});
    mpi::all_reduce(ranks, queue, Array<int>(1), Sum{});
    queue.wait();
  }));
}

template <int N>
void check_grids(const mpi::Communicator& ranks, const Queue& queue) {
  for (unsigned seed = 0; seed < 6; ++seed) {
    SCOPED_TRACE(10 * N + seed);
    const GridCase<N> drawn(10 * N + seed);
    const Grid<N> grid = mpi::make_grid(ranks, queue, drawn.points, drawn.options);
    drawn.check(grid, seed % 2 == 0);
    Index owned = grid.owned().volume();
    MPI_Allreduce(MPI_IN_PLACE, &owned, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
    EXPECT_EQ(owned, drawn.points.volume());
  }
}

TEST_F(Meshes, GridsFillEachGhostFromItsOwner) {
  check_grids<1>(ranks, queue);
  check_grids<2>(ranks, queue);
  check_grids<3>(ranks, queue);
  check_grids<4>(ranks, queue);
}

TEST_F(Meshes, GridsAreCutAcrossTheirLongAxisUnlessToldOtherwise) {
  const Index n = ranks.size(), me = ranks.rank();
  const Box<2> box({0, 0}, {n, 100 * n});
  EXPECT_EQ(mpi::make_grid(ranks, queue, box).owned(), Box<2>({0, 100 * me}, {n, 100 * me + 100}));
  EXPECT_EQ(mpi::make_grid(ranks, queue, box, {.blocks = {0, 1}}).owned(),
            Box<2>({me, 0}, {me + 1, 100 * n}));
  EXPECT_TRUE(throws_error(ErrorCode::invalid_argument, "ghosts (1, 2)", [&] {
    mpi::make_grid(ranks, queue, box, {.ghosts = {1, is_last() ? 2 : 1}});
  }));
}

TEST_F(Meshes, WorkThatOverlapsAnUpdateSeesTheOldGhostsAndMayThrow) {
  const Grid<1> grid = mpi::make_grid(ranks, queue, Box<>(0, ranks.size()), {.periodic = {true}});
  const auto values = grid.make_array<int>();
  values.host_write()[ranks.rank()] = 5;
  const auto meanwhile = [&] {
    EXPECT_EQ(to_vector(values), (std::vector{0, 5, 0}));
    throw std::range_error("the caller's own");
  };
  EXPECT_THROW(grid.update_while(values, meanwhile), std::range_error);
  EXPECT_EQ(to_vector(values), (std::vector{5, 5, 5}));
}

}  // namespace
}  // namespace runnel::halo_test
