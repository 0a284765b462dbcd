// A field or a relation that is packed on a set gives what the same one does on a box.
#include <gtest/gtest.h>

#include "halo/model.hpp"

namespace runnel::halo_test {
namespace {

template <int N>
bool are_equal(const Partition<N>& a, const Partition<N>& b) {
  return std::ranges::equal(a, b);
}

TEST(PackedRows, GiveTheSameSetsAndPlan) {
  for (unsigned seed = 1; seed < 12; seed += 2) {
    SCOPED_TRACE(seed);
    const Model model(seed);
    const Partition<> sources = partition_of(model.sources), owned = partition_of(model.owned);
    const IndexSpace<> set = union_of(sources), all = union_of(owned);
    Points offsets = {0}, spread_offsets = {0}, indices;
    for (Index row = 0; row < std::ssize(model.rows); ++row) {
      if (set.contains(row)) {
        indices.insert(indices.end(), model.rows[row].begin(), model.rows[row].end());
        offsets.push_back(std::ssize(indices));
      }
      spread_offsets.push_back(std::ssize(indices));
    }
    const Relation<> packed = rows_on(set, csr(Array<Index>(offsets), Array<Index>(indices)));
    const Relation<> spread = csr(Array<Index>(spread_offsets), Array<Index>(indices));
    const IndexSpace<> some = Box<>(3, 1000);
    const Partition<> blocks = partition_equally(some, owned.size());
    EXPECT_TRUE(are_equal(image_minus(packed, blocks, all, owned),
                          image_minus(spread, blocks, all, owned)));
    EXPECT_TRUE(are_equal(preimage(packed, owned, some), preimage(spread, owned, some)));

    const HaloPlan plan(owned, packed, sources), expected = model.plan({});
    for (Index k = 0; k < owned.size(); ++k) {
      EXPECT_EQ(to_vector(plan.pieces()[k].points), to_vector(expected.pieces()[k].points));
      EXPECT_EQ(to_vector(plan.pieces()[k].indices), to_vector(expected.pieces()[k].indices));
    }
  }
}

TEST(PackedField, ColoursThePointsOfItsSetInOrder) {
  using Points2 = std::vector<Point<2>>;
  const auto set = IndexSpace<2>::from_points(Points2{{7, -1}, {0, 5}, {0, 2}, {900, 3}});
  const Array<int> colors(std::vector{1, 0, 1, 1});
  const Field field(colors, set);
  const IndexSpace<2> space = Box<2>({0, -9}, {100, 9});
  const Partition<2> pieces = partition_by_field(space, field, 2);
  EXPECT_EQ(to_vector(pieces[0].points()), (Points2{{0, 5}}));
  EXPECT_EQ(to_vector(pieces[1].points()), (Points2{{0, 2}, {7, -1}}));
  colors.host_write()[3] = 8;  // The field shares its array's data.
  EXPECT_EQ(to_vector(partition_by_field(set, field, std::vector{8})[0].points()),
            (Points2{{900, 3}}));
}

TEST(PackedField, NeedsAValueForEachPointAndHasOnePiece) {
  const auto set = IndexSpace<>::from_points(Points{1, 5});
  EXPECT_NE(refusal([&] { Field(Array<int>(3), set); }).find("2 points"), std::string::npos);
  Field field(Array<int>(2), set);
  EXPECT_NE(
      refusal([&] { field.add(Array<int>(1), Box<>(9, 10), Box<>(9, 10)); }).find("one piece"),
      std::string::npos);
  EXPECT_NE(refusal([&] { rows_on(set, pointers(field)); }).find("not one array"),
            std::string::npos);
}

}  // namespace
}  // namespace runnel::halo_test
