#include <cstring>

#include "partition/setting.hpp"

namespace runnel::test {
namespace {

/// It has a chunk in each encoding.
IndexSpace<> varied_set() {
  std::vector<Box<>> boxes = {{-70, -69}, {-9, -8}, {3, 40}, {90, 300}, {2 << 16, 5 << 16}};
  for (Index at = 1 << 16; at < 90'000; at += 3) boxes.emplace_back(at, at + 1);
  return IndexSpace<>::from_boxes(boxes);
}

/// The bytes of a list of boxes, which to_bytes() writes only if they are disjoint.
std::vector<std::byte> listing(const std::vector<Box<2>>& boxes) {
  std::vector<std::byte> bytes = IndexSpace<2>().to_bytes();
  const std::uint64_t count = boxes.size();
  std::memcpy(&bytes[16], &count, sizeof count);
  for (const Box<2>& box : boxes) {
    const std::vector<std::byte> one = IndexSpace<2>(box).to_bytes();
    bytes.insert(bytes.end(), one.end() - sizeof(detail::Region), one.end());
  }
  return bytes;
}

constexpr Index tall = Index{1} << 40;

/// Far too many rows for a table.
std::vector<Box<2>> tall_columns(Index count) {
  std::vector<Box<2>> boxes;
  for (Index k = count; k > 0; --k) boxes.push_back({{0, 2 * k}, {tall, 2 * k + 1}});
  return boxes;
}

using Words = std::vector<std::uint64_t>;

template <int N>
IndexSpace<N> read_words(const Words& words) {
  return IndexSpace<N>::from_bytes(std::as_bytes(std::span(words)));
}

// Users have such bytes in their files, so these must never be edited.
TEST(SetBytes, OfVersionOneAreRead) {
  constexpr std::uint64_t version_one = 0x1'534c4e52, table = 1ULL << 32, top = 1ULL << 63;
  // clang-format off
  const Words box = {version_one, 2, 1, 0,  0, 0, 0, 0, 0, 0, 0, 0,
                     0, 0, ~0ULL, 2, 1, 1, 3, 5};
  const Words plane = {version_one, table + 2, 2, 1,  0, 0, ~2ULL, 7, 1, 1, 97, 9,
                       0, 0, 0, 0,  0, 3, 1, 0,  0x00c7'0003'0000};
  Words line = {version_one, table + 1, 5, 1090,  0, 0, 0, top, 1, 1, 1, top - 1,
                0x7fff'ffffffff, 0, 0, 0,
                0x8000'00000000, 2, 1, 0x2'0001'00000000,
                0x8000'00000001, 249, 2, 0x3'00000000,
                0x8000'00000003, 131'321, 2, 0x2'00000000,
                0, 164'089, 1090, 0,
                0xfffb'fff7, 0x0025'005a'0000'0003};
  // clang-format on
  line.insert(line.end(), 1024, 0x5555'5555'5555'5555);
  for (std::uint64_t word = 0; word < 64; ++word) {
    line.push_back(0x0180'0100'0080'0000 + word * 0x0200'0200'0200'0200);
  }

  EXPECT_TRUE(read_words<2>(box) == IndexSpace<2>(Box<2>({-1, 2}, {3, 5})));
  const std::vector<Point<2>> points = {{{-3, 7}}, {{-2, 8}}, {{96, 8}}};
  EXPECT_TRUE(read_words<2>(plane) == IndexSpace<2>::from_points(points));
  std::vector<Box<>> runs = {{-9, -8}, {-5, -4}, {3, 40}, {90, 300}, {1 << 16, 3 << 16}};
  for (Index at = 3 << 16; at < 4 << 16; at += 2) runs.emplace_back(at, at + 1);
  EXPECT_TRUE(read_words<1>(line) == IndexSpace<>::from_boxes(runs));
}

TEST(SetBytes, KeepAnyNumberOfDisjointBoxesAsBoxes) {
  for (const Index count : {1, 65, 4097}) {
    const std::vector<std::byte> bytes = listing(tall_columns(count));
    const auto set = IndexSpace<2>::from_bytes(bytes);
    EXPECT_EQ(set.volume(), count * tall);
    EXPECT_TRUE(set.to_bytes() == bytes);
  }
}

TEST(SetBytes, AreRefusedIfTwoBoxesOverlap) {
  for (const Index count : {1, 65, 4097}) {
    std::vector<Box<2>> boxes = tall_columns(count);
    boxes.push_back({{tall - 1, 1}, {tall + 1, 3}});
    EXPECT_TRUE(fails(ErrorCode::invalid_argument, "overlap",
                      [&] { IndexSpace<2>::from_bytes(listing(boxes)); }));
  }
}

TEST(SetBytes, HoldOnlyTheirOwnPieceOfAPartition) {
  const Partition<> pieces = partition_equally(resident(varied_set()), 40);
  for (const IndexSpace<>& piece : pieces) {
    const std::vector<std::byte> bytes = piece.to_bytes();
    EXPECT_LE(bytes.size(), piece.storage_bytes() + 128);
    EXPECT_TRUE(IndexSpace<>::from_bytes(bytes) == piece);
  }
}

TEST(SetBytes, AreRefusedWithTheCause) {
  const std::vector<std::byte> good = varied_set().to_bytes();
  const auto refused = [&](std::string_view cause, const auto& spoil) {
    std::vector<std::byte> bytes = good;
    spoil(bytes);
    return fails(ErrorCode::invalid_argument, cause, [&] { IndexSpace<>::from_bytes(bytes); });
  };
  EXPECT_TRUE(refused("end too soon", [](auto& bytes) { bytes.clear(); }));
  EXPECT_TRUE(refused("end too soon", [](auto& bytes) { bytes.pop_back(); }));
  EXPECT_TRUE(refused("1 bytes follow", [](auto& bytes) { bytes.emplace_back(); }));
  EXPECT_TRUE(refused("not a set", [](auto& bytes) { bytes[0] = {}; }));
  EXPECT_TRUE(refused("version 7", [](auto& bytes) { bytes[4] = std::byte{7}; }));
  EXPECT_TRUE(fails(ErrorCode::invalid_argument, "1 dimensions, not 2",
                    [&] { IndexSpace<2>::from_bytes(good); }));
}

TEST(SetBytes, AreRefusedOrGiveAConsistentSetWhenDamaged) {
  const std::vector<std::byte> good = varied_set().to_bytes();
  Dice dice(1);
  int refusals = 0;
  for (int trial = 0; trial < scaled(600); ++trial) {
    std::vector<std::byte> bytes = good;
    // The header, the entries and the small payloads come first.
    bytes[dice.below(320)] = static_cast<std::byte>(dice.below(256));
    try {
      const auto set = IndexSpace<>::from_bytes(bytes);
      Index points = 0;
      for (const Box<>& run : set.boxes()) points += run.end - run.begin;
      ASSERT_EQ(points, set.volume());
      ASSERT_EQ(set.rank(set.bounds().end - 1), points - 1);
    } catch (const Error& error) {
      ASSERT_EQ(error.code(), ErrorCode::invalid_argument);
      ++refusals;
    }
  }
  EXPECT_GT(refusals, scaled(300));
}

}  // namespace
}  // namespace runnel::test
