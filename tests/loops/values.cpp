// Tuples in reductions, and random numbers.
#include <gtest/gtest.h>

#include <runnel/queue.hpp>
#include <runnel/random.hpp>

#include "loops/affine.hpp"
#include "support/expect_error.hpp"

namespace values {

namespace rn = runnel;
using rn::Index;

struct Three {
  RUNNEL_FN auto operator()(Index i) const {
    return rn::Tuple{static_cast<int>(i), static_cast<float>(i % 101), AffineAt{}(i)};
  }
};

TEST(Each, ReducesEachPlaceWithItsOwnOperation) {
  const rn::Queue queue;
  const rn::Each each{rn::Sum{}, rn::Max{}, Compose{}};
  static_assert(!std::is_base_of_v<rn::Commutative, std::remove_const_t<decltype(each)>>);
  for (const Index count : {0, 1, 77, 100'003}) {
    const auto [sum, most, fold] =
        queue.reduce(count, rn::Tuple{Index{4}, -1.0, Affine{1, 0, 0}}, each, Three{}).get();
    EXPECT_EQ(sum, 4 + count * (count - 1) / 2);
    EXPECT_EQ(most, std::min<Index>(count - 1, 100));
    EXPECT_EQ(fold, composed(0, count));
  }
  EXPECT_TRUE(throws_error(rn::ErrorCode::invalid_argument, "identity", [&] {
    queue.reduce(1, rn::Tuple{Index{0}, 0.0, Affine{2, 0, 0}}, each, Three{});
  }));
}

struct Product : rn::Commutative {
  RUNNEL_FN unsigned operator()(unsigned a, unsigned b) const { return a * b; }
};
struct Odd {
  RUNNEL_FN unsigned operator()(Index i) const { return 2 * static_cast<unsigned>(i) + 1; }
};

TEST(Commutative, OperationOfTheUsersStillNeedsItsIdentity) {
  const rn::Queue queue;
  unsigned expected = 1;
  for (Index i = 0; i < 70'001; ++i) expected *= Odd{}(i);
  EXPECT_EQ(queue.reduce(70'001, 1U, Product{}, Odd{}).get(), expected);
  EXPECT_TRUE(throws_error(rn::ErrorCode::invalid_argument, "identity",
                           [&] { queue.reduce(1, 3U, Product{}, Odd{}); }));
}

struct DrawThree {
  RUNNEL_FN void operator()(Index i) const {
    rn::Random random(seed, i - 2, 7);
    for (int draw = 0; draw < 3; ++draw) drawn(i, draw) = random.bits();
  }
  rn::View<std::uint64_t, 2> drawn;
  std::uint64_t seed;
};

TEST(Random, IsPhiloxOfItsArgumentsOnEveryDevice) {
  const rn::Array<std::uint64_t, 2> drawn({5, 3});
  rn::Queue().parallel_for(5, DrawThree{drawn.overwrite(), 0x1111111122222222});
  const auto found = drawn.host_read();
  for (Index i = 0; i < 5; ++i) {
    for (std::uint32_t draw = 0; draw < 3; ++draw) {
      const auto words =
          r123::Philox4x32()({{draw / 2, 7, static_cast<std::uint32_t>(i - 2), i < 2 ? ~0U : 0U}},
                             {{0x22222222, 0x11111111}});
      EXPECT_EQ(found(i, draw), words[draw % 2 * 2] | std::uint64_t{words[draw % 2 * 2 + 1]} << 32);
    }
  }
}

struct Moments {
  RUNNEL_FN auto operator()(Index i) const {
    rn::Random random(1, i);
    const double uniform = random.uniform(), normal = random.normal();
    return rn::Tuple{uniform, uniform, normal, normal * normal};
  }
};

TEST(Random, HasTheMomentsOfItsDistributions) {
  constexpr Index count = 100'000;
  const rn::Each each{rn::Max{}, rn::Sum{}, rn::Sum{}, rn::Sum{}};
  const auto [largest, uniform, normal, squares] =
      rn::Queue().reduce(count, rn::Tuple{0.0, 0.0, 0.0, 0.0}, each, Moments{}).get();
  EXPECT_TRUE(0.999 < largest && largest < 1) << largest;
  EXPECT_NEAR(uniform / count, 0.5, 0.004);  // Each margin is four standard deviations or more.
  EXPECT_NEAR(normal / count, 0, 0.013);
  EXPECT_NEAR(squares / count, 1, 0.018);
}

}  // namespace values
