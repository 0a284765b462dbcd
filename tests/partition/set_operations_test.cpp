#include <algorithm>
#include <numeric>

#include "partition/setting.hpp"

namespace runnel::test {
namespace {

/// Two partitions and a space in one world.
template <int N>
struct Operands {
  explicit Operands(Dice& dice) {
    const Index sizes[] = {40, 5000, 400'000, 400'000, Index{1} << 60};
    const Block world = dice.world(N, sizes[dice.below(5)]);
    const Index counts[] = {1, 2, 3, 7, 70};
    const Index pieces = counts[dice.below(5)];
    const Index points = dice.one_in(3) ? 250'000 : 20'000;
    const auto draw = [&](Models& models) {
      const std::vector<Sketch> sketches = dice.sketches(world, pieces, points);
      models = models_of(sketches);
      const Partition<N> given = partition_of<N>(sketches);
      return dice.one_in(3) ? given : resident(given);
    };
    left = draw(left_models);
    right = draw(right_models);
    const Sketch sketch = dice.sketch(world, points / pieces);
    space_model = sketch.model();
    space = dice.one_in(2) ? space_of<N>(sketch) : resident(space_of<N>(sketch));
  }

  Models left_models, right_models;
  Model space_model;
  Partition<N> left, right;
  IndexSpace<N> space;
};

using Rule = Model (*)(const Model&, const Model&);

/// A list of one set is paired with every set of the other.
Models paired(Rule rule, const Models& a, const Models& b) {
  Models result;
  for (std::size_t k = 0; k < std::max(a.size(), b.size()); ++k) {
    result.push_back(rule(a[k % a.size()], b[k % b.size()]));
  }
  return result;
}

template <int N>
void check_pairs(Dice& dice) {
  const Operands<N> in(dice);
  const Setting setting(dice);
  const auto check = [&](Rule rule, const auto& operation) {
    const Models space = {in.space_model};
    EXPECT_TRUE(same(operation(in.left, in.right), paired(rule, in.left_models, in.right_models)));
    EXPECT_TRUE(same(operation(in.left, in.space), paired(rule, in.left_models, space)));
    EXPECT_TRUE(same(operation(in.space, in.right), paired(rule, space, in.right_models)));
    const Index last = in.right.size() - 1;
    EXPECT_TRUE(same(operation(in.left[last / 2], in.right[last]),
                     rule(in.left_models[last / 2], in.right_models[last])));
  };
  check(either, [&](const auto& a, const auto& b) { return unite(a, b, setting); });
  check(both, [&](const auto& a, const auto& b) { return intersect(a, b, setting); });
  check(without, [&](const auto& a, const auto& b) { return subtract(a, b, setting); });
}

template <int N>
void check_folds(Dice& dice) {
  const Operands<N> in(dice);
  const Setting setting(dice);
  Model any;
  Models firsts;
  for (const Model& piece : in.left_models) {
    firsts.push_back(without(piece, any));
    any = either(any, piece);
  }
  EXPECT_TRUE(same(union_of(in.left, setting), any));
  EXPECT_TRUE(same(make_disjoint(in.left, setting), firsts));
  EXPECT_EQ(in.left.is_disjoint(), firsts == in.left_models);
  EXPECT_EQ(in.left.covers(in.space), without(in.space_model, any).empty());
  EXPECT_TRUE(in.left.covers(in.left[0]));

  const Models padded = paired(either, in.left_models, {in.space_model});
  EXPECT_TRUE(same(intersection_of(unite(in.left, in.space), setting),
                   std::accumulate(padded.begin(), padded.end(), padded[0], both)));
}

Models cut_by(const Model& model, const std::vector<Index>& weights) {
  const Index total = std::accumulate(weights.begin(), weights.end(), Index{0});
  Models pieces;
  Index sum = 0;
  for (const Index weight : weights) {
    pieces.emplace_back(model.begin() + std::ssize(model) * sum / total,
                        model.begin() + std::ssize(model) * (sum + weight) / total);
    sum += weight;
  }
  return pieces;
}

template <int N>
void check_cuts(Dice& dice) {
  const Block world = dice.world(N, dice.one_in(4) ? Index{1} << 60 : 400'000);
  const Sketch sketch =
      dice.one_in(3) ? Sketch{{dice.block(world, 200'000)}} : dice.sketch(world, 100'000);
  const IndexSpace<N> space = dice.one_in(2) ? space_of<N>(sketch) : resident(space_of<N>(sketch));
  const Model model = sketch.model();
  const Setting setting(dice);
  std::vector<Index> weights(1 + dice.below(dice.one_in(3) ? 20'000 : 9), 1);
  EXPECT_TRUE(same(partition_equally(space, std::ssize(weights), setting), cut_by(model, weights)));
  for (Index& weight : weights) weight = dice.below(4);
  ++weights[dice.below(weights.size())];
  EXPECT_TRUE(same(partition_by_weights(space, weights, setting), cut_by(model, weights)));
}

/// Half the seeds go to one dimension.
void for_each_seed(int count, const std::array<void (*)(Dice&), 4>& by_dimension) {
  for (int seed = 0; seed < scaled(count); ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    by_dimension[seed % 2 == 0 ? 0 : 1 + seed / 2 % 3](dice);
  }
}

TEST(SetOperations, MatchBruteForceOnPartitionsAndSpaces) {
  for_each_seed(36, {check_pairs<1>, check_pairs<2>, check_pairs<3>, check_pairs<4>});
}

TEST(SetOperations, FoldThePiecesAsBruteForceDoes) {
  for_each_seed(36, {check_folds<1>, check_folds<2>, check_folds<3>, check_folds<4>});
}

TEST(SetOperations, CutASpaceByRank) {
  for_each_seed(36, {check_cuts<1>, check_cuts<2>, check_cuts<3>, check_cuts<4>});
}

/// Sets of one chunk: few offsets, many, many that lie close, runs, a bitmap, and nearly all.
Models one_of_each_encoding(Dice& dice) {
  Models models(6);
  for (Index at = 0; at < Index{1} << 16; ++at) {
    const bool in[] = {dice.one_in(2000),
                       dice.one_in(60),
                       at < 6000 && dice.one_in(3),
                       at % 50 < 20 + dice.below(2),
                       dice.one_in(2),
                       !dice.one_in(400)};
    for (std::size_t k = 0; k < models.size(); ++k) {
      if (in[k]) models[k].push_back({at});
    }
  }
  return models;
}

TEST(SetOperations, PairEveryEncodingWithEveryOther) {
  Dice dice(1);
  const auto on_device = [](const Models& models) {
    std::vector<IndexSpace<>> pieces;
    for (const Model& model : models) {
      std::vector<Index> points;
      for (const Spot& spot : model) points.push_back(spot[0]);
      pieces.push_back(IndexSpace<>::from_points(points));
    }
    return resident(Partition<>(pieces));
  };
  const Models a = one_of_each_encoding(dice);
  const Models b = one_of_each_encoding(dice);
  const Partition<> left = on_device(a);
  const Partition<> right = on_device(b);
  for (Index k = 0; k < right.size(); ++k) {
    SCOPED_TRACE(k);
    EXPECT_TRUE(same(unite(left, right[k]), paired(either, a, {b[k]})));
    EXPECT_TRUE(same(intersect(left, right[k]), paired(both, a, {b[k]})));
    EXPECT_TRUE(same(subtract(left, right[k]), paired(without, a, {b[k]})));
  }
  // A compact space is painted, and a vast one is sorted.
  for (const int bits : {16, 60}) {
    const IndexSpace<> within = Box<>{0, Index{1} << bits};
    EXPECT_TRUE(same(image(affine<1, 1>({1}, 0), left, within), a));
  }
}

/// Whole chunks are what the other tests' sets are too small to have many of.
TEST(SetOperations, MatchBruteForceOnSpansOfWholeChunks) {
  constexpr Index unit = 1 << 14;  // A model point stands for this many.
  const auto enlarged = [](const Models& models) {
    std::vector<IndexSpace<>> pieces;
    for (const Model& model : models) {
      std::vector<Box<>> boxes(65, Box<>{0, 0});  // So many that the set is a table.
      for (const Spot& spot : model) boxes.emplace_back(spot[0] * unit, (spot[0] + 1) * unit);
      pieces.push_back(IndexSpace<>::from_boxes(boxes));
    }
    return Partition<>(pieces);
  };
  for (int seed = 0; seed < scaled(40); ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    const auto draw = [&](Index pieces) {
      std::vector<Sketch> sketches(pieces);
      for (Index i = dice.below(5 * pieces); i > 0; --i) {
        sketches[dice.below(pieces)].blocks.push_back(dice.block({{-60}, {60, 1, 1, 1}}, 50));
      }
      return models_of(sketches);
    };
    const Models a = draw(4);
    const Models b = draw(seed % 2 == 0 ? 4 : 1);
    const Setting setting(dice);
    const auto check = [&](const auto& other) {
      using std::ranges::equal;
      EXPECT_TRUE(equal(unite(other, enlarged(a), setting), enlarged(paired(either, a, b))));
      EXPECT_TRUE(equal(intersect(enlarged(a), other, setting), enlarged(paired(both, a, b))));
      EXPECT_TRUE(equal(subtract(enlarged(a), other, setting), enlarged(paired(without, a, b))));
      EXPECT_TRUE(equal(subtract(other, enlarged(a), setting), enlarged(paired(without, b, a))));
    };
    b.size() == 1 ? check(enlarged(b)[0]) : check(enlarged(b));
    const Model any = std::accumulate(a.begin(), a.end(), Model{}, either);
    EXPECT_TRUE(union_of(enlarged(a), setting) == enlarged({any})[0]);
    EXPECT_TRUE(make_disjoint(enlarged(a), setting)[3] ==
                enlarged({without(a[3], either(a[0], either(a[1], a[2])))})[0]);
  }
}

}  // namespace
}  // namespace runnel::test
