#include <algorithm>
#include <limits>
#include <map>
#include <utility>

#include "partition/setting.hpp"

namespace runnel::test {
namespace {

/// What each point that a field covers is related to, in ascending order of those points.
struct Links {
  Model sources;
  std::vector<std::vector<Block>> targets;

  void add(const Spot& source, std::vector<Block> blocks) {
    sources.push_back(source);
    targets.push_back(std::move(blocks));
  }
};

Block unit_block(Spot spot) {
  Block block{spot, spot};
  for (Index& end : block.end) ++end;
  return block;
}

/// For each point, the pieces that have it.
using Owners = std::vector<std::pair<Spot, std::size_t>>;

Owners owners_of(const Models& pieces) {
  Owners owners;
  for (std::size_t k = 0; k < pieces.size(); ++k) {
    for (const Spot& spot : pieces[k]) owners.emplace_back(spot, k);
  }
  std::stable_sort(owners.begin(), owners.end());
  return owners;
}

template <class Visit>
void for_each_owner(const Owners& owners, const Spot& spot, const Visit& visit) {
  auto at = std::lower_bound(owners.begin(), owners.end(), std::pair(spot, std::size_t{0}));
  for (; at != owners.end() && at->first == spot; ++at) visit(at->second);
}

/// A set that may be too large to list.
struct Bounds {
  Sketch sketch;
  Model model;

  Bounds(Dice& dice, const Block& world) : sketch{{world}} {
    if (!dice.one_in(3)) return;
    sketch = dice.sketch(world, 60'000);
    model = sketch.model();
  }
  [[nodiscard]] bool holds(const Spot& spot) const {
    return sketch.blocks.size() == 1 ? sketch.blocks[0].holds(spot) : has(model, spot);
  }
};

/// The two worlds of a relation, and a way to draw its targets.
struct Scene {
  Dice dice;
  Block from, to;
  int to_dimensions;
  Index pieces;
  Index style;
  Spot last;

  Scene(int seed, int from_dimensions, int target_dimensions, bool narrow)
      : dice(seed), to_dimensions(target_dimensions) {
    const Index rows[] = {30, 3000, 3000, 20'000, 140'000};
    const Index keys[] = {20, 5000, 200'000, 200'000, Index{1} << (narrow ? 30 : 62)};
    const Index counts[] = {1, 2, 5, 5, 64, 300};
    from = dice.world(from_dimensions, rows[dice.below(5)]);
    to = dice.world(target_dimensions, keys[dice.below(5)]);
    if (narrow) to = {{-7}, {to.end[0] - to.begin[0], 1, 1, 1}};
    pieces = counts[dice.below(6)];
    style = dice.below(4);
    last = dice.spot(to);
  }

  /// Anywhere, near the last one, or always the same; and now and then outside the world.
  Spot target() {
    if (style < 2 || (style == 2 && dice.one_in(200))) last = dice.spot(to);
    if (style == 2) last[to_dimensions - 1] += dice.below(5) - 1;
    Spot spot = last;
    if (dice.one_in(50)) spot[0] = dice.one_in(2) ? to.begin[0] - 1 : to.end[0];
    return spot;
  }
};

struct Expected {
  Models image, preimage;
};

Expected brute_force(const Links& links, const Models& sources, const Bounds& to,
                     const Models& targets, const Bounds& from) {
  Expected expected{Models(sources.size()), Models(targets.size())};
  const Owners source_owners = owners_of(sources);
  const Owners target_owners = owners_of(targets);
  for (std::size_t i = 0; i < links.sources.size(); ++i) {
    const Spot& source = links.sources[i];
    for (const Block& block : links.targets[i]) {
      for (const Spot& target : block.spots()) {
        if (to.holds(target)) {
          for_each_owner(source_owners, source,
                         [&](auto k) { expected.image[k].push_back(target); });
        }
        if (from.holds(source)) {
          for_each_owner(target_owners, target,
                         [&](auto k) { expected.preimage[k].push_back(source); });
        }
      }
    }
  }
  for (Model& piece : expected.image) piece = sorted(std::move(piece));
  for (Model& piece : expected.preimage) piece = sorted(std::move(piece));
  return expected;
}

/// Target sets that the links really reach, even in a vast world.
std::vector<Sketch> draw_targets(Scene& scene, const Links& links) {
  std::vector<Sketch> sketches = scene.dice.sketches(scene.to, scene.pieces, 60'000);
  for (const std::vector<Block>& blocks : links.targets) {
    if (blocks.empty() || !scene.to.holds(blocks[0].begin) || !scene.dice.one_in(4)) continue;
    sketches[scene.dice.below(scene.pieces)].blocks.push_back(unit_block(blocks[0].begin));
  }
  return sketches;
}

template <int N>
Partition<N> in_some_form(Dice& dice, const std::vector<Sketch>& sketches) {
  const Partition<N> given = partition_of<N>(sketches);
  const Index form = dice.below(3);
  return form == 0 ? given : form == 1 ? resident(given) : make_disjoint(resident(given));
}

template <int From, int To>
void check_relation(Scene& scene, const Relation<From, To>& relation, const Links& links) {
  Dice& dice = scene.dice;
  Block around = scene.from;
  around.begin[0] -= dice.below(2);
  around.end[From - 1] += dice.below(2);
  const Partition<From> sources =
      dice.one_in(3) ? partition_equally(IndexSpace<From>(box_of<From>(around)), scene.pieces)
                     : in_some_form<From>(dice, dice.sketches(around, scene.pieces, 100'000));
  const Partition<To> targets = in_some_form<To>(dice, draw_targets(scene, links));
  const Bounds from(dice, around);
  const Bounds to(dice, scene.to);
  const Models target_models = models_of(targets);
  Expected expected = brute_force(links, models_of(sources), to, target_models, from);

  const Setting setting(dice);
  const IndexSpace<To> within = space_of<To>(to.sketch);
  EXPECT_TRUE(same(image(relation, sources, within, setting), expected.image));
  EXPECT_TRUE(
      same(preimage(relation, targets, space_of<From>(from.sketch), setting), expected.preimage));
  for (Index k = 0; k < scene.pieces; ++k) {
    expected.image[k] = without(expected.image[k], target_models[k]);
  }
  EXPECT_TRUE(same(image_minus(relation, sources, within, targets, setting), expected.image));
}

/// A field of one piece, or of two with a sparse border and a hole. `draw()` gives a value and what
/// it relates its point to.
template <class T, int N, class Draw>
Field<T, N> draw_field(Scene& scene, Links& links, const Draw& draw) {
  const bool whole = !scene.dice.one_in(3);
  const Sketch second = whole ? Sketch{} : scene.dice.sketch(scene.from, 20'000);
  const Sketch hole = whole ? Sketch{} : scene.dice.sketch(scene.from, 500);
  const Model in_second = second.model();
  const Model in_hole = hole.model();
  std::vector<T> values[2];
  for (const Spot& spot : scene.from.spots()) {
    const auto [value, blocks] = draw();
    const bool is_second = has(in_second, spot);
    values[0].push_back(is_second ? T{} : value);
    values[1].push_back(is_second ? value : T{});
    if (is_second || !has(in_hole, spot)) links.add(spot, blocks);
  }
  const Box<N> layout = box_of<N>(scene.from);
  if (whole) return {placed(values[0]), layout};
  const IndexSpace<N> taken = unite(space_of<N>(second), space_of<N>(hole));
  Field<T, N> field;
  field.add(placed(values[0]), layout, subtract(IndexSpace<N>(layout), taken));
  return field.add(placed(values[1]), layout, space_of<N>(second));
}

template <int From, int To, class T = Point<To>>
void check_pointers(int seed) {
  Scene scene(seed, From, To, sizeof(T) == 4);
  Links links;
  const auto field = draw_field<T, From>(scene, links, [&] {
    const Spot spot = scene.target();
    return std::pair(static_cast<T>(point_of<To>(spot)), std::vector{unit_block(spot)});
  });
  check_relation<From, To>(scene, pointers(field), links);
}

template <int From, int To>
void check_ranges(int seed) {
  Scene scene(seed, From, To, false);
  Links links;
  const auto field = draw_field<Box<To>, From>(scene, links, [&] {
    Block block = unit_block(scene.target());
    for (int axis = 0; axis < To; ++axis) block.end[axis] += scene.dice.below(To > 2 ? 3 : 5) - 1;
    if (scene.dice.one_in(20)) block.end[0] -= 9;
    if (scene.dice.one_in(8000)) block.end[To - 1] += To == 1 ? 70'000 : 300;
    return std::pair(box_of<To>(block), std::vector{block});
  });
  check_relation<From, To>(scene, ranges(field), links);
}

template <int From, int To>
void check_affine(int seed) {
  Scene scene(seed, From, To, false);
  Dice& dice = scene.dice;
  for (int axis = 0; axis < From; ++axis) {
    scene.from.end[axis] -= scene.from.begin[axis] + 5;
    scene.from.begin[axis] = -5;
  }
  Spot rows[To] = {};
  std::array<Point<From>, To> typed;
  for (int row = 0; row < To; ++row) {
    for (int axis = 0; axis < From; ++axis) rows[row][axis] = dice.below(5) - 2;
    typed[row] = point_of<From>(rows[row]);
  }
  const Spot offset = dice.spot(scene.to);
  Block around = scene.from;
  --around.begin[0];
  ++around.end[From - 1];
  Links links;
  for (const Spot& spot : around.spots()) {
    Spot target = offset;
    for (int row = 0; row < To; ++row) {
      for (int axis = 0; axis < From; ++axis) target[row] += rows[row][axis] * spot[axis];
    }
    links.add(spot, {unit_block(target)});
  }
  check_relation<From, To>(scene, affine<From, To>(typed, point_of<To>(offset)), links);
}

template <class Offset, class Integer, bool AsTable>
void check_rows(int seed) {
  Scene scene(seed, 1, 1, sizeof(Integer) == 4);
  scene.from = {{}, {(scene.from.end[0] - scene.from.begin[0]) / 2 + 1, 1, 1, 1}};
  const int per_row = 1 + static_cast<int>(scene.dice.below(5));
  std::vector<Offset> offsets = {0};
  std::vector<Integer> indices;
  Links links;
  for (const Spot& row : scene.from.spots()) {
    std::vector<Block> blocks(AsTable                     ? per_row
                              : scene.dice.one_in(15'000) ? 40'000
                                                          : scene.dice.below(per_row + 1));
    for (Block& block : blocks) {
      block = unit_block(scene.target());
      indices.push_back(static_cast<Integer>(block.begin[0]));
    }
    offsets.push_back(static_cast<Offset>(indices.size()));
    links.add(row, blocks);
  }
  check_relation<1, 1>(
      scene, AsTable ? table(placed(indices), per_row) : csr(placed(offsets), placed(indices)),
      links);
}

template <int N, class Color>
void check_colors(int seed) {
  Scene scene(seed, N, 1, true);
  Dice& dice = scene.dice;
  const Index run = dice.one_in(2) ? 1 : 3000;
  Color color = 0;
  Links links;
  const auto field = draw_field<Color, N>(scene, links, [&] {
    if (dice.one_in(run)) color = static_cast<Color>(dice.below(scene.pieces + 2) - 1);
    return std::pair(color, std::vector{Block{{static_cast<Index>(color)}}});
  });
  std::vector<Color> list;
  for (Index k = std::min<Index>(scene.pieces, 100); k >= 0; k -= 1 + dice.below(2)) {
    list.push_back(static_cast<Color>(k));
  }
  if (std::is_signed_v<Color>) list.push_back(static_cast<Color>(-1));

  const Bounds space(dice, scene.from);
  std::map<Index, Model> colored;
  for (std::size_t i = 0; i < links.sources.size(); ++i) {
    const Spot& spot = links.sources[i];
    if (space.holds(spot)) colored[links.targets[i][0].begin[0]].push_back(spot);
  }
  Models counted, listed;
  for (Index k = 0; k < scene.pieces; ++k) counted.push_back(colored[k]);
  for (const Color listed_color : list) listed.push_back(colored[listed_color]);

  const Setting setting(dice);
  const IndexSpace<N> points = space_of<N>(space.sketch);
  EXPECT_TRUE(same(partition_by_field(points, field, scene.pieces, setting), counted));
  EXPECT_TRUE(same(partition_by_field(points, field, list, setting), listed));
}

/// The seeds take the variants in turn.
void for_each_seed(int count, const std::vector<void (*)(int)>& variants) {
  for (int seed = 0; seed < scaled(count); ++seed) {
    SCOPED_TRACE(seed);
    variants[seed % variants.size()](seed);
  }
}

TEST(ByField, MatchesBruteForceForEveryDimensionAndWidth) {
  for_each_seed(42, {check_colors<1, std::int32_t>, check_colors<1, std::uint8_t>,
                     check_colors<1, std::int64_t>, check_colors<1, std::uint64_t>,
                     check_colors<2, std::int16_t>, check_colors<3, std::int32_t>,
                     check_colors<4, std::uint32_t>});
}

TEST(ImageAndPreimage, GiveThePiecesOfTheManualsMesh) {
  const IndexSpace<> all_zones = Box<>(0, 6);
  const Relation<> corners = table(
      placed<int>({0, 1, 4, 5, 1, 2, 5, 6, 2, 3, 6, 7, 4, 5, 8, 9, 5, 6, 9, 10, 6, 7, 10, 11}), 4);
  const auto zones = partition_by_field(all_zones, Field{placed<int>({0, 0, 1, 0, 1, 1})}, 2);
  const auto reached = image(corners, zones, IndexSpace<>(Box<>(0, 12)));
  const auto owned = make_disjoint(reached);
  const auto ghosts = subtract(reached, owned);
  EXPECT_TRUE(same(owned, {{{0}, {1}, {2}, {4}, {5}, {6}, {8}, {9}}, {{3}, {7}, {10}, {11}}}));
  EXPECT_TRUE(same(ghosts, {{}, {{2}, {5}, {6}, {9}}}));
  EXPECT_TRUE(same(intersect(zones, preimage(corners, ghosts, all_zones)), {{}, {{2}, {4}, {5}}}));
}

TEST(ImageAndPreimage, MatchBruteForceForPointers) {
  for_each_seed(32, {check_pointers<1, 1>, check_pointers<1, 1, std::int32_t>});
}

TEST(ImageAndPreimage, MatchBruteForceForPointersBetweenDimensions) {
  for_each_seed(24, {check_pointers<2, 1, std::int32_t>, check_pointers<1, 3>, check_pointers<2, 2>,
                     check_pointers<3, 4>, check_pointers<4, 2>, check_pointers<3, 1>});
}

TEST(ImageAndPreimage, MatchBruteForceForRanges) {
  for_each_seed(28, {check_ranges<1, 1>, check_ranges<2, 1>, check_ranges<1, 1>, check_ranges<1, 3>,
                     check_ranges<2, 2>, check_ranges<3, 4>, check_ranges<4, 2>});
}

TEST(ImageAndPreimage, MatchBruteForceForAffineMaps) {
  for_each_seed(15, {check_affine<1, 1>, check_affine<2, 2>, check_affine<1, 3>, check_affine<4, 2>,
                     check_affine<3, 4>});
}

TEST(ImageAndPreimage, MatchBruteForceForTablesAndCsr) {
  for_each_seed(28, {check_rows<std::int32_t, std::int32_t, false>,
                     check_rows<std::uint64_t, std::int64_t, false>,
                     check_rows<Index, std::int32_t, true>, check_rows<Index, std::int64_t, true>});
}

}  // namespace
}  // namespace runnel::test
