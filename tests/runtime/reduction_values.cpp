// What a reduction makes of its start value and of NaN, and the functions that Min and Max use.
#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <runnel/atomic.hpp>
#include <runnel/min_max.hpp>
#include <runnel/queue.hpp>

#include "support/expect_error.hpp"

namespace reduction_values {

namespace rn = runnel;
using rn::Index;

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
constexpr Index counts[] = {0, 1, 2, 31, 33, 64, 257, 1025, 4097, 70'001, 1'000'003};

struct One {
  RUNNEL_FN Index operator()(Index /*i*/) const { return 1; }
};

/// It has state, so its start value cannot be checked.
struct AddModulo {
  RUNNEL_FN Index operator()(Index a, Index b) const { return (a + b) % modulus; }
  Index modulus;
};

TEST(StartValue, CountsOnce) {
  const rn::Queue queue;
  for (const Index count : counts) {
    for (const int block_size : {0, 32, 96, 1024}) {
      const rn::LaunchOptions options{.block_size = block_size};
      EXPECT_EQ(queue.reduce(count, Index{100}, rn::Sum{}, One{}, options).get(), 100 + count);
      EXPECT_EQ(queue.reduce(count, Index{100}, AddModulo{1009}, One{}, options).get(),
                (100 + count) % 1009);
    }
  }
}

Index add_with_a_lambda(Index start) {
  const auto add = [] RUNNEL_FN(Index a, Index b) { return a + b; };
  return rn::Queue().reduce(10, start, add, One{}).get();
}

struct Multiply {
  RUNNEL_FN double operator()(double a, double b) const { return a * b; }
};
struct Two {
  RUNNEL_FN double operator()(Index /*i*/) const { return 2; }
};

TEST(StartValue, OfTheUsersOperationIsRefusedIfPlainlyNotNeutral) {
  const auto refuses = [](auto call) {
    return throws_error(rn::ErrorCode::invalid_argument, "not the operation's identity", call);
  };
  EXPECT_TRUE(refuses([] { add_with_a_lambda(5); }));
  EXPECT_EQ(add_with_a_lambda(0), 10);
  EXPECT_TRUE(refuses([] { rn::Queue().reduce(10, 3.0, Multiply{}, Two{}); }));
  EXPECT_EQ(rn::Queue().reduce(10, 1.0, Multiply{}, Two{}).get(), 1024);
}

/// Ordinary numbers, but NaN at two places.
struct Spoilt {
  RUNNEL_FN double operator()(Index i) const {
    return i == first || i == second ? nan : static_cast<double>(i % 97);
  }
  Index first, second;
  double nan = not_a_number;
};
struct IndexedSpoilt {
  RUNNEL_FN rn::Indexed<double> operator()(Index i) const { return {values(i), i}; }
  Spoilt values;
};

TEST(NotANumber, WinsEveryExtremeAtItsFirstPlace) {
  const rn::Queue queue;
  for (const Index count : {1, 33, 70'001}) {
    for (const Index first : {Index{0}, count / 2, count - 1}) {
      const Spoilt values{first, count - 1};
      EXPECT_TRUE(std::isnan(queue.reduce(count, 1e300, rn::Min{}, values).get()));
      EXPECT_TRUE(std::isnan(queue.reduce(count, -1e300, rn::Max{}, values).get()));
      using Found = rn::Indexed<double>;
      for (const Found found :
           {queue.reduce(count, Found{1e300, -1}, rn::ArgMin{}, IndexedSpoilt{values}).get(),
            queue.reduce(count, Found{-1e300, -1}, rn::ArgMax{}, IndexedSpoilt{values}).get()}) {
        EXPECT_TRUE(std::isnan(found.value));
        EXPECT_EQ(found.index, first);
      }
    }
  }
}

struct Bound {
  RUNNEL_FN void operator()(Index i) const {
    const double value = values(i);
    out(i, 0) = rn::min(value, 5.0);
    out(i, 1) = rn::max(5.0, value);
    out(i, 2) = rn::clamp(value, 3.0, 7.0);
    rn::atomic_min(extremes[0], value);
    rn::atomic_max(extremes[1], value);
  }
  Spoilt values;
  rn::View<double, 2> out;
  rn::View<double> extremes;
};

TEST(MinMaxClamp, WorkInBodiesAndKeepNotANumber) {
  static_assert(rn::clamp(9, 1, 4) == 4 && rn::min(2, 3) == 2 && rn::max(2, 3) == 3);
  const rn::Array<double, 2> out({10, 3});
  const rn::Array<double> extremes(2);
  rn::Queue().parallel_for(10, Bound{{4, 4}, out.overwrite(), extremes.write()});
  const auto got = out.host_read();
  for (int i = 0; i < 10; ++i) {
    if (i == 4) continue;
    EXPECT_EQ(got(i, 0), std::min(i, 5));
    EXPECT_EQ(got(i, 1), std::max(i, 5));
    EXPECT_EQ(got(i, 2), std::min(std::max(i, 3), 7));
  }
  for (int column = 0; column < 3; ++column) EXPECT_TRUE(std::isnan(got(4, column)));
  for (const double extreme : extremes.host_read()) EXPECT_TRUE(std::isnan(extreme));
}

}  // namespace reduction_values
