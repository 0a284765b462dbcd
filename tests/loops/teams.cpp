#include <gtest/gtest.h>

#include <cmath>
#include <runnel/atomic.hpp>
#include <runnel/replay.hpp>
#include <runnel/teams.hpp>

#include "loops/affine.hpp"
#include "support/expect_error.hpp"

namespace {

namespace rn = runnel;
using rn::ErrorCode;
using rn::Index;

/// Team t works on the first lengths[t] indices.
struct FoldAndScan {
  RUNNEL_FN void operator()(const rn::Team& team) const {
    const Index t = team.index();
    const Index sum = team.reduce(lengths[t], Index{7}, rn::Sum{}, [](Index i) { return i; });
    const Affine fold = team.reduce(lengths[t], Affine{3, 1, 0}, Compose{}, AffineAt{});
    const Affine total = team.scan(lengths[t], Affine{3, 1, 0}, Compose{}, AffineAt{},
                                   [&](Index i, const Affine& before) { scans(t, i) = before; });
    // Every thread has the results, so the last one stores them.
    if (team.rank() != team.size() - 1) return;
    sums[t] = sum;
    folds(t, 0) = fold;
    folds(t, 1) = total;
  }
  rn::View<const Index> lengths;
  rn::View<Index> sums;
  rn::View<Affine, 2> folds, scans;
};

TEST(Team, ReducesAndScansInOrder) {
  const std::vector<Index> lengths{0, 1, 3, 31, 32, 33, 97, 256, 1025, 4099};
  const auto teams = static_cast<Index>(lengths.size());
  for (const int size : {0, 32, 96, 1024}) {
    const rn::Array<Index> sums(teams);
    const rn::Array<Affine, 2> folds({teams, 2}), scans({teams, lengths.back() + 1});
    rn::Queue().parallel_for(rn::Teams{.count = teams, .size = size},
                             FoldAndScan{rn::Array<Index>(lengths).read(), sums.overwrite(),
                                         folds.overwrite(), scans.write()});
    const auto found_folds = folds.host_read(), found_scans = scans.host_read();
    for (Index t = 0; t < teams; ++t) {
      Affine expected{3, 1, 0};
      for (Index i = 0; i < lengths[t]; ++i) {
        ASSERT_EQ(found_scans(t, i), expected) << i << " of " << lengths[t];
        expected = composed(i, i + 1, expected);
      }
      EXPECT_EQ(found_scans(t, lengths[t]), Affine{});
      EXPECT_EQ(found_folds(t, 0), expected) << lengths[t];
      EXPECT_EQ(found_folds(t, 1), expected) << lengths[t];
      EXPECT_EQ(sums.host_read()[t], 7 + lengths[t] * (lengths[t] - 1) / 2);
    }
  }
}

/// Transposes each team's 5 by 67 values through shared memory, and adds the team's index.
struct Transpose {
  static constexpr Index rows = 5, columns = 67;
  static constexpr std::size_t bytes = 8 + rows * columns * sizeof(double);

  RUNNEL_FN void operator()(const rn::Team& team) const {
    char* const index = team.shared<char>(1);
    double* const tile = team.shared<double>(rows * columns);
    team.once([&] { *index = static_cast<char>(team.index()); });
    team.for_each(rn::Box<2>({0, -1}, {rows, columns - 1}), [&](Index i, Index j) {
      tile[i * columns + j + 1] = static_cast<double>(1000 * i + j + 1);
    });
    if (has_barrier) team.barrier();
    team.for_each(rn::Box<2>({0, 0}, {columns, rows}), [&](rn::Point<2> p) {
      to(team.index(), p[0], p[1]) += tile[p[1] * columns + p[0]] + *index;
    });
  }

  /// How many values are not what so many loops should leave.
  static Index count_wrong(const rn::Array<double, 3>& array, int loops) {
    const auto found = array.host_read();
    Index wrong = 0;
    for (Index t = 0; t < array.extent(0); ++t) {
      for (Index j = 0; j < columns; ++j) {
        for (Index i = 0; i < rows; ++i) {
          wrong += found(t, j, i) == static_cast<double>(loops * (1000 * i + j + t)) ? 0 : 1;
        }
      }
    }
    return wrong;
  }

  rn::View<double, 3> to;
  bool has_barrier = true;
};

TEST(Team, SharesMemoryAcrossABarrierInRepeatedSteps) {
  const rn::Queue queue;
  for (const Index count : {0, 1, 9}) {
    const rn::Array<double, 3> to({count, Transpose::columns, Transpose::rows});
    rn::Replay replay;
    for (int step = 0; step < 4; ++step) {
      replay([&] {
        // The second is more than a GPU gives a block unasked.
        for (const std::size_t bytes : {Transpose::bytes, std::size_t{60} << 10}) {
          queue.parallel_for(rn::Teams{.count = count, .shared_bytes = bytes},
                             Transpose{to.write()});
        }
      });
    }
    EXPECT_EQ(Transpose::count_wrong(to, 8), 0);
  }
}

struct AffineOfTeam {
  RUNNEL_FN Affine operator()(const rn::Team& team) const {
    team.for_each(rn::Box<>(5, 8), [&](Index i) { rn::atomic_add(total[0], i * team.count()); });
    return team.rank() == 0 ? AffineAt{}(team.index()) : Affine{};
  }
  rn::View<Index> total;
};

TEST(Teams, AreReducedInOrder) {
  const rn::Queue queue;
  for (const Index count : {0, 1, 301}) {
    const rn::Array<Index> total(1);
    const auto fold =
        queue.reduce(rn::Teams{count}, Affine{1, 0, 0}, Compose{}, AffineOfTeam{total.write()});
    EXPECT_EQ(fold.get(), composed(0, count));
    EXPECT_EQ(total.host_read()[0], 18 * count * count);
  }
}

TEST(Teams, RefuseWhatNoDeviceHas) {
  const rn::Queue queue;
  const auto refused = [&](rn::Teams teams, const char* words) {
    return throws_error(ErrorCode::invalid_argument, words,
                        [&] { queue.parallel_for(teams, Transpose{}); });
  };
  EXPECT_TRUE(refused({.count = -1}, "negative"));
  EXPECT_TRUE(refused({.count = 1, .size = 48}, "multiple of 32"));
  EXPECT_TRUE(refused({.count = 1, .shared_bytes = 1 << 20}, "shared memory"));

  const rn::Array<Index> total(1);
  EXPECT_TRUE(throws_error(ErrorCode::invalid_argument, "2 elements", [&] {
    queue.reduce_into(rn::Array<Affine>(2), rn::Teams{3}, {1, 0, 0}, Compose{},
                      AffineOfTeam{total.write()});
  }));
  EXPECT_EQ(total.host_read()[0], 0);
}

TEST(Team, FailsIfItTakesMoreSharedMemoryThanItHas) {
  const rn::Queue queue;
  if (queue.device().is_gpu()) GTEST_SKIP() << "it would lose the GPU";
  const rn::Array<double, 3> to({2, Transpose::columns, Transpose::rows});
  queue.parallel_for(rn::Teams{.count = 2, .shared_bytes = Transpose::bytes - 1},
                     Transpose{to.write()});
  EXPECT_TRUE(
      throws_error(ErrorCode::task_failed, "raise Teams::shared_bytes", [&] { queue.wait(); }));
}

/// The last team reads shared memory that only those before it have set, or leaves a thread out of
/// a barrier.
struct Careless {
  RUNNEL_FN void operator()(const rn::Team& team) const {
    double* const value = team.shared<double>(1);
    const bool is_last = team.index() == team.count() - 1;
    if (!is_last) team.once([&] { *value = 1; });
    if (!is_last || team.rank() != absent_rank) team.barrier();
    team.once([&] { seen[team.index()] = *value; });
  }
  rn::View<double> seen;
  int absent_rank = -1;
};

TEST(EmulatedTeam, ShowsMistakes) {
  const rn::Queue queue;
  if (queue.device().kind() != rn::DeviceKind::emulated) GTEST_SKIP() << "nothing else does";
  const rn::Array<double, 3> to({1, Transpose::columns, Transpose::rows});
  queue.parallel_for(rn::Teams{.count = 1, .shared_bytes = Transpose::bytes},
                     Transpose{to.write(), false});
  EXPECT_GT(Transpose::count_wrong(to, 1), 0);

  const rn::Teams two{.count = 2, .shared_bytes = sizeof(double)};
  const rn::Array<double> seen(2);
  queue.parallel_for(two, Careless{seen.overwrite()});
  EXPECT_EQ(seen.host_read()[0], 1);
  EXPECT_TRUE(std::isnan(seen.host_read()[1]));

  for (int rank = 0; rank < 4; ++rank) {
    queue.parallel_for(two, Careless{seen.overwrite(), rank});
    EXPECT_TRUE(
        throws_error(ErrorCode::task_failed, "team 1 do not all reach", [&] { queue.wait(); }));
  }
}

}  // namespace
