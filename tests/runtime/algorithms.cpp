#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <runnel/algorithms.hpp>
#include <vector>

#include "runtime/kernels.hpp"
#include "support/expect_error.hpp"

namespace {

namespace rn = runnel;
using rn::Index;

constexpr std::array<Index, 7> sizes{0, 1, 2, 1000, 16'385, 40'000, 300'007};

template <class T>
std::vector<T> contents(const rn::Array<T>& array) {
  const auto values = array.host_read();
  return {values.begin(), values.end()};
}

std::vector<int> random_numbers(Index count, int most) {
  std::mt19937 random(count);
  std::vector<int> numbers(count);
  for (int& number : numbers) number = std::uniform_int_distribution(-most, most)(random);
  return numbers;
}

/// The map x -> scale * x + shift. Composing them does not commute.
struct Affine {
  bool operator==(const Affine&) const = default;
  unsigned scale, shift;
};

struct Then {
  RUNNEL_FN Affine operator()(const Affine& a, const Affine& b) const {
    return {a.scale * b.scale, a.shift * b.scale + b.shift};
  }
};

TEST(Scan, SumsInPlace) {
  for (const Index size : sizes) {
    std::vector<int> numbers = random_numbers(size, 1000);
    const rn::Array<int> array{std::span<const int>(numbers)};
    rn::inclusive_scan(rn::Queue(), array, array);
    std::inclusive_scan(numbers.begin(), numbers.end(), numbers.begin());
    ASSERT_TRUE(contents(array) == numbers) << size;
  }
}

TEST(Scan, KeepsTheOrderOfItsOperandsAndUsesTheStartOnce) {
  const rn::Queue queue;
  for (const Index size : sizes) {
    std::vector<Affine> maps;
    for (const unsigned number : random_numbers(size, 1 << 30))
      maps.push_back({number | 1, number});
    const rn::Array<Affine> from{std::span<const Affine>(maps)};
    const rn::Array<Affine> inclusive(size);
    rn::inclusive_scan(queue, inclusive, from, Then{});
    rn::exclusive_scan(queue, from, from, {3, 5}, Then{});

    std::vector<Affine> expected(size);
    std::partial_sum(maps.begin(), maps.end(), expected.begin(), Then{});
    ASSERT_TRUE(contents(inclusive) == expected) << size;
    Affine total{3, 5};
    for (Affine& map : maps) map = std::exchange(total, Then{}(total, map));
    ASSERT_TRUE(contents(from) == maps) << size;
  }
}

TEST(Sort, KeepsTheValuesOfEqualKeysInOrder) {
  for (const Index size : sizes) {
    std::vector<int> numbers = random_numbers(size, 300);
    std::vector<int> places(size);
    std::iota(places.begin(), places.end(), 0);
    const rn::Array<int> keys{std::span<const int>(numbers)};
    const rn::Array<int> values{std::span<const int>(places)};
    rn::sort_by_key(rn::Queue(), keys, values);

    std::ranges::stable_sort(places, {}, [&](int place) { return numbers[place]; });
    std::ranges::sort(numbers);
    ASSERT_TRUE(contents(keys) == numbers) << size;
    ASSERT_TRUE(contents(values) == places) << size;
  }
}

TEST(Sort, SortsASliceAndLeavesTheRest) {
  for (const Index size : sizes) {
    const std::vector<int> wide = random_numbers(size + 2, 127);
    std::vector<signed char> numbers(wide.begin(), wide.end());
    const rn::Array<signed char> keys{std::span<const signed char>(numbers)};
    rn::sort(rn::Queue(), keys.slice(1, size + 1));
    std::sort(numbers.begin() + 1, numbers.end() - 1);
    ASSERT_TRUE(contents(keys) == numbers) << size;
  }
}

struct ByWeightDescending {
  RUNNEL_FN bool operator()(int a, int b) const { return weights[a] > weights[b]; }
  rn::View<const int> weights;
};

TEST(Sort, TakesAnOrderThatReadsAnArray) {
  const rn::Queue queue(rn::default_device(), {.order = rn::Order::dataflow});
  for (const Index size : sizes) {
    const std::vector<int> numbers = random_numbers(size, 300);
    std::vector<int> places(size);
    std::iota(places.begin(), places.end(), 0);
    const rn::Array<int> source{std::span<const int>(numbers)};
    const rn::Array<int> weights(size);
    const rn::Array<int> keys{std::span<const int>(places)};
    queue.copy(weights, source);
    rn::sort(queue, keys, ByWeightDescending{weights.read()});
    std::ranges::stable_sort(places, std::greater(), [&](int place) { return numbers[place]; });
    ASSERT_TRUE(contents(keys) == places) << size;
  }
}

#ifdef RUNNEL_GPU_COMPILER
TEST(Algorithms, IgnoreAnErrorThatTheCallerLeftBehind) {
  if (!rn::default_device().is_gpu()) GTEST_SKIP() << "needs a GPU";
  const rn::Queue queue;
  const rn::Array<int> array(100);
  ASSERT_NE(RUNNEL_RUNTIME(SetDevice)(-1), RUNNEL_RUNTIME(Success));
  EXPECT_NO_THROW(rn::inclusive_scan(queue, array, array).wait());
}
#endif

TEST(Algorithms, RefuseArraysThatDoNotGoTogether) {
  const rn::Queue queue;
  const rn::Array<int> array(10, "numbers");
  constexpr auto invalid = rn::ErrorCode::invalid_argument;
  EXPECT_TRUE(throws_error(invalid, "has 10 elements",
                           [&] { rn::inclusive_scan(queue, array, rn::Array<int>(9)); }));
  EXPECT_TRUE(throws_error(invalid, "overlap", [&] {
    rn::inclusive_scan(queue, array.slice(1, 10), array.slice(0, 9));
  }));
  EXPECT_TRUE(throws_error(invalid, "overlap", [&] { rn::sort_by_key(queue, array, array); }));
}

TEST(Algorithms, ShareTheFailureOfWhatTheyFollowEvenWhenEmpty) {
  for (const Index size : {0, 100}) {
    rn::UserEvent gate;
    const rn::Array<int> array(size);
    const rn::Event scan =
        rn::inclusive_scan(rn::Queue(), array, array, {}, {.after = gate.event()});
    EXPECT_FALSE(scan.done());
    gate.fail(std::make_exception_ptr(std::runtime_error("no input")));
    EXPECT_TRUE(throws_error(rn::ErrorCode::task_failed, "no input", [&] { scan.wait(); }));
  }
}

}  // namespace

void kernels::sort_and_scan(const rn::Queue& queue, const rn::Array<int>& numbers) {
  rn::sort(queue, numbers);
  rn::inclusive_scan(queue, numbers, numbers);
}
