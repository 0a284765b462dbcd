#include "halo/grid_check.hpp"
#include "halo/model.hpp"
#include "support/expect_error.hpp"

namespace runnel::halo_test {
namespace {

TEST(Grid, OfOneBlockWrapsOntoItself) {
  const Queue queue;
  for (unsigned seed = 0; seed < 20; ++seed) {
    SCOPED_TRACE(seed);
    const GridCase<2> drawn(seed);
    drawn.check(make_grid(queue, drawn.points, drawn.options), seed % 2 == 0);
  }
}

TEST(Grid, UpdatesEachComponent) {
  const Grid<1> grid = make_grid(Queue(), Box<>(0, 2), {.periodic = {true}});
  const Array<int, 2> pairs = grid.make_array<int>(2);
  Queue().copy(pairs.slice(0, 2).flat(), Array<int>(std::vector{1, 2, 3, 4}));
  grid.update(pairs);
  EXPECT_EQ(to_vector(pairs.flat()), (std::vector{3, 4, 1, 2, 3, 4, 1, 2}));
}

TEST(Grid, KeepsItsInteriorAwayFromItsFaces) {
  const Grid<2> grid = make_grid(Queue(), Box<2>({0, 0}, {9, 5}), {.ghosts = {2, 1}});
  EXPECT_EQ(grid.interior(), Box<2>({2, 1}, {7, 4}));
  EXPECT_EQ(grid.bounds(), Box<2>({-2, -1}, {11, 6}));
}

TEST(Grid, RefusesWhatMakesNoSense) {
  const Queue queue;
  const Box<2> box({0, 0}, {4, 4});
  const auto refused = [](const char* words, const auto& call) {
    return throws_error(ErrorCode::invalid_argument, words, call);
  };
  EXPECT_TRUE(refused("axis 1 is [0, 0)", [&] { make_grid(queue, Box<2>({0, 0}, {4, 0})); }));
  EXPECT_TRUE(refused("-1 ghosts", [&] { make_grid(queue, box, {.ghosts = {1, -1}}); }));
  EXPECT_TRUE(refused("(2, 0) cannot", [&] { make_grid(queue, box, {.blocks = {2, 0}}); }));
  EXPECT_TRUE(refused("(-1, -1) to (5, 5)", [&] {
    make_grid(queue, box).update(Array<int, 2>({6, 6}));
  }));
  EXPECT_TRUE(refused("make_array", [&] { make_grid(queue, box).update(Array<int>(36)); }));
}

}  // namespace
}  // namespace runnel::halo_test
