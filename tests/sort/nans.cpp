// Every device must give the same bits: numbers in stable order, and then the NaNs as they came.
#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <functional>
#include <limits>
#include <random>
#include <runnel/algorithms.hpp>

#include "sort/support.hpp"

namespace sorting {
namespace {

namespace rn = runnel;

/// Many ties, both zeros and both infinities. NaNs have either sign and many payloads.
template <class T>
std::vector<T> awkward_numbers(rn::Index count, unsigned nan_percent) {
  using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  constexpr T infinity = std::numeric_limits<T>::infinity();
  std::mt19937 random(count);
  std::vector<T> numbers(count);
  for (T& number : numbers) {
    number = random() % 50 == 0 ? infinity : static_cast<T>(random() % 40);
    if (random() % 100 < nan_percent) {
      number = std::bit_cast<T>(std::bit_cast<Bits>(infinity) | Bits(1 + random() % 0x7F'FFFF));
    }
    if (random() % 2 == 0) number = -number;
  }
  return numbers;
}

template <class T, class Plain>
std::vector<int> expected_positions(const std::vector<T>& numbers, Plain less) {
  std::vector<int> order = positions(std::ssize(numbers));
  const auto nans = std::stable_partition(order.begin(), order.end(),
                                          [&](int at) { return !std::isnan(numbers[at]); });
  std::stable_sort(order.begin(), nans, [&](int a, int b) { return less(numbers[a], numbers[b]); });
  return order;
}

template <class T>
bool has_bits_of(const rn::Array<T>& keys, const std::vector<T>& numbers,
                 const std::vector<int>& order) {
  std::vector<T> expected(order.size());
  std::ranges::transform(order, expected.begin(), [&](int at) { return numbers[at]; });
  return std::memcmp(contents(keys).data(), expected.data(), expected.size() * sizeof(T)) == 0;
}

/// A GPU sorts by radix only if the values are small.
struct BulkyValue {
  BulkyValue(int at) : position(at) {}  // NOLINT(google-explicit-constructor)
  bool operator==(const BulkyValue&) const = default;
  int position;
  std::array<int, 4> padding{};
};

/// Sorts keys alone if Value is void. `less` is the order given to the sort, if any.
template <class T, class Value, class Plain, class... Order>
void expect_nans_last(Plain plain, Order... less) {
  const rn::Queue queue;
  for (const rn::Index size : sizes) {
    for (const unsigned nan_percent : {0, 3, 100}) {
      SCOPED_TRACE(testing::Message() << size << " keys, " << nan_percent << "% NaNs");
      const std::vector<T> numbers = awkward_numbers<T>(size, nan_percent);
      const std::vector<int> order = expected_positions(numbers, plain);
      const rn::Array<T> keys(numbers);
      if constexpr (std::is_void_v<Value>) {
        rn::sort(queue, keys, less...);
      } else {
        const std::vector<int> before = positions(size);
        const rn::Array<Value> values(std::vector<Value>(before.begin(), before.end()));
        rn::sort_by_key(queue, keys, values, less...);
        ASSERT_TRUE(contents(values) == std::vector<Value>(order.begin(), order.end()));
      }
      ASSERT_TRUE(has_bits_of(keys, numbers, order));
    }
  }
}

TEST(Nans, ComeLastByDefault) { expect_nans_last<double, void>(std::less()); }

TEST(Nans, ComeLastInTheStandardOrders) {
  expect_nans_last<double, void>(std::less(), std::less<double>());
  expect_nans_last<double, void>(std::less(), std::ranges::less());
  expect_nans_last<float, void>(std::greater(), std::greater<>());
  expect_nans_last<float, void>(std::greater(), std::ranges::greater());
}

TEST(Nans, KeepTheirValues) {
  expect_nans_last<float, int>(std::less(), std::less<>());
  expect_nans_last<double, int>(std::greater(), std::greater<double>());
  expect_nans_last<double, BulkyValue>(std::greater(), std::greater<>());
}

struct NansFirst {
  RUNNEL_FN bool operator()(double a, double b) const { return std::isnan(a) && !std::isnan(b); }
};

TEST(Nans, GoWhereTheProgramsOwnOrderPutsThem) {
  const std::vector<double> numbers = awkward_numbers<double>(9000, 3);
  std::vector<int> order = positions(std::ssize(numbers));
  std::stable_partition(order.begin(), order.end(),
                        [&](int at) { return std::isnan(numbers[at]); });
  const rn::Array<double> keys(numbers);
  rn::sort(rn::Queue(), keys, NansFirst{});
  EXPECT_TRUE(has_bits_of(keys, numbers, order));
}

}  // namespace
}  // namespace sorting
