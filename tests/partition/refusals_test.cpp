#include <limits>

#include "partition/setting.hpp"
#include "runnel/scratch_estimates.hpp"

namespace runnel::test {
namespace {

testing::AssertionResult refused(std::string_view cause, const std::function<void()>& call) {
  return fails(ErrorCode::invalid_argument, cause, call);
}

IndexSpace<> ten() { return Box<>{0, 10}; }

TEST(Refusals, NameSpacesThatAreTooLarge) {
  constexpr Index most = std::numeric_limits<Index>::max();
  EXPECT_TRUE(refused("2^63 points", [] { IndexSpace<>(Box<>{-1, most}); }));
  EXPECT_TRUE(refused("2^63 points", [] { IndexSpace<2>(Box<2>{{0, 0}, {most / 2, 3}}); }));
  EXPECT_TRUE(refused("2^63 - 1", [] { IndexSpace<>::from_points(std::vector{most}); }));
  const IndexSpace<> low = Box<>{-most, -most + 1};
  EXPECT_TRUE(refused("2^63 points", [&] { unite(low, ten()).ready().wait(); }));
  EXPECT_TRUE(refused("2^63 points", [&] {
    unite(resident(IndexSpace<>::from_points(std::vector<Index>{1, 3})), low).ready().wait();
  }));
}

TEST(Refusals, NameCountsThatMakeNoSense) {
  const Partition<> two = partition_equally(ten(), 2);
  const Partition<> three = partition_equally(ten(), 3);
  const Field field{Array<int>(10)};
  EXPECT_TRUE(refused("2 and 3 pieces", [&] { unite(two, three); }));
  EXPECT_TRUE(refused("2 sources and 3", [&] { image_minus(pointers(field), two, ten(), three); }));
  EXPECT_TRUE(refused("no piece 2", [&] { two[2]; }));
  EXPECT_TRUE(refused("no piece -1", [&] { two[-1]; }));
  EXPECT_TRUE(refused("pieces is 0", [] { partition_equally(ten(), 0); }));
  EXPECT_TRUE(refused("pieces is 0", [] { intersection_of(Partition<>()); }));
  EXPECT_TRUE(refused("colours is -1", [&] { partition_by_field(ten(), field, -1); }));
  EXPECT_TRUE(refused("colour 4 is listed twice", [&] {
    partition_by_field(ten(), field, std::vector{4, 1, 4});
  }));
  EXPECT_TRUE(refused("weight -2", [] { partition_by_weights(ten(), std::vector<Index>{1, -2}); }));
  EXPECT_TRUE(refused("zero", [] { partition_by_weights(ten(), std::vector<Index>{0}); }));
  EXPECT_TRUE(refused("negative", [] { rough_scratch(Operation::image, -1, 0, 0); }));
  EXPECT_TRUE(refused("must be by_field", [] { rough_scratch(Operation::copy, 1, 1, 1); }));
  const Scratch scratch{default_device(), Array<std::byte>(1)};
  EXPECT_TRUE(refused("two scratches", [&] { union_of(two, {.scratch = {scratch, scratch}}); }));
}

TEST(Refusals, NameLayoutsThatDoNotMatchTheirArrays) {
  EXPECT_TRUE(refused("[0, 9)", [] { Field(Array<int>(10), Box<>{0, 9}); }));
  EXPECT_TRUE(refused("axis 0", [] { Field(Array<int, 2>({2, 3}), Box<2>{{0, 0}, {3, 2}}); }));
  EXPECT_TRUE(refused("whole rows of 4", [] { table(Array<int>(10), 4); }));
  EXPECT_TRUE(refused("whole rows of 0", [] { table(Array<int>(10), 0); }));
  EXPECT_TRUE(refused("2^60", [] { affine<1, 1>({Index{1} << 61}, 0); }));
}

TEST(Refusals, FindOverlappingPiecesOfAField) {
  Field field{Array<int>(10)};
  EXPECT_TRUE(refused("at 2 points", [&] { field.add(Array<int>(4), {8, 12}, Box<>{0, 99}); }));
  field.add(Array<int>(4), {8, 12}, Box<>{10, 99});
  const IndexSpace<> all = Box<>{0, 99};
  EXPECT_EQ(partition_by_field(all, field, 1)[0].volume(), 12);

  UserEvent gate;
  field.add(Array<int>(4), {11, 15}, unite(all, all, {.after = gate.event()}));
  const Partition<> pieces = partition_by_field(all, field, 1);
  gate.trigger();
  EXPECT_TRUE(refused("at 1 points", [&] { pieces.ready().wait(); }));
}

TEST(Refusals, ReportBadCsrOffsetsThroughTheResult) {
  const Partition<> first_row({IndexSpace<>(Box<>{0, 1})});
  const Array<int> indices = placed<int>({1, 2, 3});
  const auto outcome = [&](const std::vector<int>& offsets) {
    const Partition<> reached = image(csr(placed(offsets), indices), first_row, ten());
    return [reached] { (void)reached.volumes(); };
  };
  EXPECT_TRUE(refused("row 1 has the offsets 2 to 1", outcome({0, 2, 1, 3})));
  EXPECT_TRUE(refused("row 2 has the offsets 2 to 4", outcome({0, 1, 2, 4})));
  EXPECT_TRUE(refused("row 0 has the offsets -1 to 1", outcome({-1, 1})));
  EXPECT_TRUE(refused("row 0", [&] {
    preimage(csr(placed<int>({0, 9}), indices), first_row, ten()).ready().wait();
  }));
}

TEST(EmptyInputs, GiveEmptyPieces) {
  const Partition<> two = partition_equally(ten(), 2);
  const std::vector<Index> nothing = {0, 0};
  for (const Relation<>& relation :
       {Relation<>(), pointers(Field<int>()), table(Array<int>(0), 3),
        csr(Array<int>(0), Array<int>(0)), csr(placed<int>({0, 0, 0}), Array<int>(0))}) {
    EXPECT_EQ(image(relation, two, ten()).volumes(), nothing);
    EXPECT_EQ(preimage(relation, two, ten()).volumes(), nothing);
  }
  const Field field{placed<int>({0, 1})};
  EXPECT_EQ(image(pointers(field), two, IndexSpace<>()).volumes(), nothing);
  EXPECT_EQ(partition_by_field(IndexSpace<>(), field, 2).volumes(), nothing);
  EXPECT_EQ(partition_equally(IndexSpace<>(), 2).volumes(), nothing);
  EXPECT_TRUE(partition_by_field(ten(), field, 0).volumes().empty());
  EXPECT_TRUE(image(pointers(field), Partition<>(), ten()).volumes().empty());
  EXPECT_TRUE(preimage(pointers(field), Partition<>(), ten()).volumes().empty());
  EXPECT_TRUE(unite(Partition<>(), ten()).volumes().empty());
  EXPECT_TRUE(make_disjoint(Partition<>()).volumes().empty());
  EXPECT_EQ(union_of(Partition<>()).volume(), 0);
}

}  // namespace
}  // namespace runnel::test
