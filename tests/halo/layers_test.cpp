// Several layers of ghosts, and ways to accumulate other than the sum.
#include <gtest/gtest.h>

#include "halo/model.hpp"
#include "loops/affine.hpp"

namespace runnel::halo_test {
namespace {

TEST(Layers, HoldWhatSoManyStepsReach) {
  for (unsigned seed = 2; seed < 16; seed += 2) {
    const Model model(seed);
    const int layers = 2 + static_cast<int>(seed % 3);
    const HaloPlan plan = model.plan({.layers = layers});
    std::vector<Array<Index>> values;
    for (const HaloPiece& piece : plan.pieces()) {
      std::set<Index> reached(model.owned[piece.id].begin(), model.owned[piece.id].end());
      for (int layer = 0; layer < layers; ++layer) {
        for (const Index row : std::set(reached)) {
          std::ranges::copy_if(model.rows[row], std::inserter(reached, reached.end()),
                               [&](Index point) { return model.owner.contains(point); });
        }
      }
      const Points points = to_vector(piece.points);
      EXPECT_EQ(std::multiset(points.begin(), points.end()),
                std::multiset(reached.begin(), reached.end()))
          << seed;
      piece.queue.fill(values.emplace_back(points).slice(piece.owned_count, piece.local_count), -1);
    }
    plan.update(values);
    for (const HaloPiece& piece : plan.pieces()) {
      EXPECT_EQ(to_vector(values[piece.id]), to_vector(piece.points));
    }
  }
}

TEST(Layers, AreRefusedWhereThereIsNoNextStep) {
  EXPECT_NE(refusal([] { (void)Model(1).plan({.layers = 2}); }).find("one step"),
            std::string::npos);
  EXPECT_NE(refusal([] { (void)Model(2).plan({.layers = 0}); }).find("from 1"), std::string::npos);
}

TEST(Accumulate, FoldsWithTheUsersOperationByAscendingPiece) {
  if (default_device().is_gpu()) GTEST_SKIP() << "nvcc does not compile this file";
  const auto value = [](Index piece, Index point) { return AffineAt{}(piece + 11 * (point % 97)); };
  for (unsigned seed = 1; seed < 9; ++seed) {
    const Model model(seed);
    const HaloPlan plan = model.plan({.queues = queues_for(model.pieces(), seed % 4 < 2)});
    std::vector<std::vector<Affine>> before(model.pieces());
    for (Index k = 0; k < model.pieces(); ++k) {
      for (const Index point : model.local_points(k)) before[k].push_back(value(k, point));
    }
    std::vector<std::vector<Affine>> after = before;
    for (Index k = 0; k < model.pieces(); ++k) {
      for (const Index point : model.ghosts(k)) {
        const Points& owned = model.owned[model.owner.at(point)];
        Affine& total =
            after[model.owner.at(point)][std::ranges::lower_bound(owned, point) - owned.begin()];
        total = Compose{}(total, value(k, point));
      }
    }
    std::vector<Array<Affine>> by_piece(before.begin(), before.end()), by_group;
    for (const HaloGroup& group : plan.groups())
      by_group.emplace_back(in_group(plan, group, before));
    plan.accumulate(by_piece, Compose{});
    plan.accumulate(by_group, Compose{});
    for (Index k = 0; k < model.pieces(); ++k)
      EXPECT_TRUE(to_vector(by_piece[k]) == after[k]) << seed;
    for (std::size_t g = 0; g < by_group.size(); ++g) {
      EXPECT_TRUE(to_vector(by_group[g]) == in_group(plan, plan.groups()[g], after)) << seed;
    }
  }
}

}  // namespace
}  // namespace runnel::halo_test
