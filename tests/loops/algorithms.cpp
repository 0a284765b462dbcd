// Each algorithm against a serial one.
#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <runnel/algorithms.hpp>

#include "loops/affine.hpp"
#include "loops/arrays.hpp"
#include "support/expect_error.hpp"

namespace algorithms {

namespace rn = runnel;
using rn::ErrorCode;
using rn::Index;
using Ints = rn::Array<int>;

constexpr Index sizes[] = {0, 1, 31, 1025, 50'021};

std::vector<int> draw(Index count, int least, int most) {
  std::mt19937 random(count);
  std::vector<int> values(count);
  for (int& value : values) value = std::uniform_int_distribution(least, most)(random);
  return values;
}

struct Element {
  RUNNEL_FN int operator()(Index i) const { return values[i]; }
  rn::View<const int> values;
};
struct IsEven {
  RUNNEL_FN bool operator()(int value) const { return value % 2 == 0; }
};

rn::Future<Index> select_positive(const rn::Queue& queue, const Ints& to, const Ints& from) {
  const auto values = from.read();
  return rn::select(queue, to, from.size(), [=] RUNNEL_FN(Index i) { return values[i] > 0; });
}

TEST(Select, KeepsWhatASerialLoopKeepsAndLeavesTheRest) {
  const rn::Queue queue;
  for (const Index size : sizes) {
    const std::vector<int> values = draw(size, -1, 2);
    const Ints from = array_of(values), to(size + 1);
    const auto expect = [&](std::vector<int> expected, const auto& submit) {
      queue.fill(to, -7);
      EXPECT_EQ(submit().get(), std::ssize(expected));
      expected.resize(size + 1, -7);
      EXPECT_TRUE(elements_of(to) == expected) << size;
    };
    std::vector<int> places, even, firsts;
    for (int i = 0; i < size; ++i) {
      if (values[i] > 0) places.push_back(i);
    }
    std::copy_if(values.begin(), values.end(), std::back_inserter(even), IsEven{});
    std::unique_copy(values.begin(), values.end(), std::back_inserter(firsts));
    expect(places, [&] { return select_positive(queue, to, from); });
    expect(even, [&] { return rn::select(queue, to, from.starting_at(5), IsEven{}); });
    expect(firsts, [&] { return rn::unique(queue, to.starting_at(-1), from); });
  }
}

TEST(Scan, TakesABodyOrNarrowerElements) {
  const rn::Queue queue;
  for (const Index size : sizes) {
    const std::vector<int> values = draw(size, INT_MAX - 9, INT_MAX);
    std::vector<Index> expected(size);
    std::exclusive_scan(values.begin(), values.end(), expected.begin(), Index{3});
    const rn::Array<Index> wide(rn::Box<>(1, size + 1));
    rn::exclusive_scan(queue, wide, array_of(values), 3);
    EXPECT_TRUE(elements_of(wide) == expected) << size;

    const rn::Array<Affine> folds(size);
    rn::inclusive_scan(queue, folds, AffineAt{}, Compose{});
    const auto found = folds.host_read();
    Affine fold{1, 0, 0};
    for (Index i = 0; i < size; ++i) ASSERT_EQ(found[i], fold = composed(i, i + 1, fold)) << i;
  }
}

TEST(Histogram, CountsTheValuesThatHaveABin) {
  const rn::Queue queue;
  for (const Index size : sizes) {
    for (const int bins : {0, 1, 100, 40'000}) {
      const std::vector<int> values = draw(size, -9, bins);
      std::vector<int> expected(bins);
      for (const int value : values) {
        if (-5 <= value && value < bins - 5) ++expected[value + 5];
      }
      const Ints found(rn::Box<>(-5, bins - 5));
      queue.fill(found, 3);
      rn::histogram(queue, found, size, Element{array_of(values).read()});
      rn::histogram(queue, found, 0, Element{}, {.only_if = Ints(1)});
      EXPECT_TRUE(elements_of(found) == expected) << size << " values, " << bins << " bins";
    }
  }
}

TEST(Segments, AreEachReducedInOrder) {
  const rn::Queue queue;
  for (const Index segments : {0, 1, 37, 4097}) {
    std::vector<int> offsets = draw(segments + 1, -1, segments < 100 ? 700 : 5);
    std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
    const rn::Array<Affine> folds(segments);
    rn::reduce_segments(queue, folds, array_of(offsets), {1, 0, 0}, Compose{}, AffineAt{});
    const auto found = folds.host_read();
    for (Index s = 0; s < segments; ++s) {
      ASSERT_EQ(found[s], composed(offsets[s], offsets[s + 1])) << s << " of " << segments;
    }
  }
}

TEST(Algorithms, RefuseWhatWouldNotFit) {
  const rn::Queue queue;
  const Ints four(4);
  const auto refused = [](const char* words, const auto& call) {
    return throws_error(ErrorCode::invalid_argument, words, call);
  };
  EXPECT_TRUE(refused("room for all 5", [&] { rn::unique(queue, four, Ints(5)); }));
  EXPECT_TRUE(refused("overlap", [&] { rn::unique(queue, four, four); }));
  EXPECT_TRUE(refused("negative", [&] { rn::histogram(queue, four, -1, Element{}); }));
  EXPECT_TRUE(refused("wider", [&] { rn::histogram(queue, four, Index{1} << 31, Element{}); }));
  EXPECT_TRUE(refused("need 5", [&] {
    rn::reduce_segments(queue, rn::Array<Affine>(4), four, {1, 0, 0}, Compose{}, AffineAt{});
  }));
  EXPECT_TRUE(throws_error(ErrorCode::unsupported, "unique: the device cannot skip",
                           [&] { rn::unique(queue, four, Ints(4), {.only_if = Ints(1)}); }));
  const Ints too_many(Index{1} << 32);  // It takes no memory until it is used.
  EXPECT_TRUE(refused("wider", [&] { select_positive(queue, too_many, too_many); }));
}

}  // namespace algorithms
