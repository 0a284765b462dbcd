// The merge sorts, under the program's own orders: good ones and bad ones.
#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <runnel/algorithms.hpp>
#include <runnel/atomic.hpp>

#include "sort/support.hpp"

namespace sorting {
namespace {

namespace rn = runnel;

/// A key of `Words` ints. The width decides how a GPU tiles the keys, if it does.
template <int Words>
struct WideKey {
  bool operator==(const WideKey&) const = default;
  int words[Words];  // NOLINT(modernize-avoid-c-arrays): std::array has no device code.
};

enum class Answer { by_remainder, always, at_most, cyclic, random, seldom_wrong };

/// The keys are 0 to `count` - 1. It counts calls in tally[0], and any other keys in tally[1].
struct TestOrder {
  template <class Key>
  RUNNEL_FN bool operator()(const Key& first, const Key& second) const {
    const int a = first.words[0];
    const int b = second.words[0];
    if (a < 0 || a >= count || b < 0 || b >= count) rn::atomic_add(tally[1], 1U);
    switch (answer) {
      case Answer::by_remainder:
        return a % 1000 < b % 1000;
      case Answer::always:
        return true;
      case Answer::at_most:
        return a % 7 <= b % 7;
      case Answer::cyclic:
        return (a + 1) % 3 == b % 3;
      case Answer::random:
        return draw() % 2 == 0;
      default:
        return (a < b) != (draw() % 64 == 0);
    }
  }

  [[nodiscard]] RUNNEL_FN unsigned draw() const {
    const unsigned mixed = rn::atomic_add(tally[0], 1U) * 0x9E37'79B1U;
    return (mixed ^ mixed >> 15) * 0x85EB'CA77U >> 16;
  }

  Answer answer;
  rn::Index count;
  rn::View<unsigned> tally;
};

/// Sorts shuffled keys, whose values are their positions, and checks what `answer` allows.
template <int Words, bool HasValues>
void sort_and_check(Answer answer, rn::Index size) {
  SCOPED_TRACE(testing::Message() << size << " keys of " << Words << " words");
  using Key = WideKey<Words>;
  std::vector<int> numbers = positions(size);
  std::ranges::shuffle(numbers, std::mt19937(size));
  std::vector<Key> before(size);
  for (rn::Index i = 0; i < size; ++i) std::ranges::fill(before[i].words, numbers[i]);

  const rn::Array<Key> keys(before);
  const rn::Array<int> values(positions(size));
  const rn::Array<unsigned> tally(2);
  const TestOrder order{answer, size, tally.write()};
  if constexpr (HasValues) {
    rn::sort_by_key(rn::Queue(), keys, values, order);
  } else {
    rn::sort(rn::Queue(), keys, order);
  }

  std::vector<Key> after = contents(keys);
  EXPECT_EQ(contents(tally)[1], 0U) << "the order was given something that is not a key";
  if constexpr (HasValues) {
    const auto key_of = [&](int position) { return before.at(position); };
    EXPECT_TRUE(std::ranges::equal(contents(values), after, {}, key_of));
  }
  if (answer == Answer::by_remainder) {
    std::ranges::stable_sort(before, {}, [](const Key& key) { return key.words[0] % 1000; });
  } else {
    const auto number = [](const Key& key) { return key.words[0]; };
    std::ranges::sort(before, {}, number);
    std::ranges::sort(after, {}, number);
  }
  EXPECT_TRUE(after == before);
}

void sort_every_shape(Answer answer) {
  for (const rn::Index size : sizes) {
    sort_and_check<1, false>(answer, size);
    sort_and_check<1, true>(answer, size);
    if (size == sizes.back()) continue;
    sort_and_check<4, false>(answer, size);
    sort_and_check<7, true>(answer, size);
    sort_and_check<20, true>(answer, size);
  }
}

TEST(AGoodOrder, SortsStably) { sort_every_shape(Answer::by_remainder); }

TEST(ABadOrder, ThatAlwaysHoldsLosesNothing) { sort_every_shape(Answer::always); }
TEST(ABadOrder, ThatIsNotStrictLosesNothing) { sort_every_shape(Answer::at_most); }
TEST(ABadOrder, ThatHasACycleLosesNothing) { sort_every_shape(Answer::cyclic); }
TEST(ABadOrder, ThatIsRandomLosesNothing) { sort_every_shape(Answer::random); }
TEST(ABadOrder, ThatIsSeldomWrongLosesNothing) { sort_every_shape(Answer::seldom_wrong); }

TEST(AGoodOrder, MayBeTheStandardDescendingOne) {
  std::vector<int> numbers = positions(9000);
  for (int& number : numbers) number = number * 7919 % 201 - 100;
  const rn::Array<int> keys(numbers);
  rn::sort(rn::Queue(), keys, std::greater<>());
  std::ranges::sort(numbers, std::greater<>());
  EXPECT_TRUE(contents(keys) == numbers);
}

#ifdef __NVCC__
void sort_with_a_device_lambda(const rn::Array<int>& keys) {
  rn::sort(rn::Queue(), keys, [] __device__(int a, int b) { return a > b; });
}

TEST(AGoodOrder, MayHaveOnlyDeviceCode) {
  if (!rn::default_device().is_gpu()) GTEST_SKIP() << "needs a GPU";
  std::vector<int> numbers = positions(9000);
  const rn::Array<int> keys(numbers);
  sort_with_a_device_lambda(keys);
  std::ranges::reverse(numbers);
  EXPECT_TRUE(contents(keys) == numbers);
}
#endif

}  // namespace
}  // namespace sorting
