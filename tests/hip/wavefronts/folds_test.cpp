// The reductions of loops, and the reductions and scans of teams, as compiled for a GPU.
#include <gtest/gtest.h>

#include <numeric>
#include <vector>

#include "runnel/detail/gpu_fold.hpp"
#include "runnel/detail/gpu_team.hpp"

namespace {

using namespace runnel::detail;
using runnel::Index;

/// Composing these does not commute, so a result shows the order of its parts.
struct Affine {
  std::uint32_t factor, term;
  bool operator==(const Affine&) const = default;
};

struct Compose {
  Affine operator()(Affine a, Affine b) const {
    return {a.factor * b.factor, a.term * b.factor + b.term};
  }
};

Affine map_at(Index i) {
  const auto number = static_cast<std::uint32_t>(i);
  return {2 * number + 3, number * number + 1};
}
Index number_at(Index i) { return i * i + 1; }

constexpr Affine identity{1, 0};

/// The fold of all before each index, and then of all.
template <class T, class Combine>
std::vector<T> folds_before(Index count, T start, Combine combine, T (*value_at)(Index)) {
  std::vector<T> folds{start};
  for (Index i = 0; i < count; ++i) folds.push_back(combine(folds.back(), value_at(i)));
  return folds;
}

/// The parameters are the width of a wavefront, and the threads of a block.
class Wavefronts : public testing::TestWithParam<std::tuple<unsigned, unsigned>> {
 protected:
  static constexpr std::array<Index, 12> counts{0,  1,  31, 32,  33,   63,
                                                64, 65, 97, 300, 1025, 20'011};

  static void launch(unsigned blocks, const std::function<void()>& kernel) {
    wavefronts::launch(std::get<0>(GetParam()), blocks, std::get<1>(GetParam()), kernel);
  }

  template <class T, class Combine>
  static void check_grid(T start, Combine combine, T (*value_at)(Index)) {
    std::vector<std::byte> scratch(4096);
    for (const Index count : counts) {
      for (const unsigned blocks : {1, 3, 40}) {
        if (blocks * std::get<1>(GetParam()) > 4000) continue;
        T result{};
        const KernelHeader header{.count = count, .scratch = scratch.data(), .result = &result};
        launch(blocks, [&] {
          if (begin_kernel(header)) fold_grid(header, count, start, combine, value_at);
        });
        EXPECT_TRUE(result == folds_before(count, start, combine, value_at).back())
            << count << " in " << blocks;
      }
    }
  }

  template <class T, class Combine>
  static void check_team(T start, Combine combine, T (*value_at)(Index)) {
    for (const Index count : counts) {
      const std::vector<T> expected = folds_before(count, start, combine, value_at);
      std::vector<T> scanned(count + 1, expected.back());
      unsigned right_totals = 0;
      launch(1, [&] {
        const T reduced = team_reduce({}, count, start, combine, value_at);
        const T total = team_scan({}, count, start, combine, value_at,
                                  [&](Index i, T before) { scanned[i] = before; });
        right_totals += reduced == expected.back() && total == expected.back() ? 1 : 0;
      });
      EXPECT_EQ(right_totals, std::get<1>(GetParam())) << count;
      EXPECT_TRUE(scanned == expected) << count;
    }
  }
};

TEST_P(Wavefronts, AGridAddsEveryValueOnce) { check_grid<Index>(0, runnel::Sum{}, number_at); }
TEST_P(Wavefronts, AGridKeepsTheOrder) { check_grid(identity, Compose{}, map_at); }
TEST_P(Wavefronts, ATeamAddsEveryValueOnce) { check_team<Index>(0, runnel::Sum{}, number_at); }
TEST_P(Wavefronts, ATeamKeepsTheOrder) { check_team(identity, Compose{}, map_at); }

TEST_P(Wavefronts, EachWarpVotesAloneEvenAfterABranch) {
  unsigned wrong = 0;
  launch(1, [&] {
    const unsigned warp = threadIdx.x / 32, lane = threadIdx.x % 32;
    for (unsigned round = 0; round <= warp % 3; ++round) {
      wrong += warp_ballot(lane == (warp + round) % 32) == 1U << (warp + round) % 32 ? 0 : 1;
    }
    wrong += shuffle_from(threadIdx.x, 5) == 32 * warp + 5 ? 0 : 1;
  });
  EXPECT_EQ(wrong, 0U);
}

INSTANTIATE_TEST_SUITE_P(, Wavefronts,
                         testing::Combine(testing::Values(64, 32),
                                          testing::Values(32, 64, 96, 256, 1024)));

}  // namespace
