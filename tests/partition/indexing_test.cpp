#include "runnel/indexing.hpp"

#include <algorithm>
#include <numeric>

#include "partition/setting.hpp"

namespace runnel::test {
namespace {

template <class T, int N>
std::vector<T> values_of(const Array<T, N>& array) {
  const auto values = array.host_read();
  return {values.begin(), values.end()};
}

template <class T, class Integer>
void check_moves(Dice& dice, T (*make)(Index)) {
  const Index size = 1 + dice.below(20'000);
  std::vector<T> values(size);
  for (T& value : values) value = make(dice.below(1000));
  std::vector<Integer> indices(size);
  std::iota(indices.begin(), indices.end(), 0);
  std::shuffle(indices.begin(), indices.end(), std::mt19937(size));
  indices.resize(dice.below(size + 1));

  std::vector<T> gathered, scattered(size, make(7));
  for (const Integer index : indices) gathered.push_back(scattered[index] = values[index]);
  const Array<T> list(std::ssize(indices));
  gather(list, placed(values), placed(indices));
  const Array<T> back = placed(std::vector<T>(size, make(7)));
  scatter(back, list, placed(indices));
  EXPECT_TRUE(values_of(list) == gathered);
  EXPECT_TRUE(values_of(back) == scattered);
}

template <class T>
T number(Index i) {
  return static_cast<T>(i);
}

template <class T>
std::array<T, 3> triple(Index i) {
  return {number<T>(i), number<T>(i + 1), number<T>(i * 3)};
}

TEST(Indexing, GathersAndScattersElementsOfAnySize) {
  for (int seed = 0; seed < scaled(3); ++seed) {
    Dice dice(seed);
    check_moves<double, Index>(dice, number<double>);
    check_moves<float, std::uint32_t>(dice, number<float>);
    check_moves<std::array<char, 3>, int>(dice, triple<char>);
    check_moves<std::array<short, 3>, short>(dice, triple<short>);
    check_moves<std::array<Index, 3>, std::uint64_t>(dice, triple<Index>);
  }
}

template <class T>
void check_sums() {
  Dice dice(1);
  std::vector<T> terms(50'000), sums(100, T{5});
  std::vector<int> indices(terms.size());
  const Array<T> result = placed(sums);
  for (std::size_t i = 0; i < terms.size(); ++i) {
    indices[i] = static_cast<int>(dice.below(99));
    sums[indices[i]] += terms[i] = static_cast<T>(dice.below(9) - 3);
  }
  scatter_add(result, placed(terms), placed(indices));
  EXPECT_EQ(values_of(result), sums);
}

TEST(Indexing, AddsEveryTermOfARepeatedIndex) {
  check_sums<float>();
  check_sums<double>();
  check_sums<std::int32_t>();
  check_sums<std::int64_t>();
}

TEST(Indexing, GoesThroughAPendingSetInAscendingOrder) {
  Dice dice(3);
  const Block world{{}, {300, 500, 1, 1}};
  Sketch sketch;
  for (int i = 0; i < 900; ++i) sketch.blocks.push_back(dice.block(world, 40));
  const Array<Index, 2> grid({300, 500});
  for (Index next = 0; Index & cell : grid.host_write()) cell = next++;
  std::vector<Index> listed, doubled = values_of(grid);
  for (const Spot& spot : sketch.model())
    doubled[listed.emplace_back(spot[0] * 500 + spot[1])] *= 2;

  UserEvent gate;
  const IndexSpace<2> set = unite(space_of<2>(sketch), IndexSpace<2>(),
                                  {.after = gate.event(), .device = default_device()});
  const Array<Index> list(std::ssize(listed));
  EXPECT_FALSE(gather(list, grid, set).done());
  scatter_add(grid, list, set);
  gate.trigger();
  EXPECT_EQ(values_of(list), listed);
  EXPECT_EQ(values_of(grid), doubled);
  scatter(grid, list, set);
  EXPECT_TRUE(std::ranges::is_sorted(values_of(grid)));
}

TEST(Indexing, ReportsAnIndexOutOfRangeAndDoesNotFollowIt) {
  const auto refused = [](std::string_view cause, const std::function<void()>& call) {
    return fails(ErrorCode::invalid_argument, cause, call);
  };
  const Array<int> whole = placed<int>({1, 2, 3, 4, 5});
  const Array<int> three = placed<int>({7, 8, 9});
  EXPECT_TRUE(refused("index 1 is 3, which is outside the array's 3 elements", [&] {
    scatter(whole.slice(1, 4), three, placed<int>({0, 3, -1})).wait();
  }));
  const Array<int> ends(2);
  gather(ends.slice(0, 1), whole.slice(0, 1), placed<int>({0}));
  gather(ends.slice(1, 2), whole.slice(4, 5), placed<int>({0}));
  EXPECT_EQ(values_of(ends), (std::vector{1, 5}));

  gather(ends, three, IndexSpace<>(Box<>{2, 4}));
  EXPECT_TRUE(refused("point (3) is outside the array's [0, 3)", [&] { ends.host_read(); }));
  EXPECT_TRUE(refused("has 3 points", [&] { gather(ends, three, IndexSpace<>({0, 3})).wait(); }));
  EXPECT_TRUE(refused("3 indices", [&] { gather(ends, whole, three); }));
  EXPECT_TRUE(refused("shares elements", [&] { gather(three, three, placed<int>({0, 1, 2})); }));
}

}  // namespace
}  // namespace runnel::test
