#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <cstdlib>
#include <future>
#include <numeric>
#include <thread>

#include "halo/model.hpp"
#include "mpi/fixture.hpp"
#include "support/expect_error.hpp"

namespace runnel::halo_test {
namespace {

constexpr unsigned seeds = 12;

/// A model's pieces, dealt out to the ranks in runs of random lengths, some of them empty.
struct Dealt {
  Dealt(const mpi::Communicator& ranks, unsigned seed) : model(seed) {
    Points cuts = {0, model.pieces()};
    while (std::ssize(cuts) <= ranks.size()) cuts.push_back(model.below(model.pieces() + 1));
    std::ranges::sort(cuts);
    first = cuts[ranks.rank()];
    count = cuts[ranks.rank() + 1] - first;

    const auto own = [&](const std::vector<Points>& all) {
      return std::vector(all.begin() + first, all.begin() + first + count);
    };
    std::set<Index> own_rows;
    for (const Points& rows : own(model.sources)) own_rows.insert(rows.begin(), rows.end());
    Points offsets = {0}, indices;
    for (Index row = 0; row < std::ssize(model.rows); ++row) {
      const Points& entries = model.rows[row];
      if (own_rows.contains(row)) indices.insert(indices.end(), entries.begin(), entries.end());
      offsets.push_back(std::ssize(indices));
    }
    plan = mpi::make_halo_plan(ranks, partition_of(own(model.owned)),
                               csr(Array<Index>(offsets), Array<Index>(indices)),
                               partition_of(own(model.sources)),
                               {.queues = queues_for(count, seed % 4 < 2), .bytes_per_point = 16});
    whole = model.plan({});
  }

  Model model;
  Index first, count;
  HaloPlan plan, whole;
};

double rough(Index piece, Index point) { return std::sin(static_cast<double>(piece + 3 * point)); }
Index whole_number(Index piece, Index point) { return (7 * piece + point) % 101; }

TEST_F(Ranks, APlanEqualsThatOfOneProcess) {
  for (unsigned seed = 0; seed < seeds; ++seed) {
    SCOPED_TRACE(seed);
    const Dealt dealt(ranks, seed);
    ASSERT_EQ(std::ssize(dealt.plan.pieces()), dealt.count);
    for (Index k = 0; k < dealt.count; ++k) {
      const HaloPiece& found = dealt.plan.pieces()[k];
      const HaloPiece& expected = dealt.whole.pieces()[dealt.first + k];
      EXPECT_EQ(found.id, expected.id);
      for (const auto set : {&HaloPiece::owned, &HaloPiece::ghosts, &HaloPiece::shared,
                             &HaloPiece::interior, &HaloPiece::boundary}) {
        EXPECT_TRUE(found.*set == expected.*set);
      }
      for (const auto array : {&HaloPiece::points, &HaloPiece::offsets}) {
        EXPECT_EQ(to_vector(found.*array), to_vector(expected.*array));
      }
      for (const auto array :
           {&HaloPiece::indices, &HaloPiece::interior_rows, &HaloPiece::boundary_rows}) {
        EXPECT_EQ(to_vector(found.*array), to_vector(expected.*array));
      }
      for (const auto list : {&HaloPiece::sends, &HaloPiece::receives}) {
        EXPECT_EQ((found.*list).neighbors, (expected.*list).neighbors);
        EXPECT_EQ((found.*list).offsets, (expected.*list).offsets);
        EXPECT_EQ(to_vector((found.*list).indices), to_vector((expected.*list).indices));
      }
    }
  }
}

TEST_F(Ranks, ExchangesEqualThoseOfOneProcessToTheLastBit) {
  const auto run = [](const HaloPlan& plan) {
    std::array values = {fill<double>(plan, rough), fill<double>(plan, whole_number),
                         fill<double>(plan, rough)};
    for (int repeat = 0; repeat < 3; ++repeat) {
      plan.accumulate({values[0], values[1], values[2]});
      plan.update({values[0], values[1]});
    }
    return values;
  };
  for (unsigned seed = 0; seed < seeds; ++seed) {
    SCOPED_TRACE(seed);
    const Dealt dealt(ranks, seed);
    const auto found = run(dealt.plan);
    const auto expected = run(dealt.whole);
    for (std::size_t quantity = 0; quantity < found.size(); ++quantity) {
      for (Index k = 0; k < dealt.count; ++k) {
        EXPECT_EQ(to_vector(found[quantity][k]), to_vector(expected[quantity][dealt.first + k]));
      }
    }
  }
}

TEST_F(Ranks, GroupsGetTheValuesThatTheirPiecesWouldWhateverTheOtherRanksPass) {
  for (unsigned seed = 0; seed < seeds; ++seed) {
    SCOPED_TRACE(seed);
    const Dealt dealt(ranks, seed);
    const HaloPlan& plan = dealt.plan;
    const auto by_piece = fill<double>(plan, rough);
    const auto joined = [&](const HaloGroup& group) {
      std::vector<std::vector<double>> values;
      for (const Array<double>& array : by_piece) values.push_back(to_vector(array));
      return in_group(plan, group, values);
    };
    std::vector<Array<double>> by_group;
    for (const HaloGroup& group : plan.groups()) by_group.emplace_back(joined(group));

    // Even ranks pass their groups while odd ones pass their pieces, and then the reverse.
    for (const int turn : {0, 1}) {
      const auto& arrays = ranks.rank() % 2 == turn ? by_group : by_piece;
      plan.accumulate(arrays);
      plan.update(arrays);
    }
    for (std::size_t g = 0; g < by_group.size(); ++g) {
      EXPECT_EQ(to_vector(by_group[g]), joined(plan.groups()[g]));
    }
  }
}

TEST_F(Ranks, TheKernelsBetweenTwoMessagesGoOutTogether) {
  if (queue.device().kind() == DeviceKind::host) GTEST_SKIP() << "the host has no graphs";
  const HaloPlan plan = chain(ranks, 10, {.queues = {queue}});
  const auto x = fill<Index>(plan, [](Index piece, Index) { return piece; });
  const Array<Index> last = x[0].slice(x[0].size() - 1, x[0].size());
  x[0].prefetch(queue.device()).wait();
  const std::uint64_t before = queue.device().counters().replayed_launches;
  UserEvent gate;  // It keeps a message from arriving before the kernels behind it are submitted.
  queue.depend_on(gate.event());
  for (int step = 0; step < 50; ++step) {
    plan.update(x);
    mpi::all_reduce(ranks, queue, last, Max{});
  }
  gate.trigger();
  queue.wait();
  EXPECT_EQ(to_vector(last)[0], ranks.size() - 1);
  // These kernels all reach a message buffer, so none would be in a graph if that kept it out.
  EXPECT_GT(queue.device().counters().replayed_launches, before);
}

TEST_F(Ranks, AccumulateIsTheTransposeOfUpdate) {
  Index largest = 0;
  for (unsigned seed = 0; seed < seeds; ++seed) {
    const Dealt dealt(ranks, seed);
    const auto x = fill<Index>(dealt.plan, whole_number);
    const auto y = fill<Index>(dealt.plan, [](Index k, Index point) { return (k + point) % 13; });
    const Array<Index> products(2);  // Of U x with y, and of x with the transpose of U times y.
    const auto multiply = [&](int which, Index HaloPiece::*count) {
      for (Index k = 0; k < dealt.count; ++k) {
        const Points left = to_vector(x[k]), right = to_vector(y[k]);
        products.host_write()[which] += std::inner_product(
            left.begin(), left.begin() + dealt.plan.pieces()[k].*count, right.begin(), Index{0});
      }
    };
    dealt.plan.update(x);
    multiply(0, &HaloPiece::local_count);
    dealt.plan.accumulate(y);
    multiply(1, &HaloPiece::owned_count);
    mpi::all_reduce(ranks, queue, products, Sum{});
    const Points sums = to_vector(products);
    EXPECT_EQ(sums[0], sums[1]) << "seed " << seed;
    largest = std::max(largest, sums[0]);
  }
  EXPECT_GT(largest, 0);
}

TEST_F(Ranks, AnExchangeTakesNoMemoryAndSendsOnlyTheValues) {
  const HaloPlan plan = chain(ranks, 1000, {.queues = {queue}});
  const auto x = fill<double>(plan, rough);
  plan.update(x).wait();
  const std::uint64_t allocations = queue.device().counters().allocations;
  const std::uint64_t sent = ranks.bytes_sent();
  for (int repeat = 0; repeat < 10; ++repeat) plan.update(x);
  queue.wait();
  EXPECT_EQ(queue.device().counters().allocations, allocations);
  EXPECT_EQ(ranks.bytes_sent() - sent, ranks.rank() == 0 ? 0 : sizeof(double) * 10 * 1000);
}

TEST_F(Ranks, InteriorWorkEndsWhileAnExchangeWaitsForItsPeer) {
  const HaloPlan plan = chain(ranks, 10, {});
  const auto x = fill<Index>(plan, whole_number);
  UserEvent gate;
  const Event exchanged = plan.update(x, {.after = is_last() ? gate.event() : Event()});
  queue.copy(Array<Index>(10), x[0].slice(0, 10)).wait();
  if (ranks.rank() >= ranks.size() - 2) {
    EXPECT_FALSE(exchanged.done());
  }
  ranks.agree(nullptr);
  gate.trigger();
  exchanged.wait();
}

TEST_F(Ranks, PlansMatchWhicheverIsReadyFirst) {
  const HaloPlan early = chain(ranks, 5, {}), late = chain(ranks, 5, {});
  const auto x = fill<Index>(early, [](Index piece, Index) { return piece; });
  const auto y = fill<Index>(late, [](Index piece, Index) { return piece + 100; });
  UserEvent gate;
  const Event held = early.update(x, {.after = is_last() ? gate.event() : Event()});
  late.update(y).wait();
  gate.trigger();
  held.wait();
  const int source = std::min(ranks.rank() + 1, ranks.size() - 1);
  EXPECT_EQ(to_vector(x[0]).back(), source);
  EXPECT_EQ(to_vector(y[0]).back(), source + 100);
}

TEST_F(Ranks, ExchangesOfOnePlanMatchInTheOrderSubmittedWhicheverIsReadyFirst) {
  const HaloPlan plan =
      chain(ranks, 5, {.queues = {Queue(queue.device(), {.order = Order::dataflow})}});
  const auto x = fill<Index>(plan, [](Index piece, Index) { return piece; });
  const auto y = fill<Index>(plan, [](Index piece, Index) { return piece + 100; });
  UserEvent gate;
  plan.update(x, {.after = is_last() ? gate.event() : Event()});
  (void)plan.update(y).wait_for(std::chrono::milliseconds(20));
  gate.trigger();
  const int source = std::min(ranks.rank() + 1, ranks.size() - 1);
  EXPECT_EQ(to_vector(x[0]).back(), source);
  EXPECT_EQ(to_vector(y[0]).back(), source + 100);
  plan.pieces()[0].queue.wait();
}

TEST_F(Ranks, AnyNumberOfExchangesMayWaitBehindAUserEvent) {
  const HaloPlan plan = chain(ranks, 5, {.queues = {queue}});
  const auto x = fill<Index>(plan, [](Index piece, Index) { return piece == 0 ? 0 : 1; });
  UserEvent gate;
  queue.depend_on(gate.event());
  constexpr Index before = 600, after = 100;
  for (Index i = 0; i < before + after; ++i) {
    if (i == before) gate.trigger();
    plan.accumulate(x);
  }
  queue.wait();
  EXPECT_EQ(to_vector(x[0]).front(), ranks.rank() < 2 ? ranks.rank() : 1 + before + after);
}

TEST_F(Ranks, AnotherThreadMaySubmitWhileTheMainOneWaits) {
  const HaloPlan plan = chain(ranks, 100'000, {});
  const auto x = fill<Index>(plan, [](Index piece, Index) { return piece; });
  Queue(Device()).host_task([&] { plan.update(x).wait(); }).wait();
  EXPECT_EQ(to_vector(x[0]).back(), std::min(ranks.rank() + 1, ranks.size() - 1));
}

TEST_F(Ranks, UnderThreadMultipleMessagesMoveWhileTheMainThreadIsElsewhere) {
  int level = 0;
  MPI_Query_thread(&level);
  if (level != MPI_THREAD_MULTIPLE) GTEST_SKIP() << "MPI_THREAD_MULTIPLE was not asked for";
  const HaloPlan plan = chain(ranks, 10, {.queues = {queue}});
  const auto x = fill<Index>(plan, [](Index piece, Index) { return piece; });
  UserEvent gate;
  plan.update(x, {.after = gate.event()});
  std::promise<Index> last;
  queue.host_task([&last, values = x[0].read()] { last.set_value(values[values.size() - 1]); });
  gate.trigger();
  EXPECT_EQ(last.get_future().get(), std::min(ranks.rank() + 1, ranks.size() - 1));
  queue.wait();
}

TEST_F(Ranks, BelowThreadMultipleOnlyTheMainThreadMovesMessagesAndPollingIsEnough) {
  int level = 0;
  MPI_Query_thread(&level);
  if (level == MPI_THREAD_MULTIPLE) GTEST_SKIP() << "MPI_THREAD_MULTIPLE was asked for";
  const HaloPlan plan = chain(ranks, 10, {.queues = {queue}});
  const auto x = fill<Index>(plan, [](Index piece, Index) { return piece; });
  UserEvent gate;
  const Event exchanged = plan.update(x, {.after = gate.event()});
  std::thread([&] {
    gate.trigger();
    EXPECT_TRUE(!exchanged.wait_for(std::chrono::milliseconds(20)) || is_last());
  }).join();
  while (!exchanged.done()) std::this_thread::yield();
  EXPECT_EQ(to_vector(x[0]).back(), std::min(ranks.rank() + 1, ranks.size() - 1));
}

TEST_F(Ranks, APlanMayBeDroppedWhileItsExchangeIsPending) {
  std::vector<Array<Index>> x;
  Event end;
  {
    const HaloPlan plan = chain(mpi::Communicator(MPI_COMM_WORLD), 100'000, {});
    x = fill<Index>(plan, [](Index piece, Index) { return piece; });
    end = plan.update(x);
  }
  end.wait();
  EXPECT_EQ(to_vector(x[0]).back(), std::min(ranks.rank() + 1, ranks.size() - 1));
}

TEST_F(Ranks, ExchangesRunInAReplayAndOnABorrowedQueue) {
  for (const Queue& chosen : {queue, Queue::borrow(nullptr, queue.device())}) {
    const HaloPlan plan = chain(ranks, 10, {.queues = {chosen}});
    const auto x = plan.make_arrays<Index>();
    Replay replay;
    for (Index step = 0; step < 5; ++step) {
      replay([&] {
        chosen.fill(x[0].slice(0, 10), step);
        plan.update(x);
      });
      EXPECT_EQ(to_vector(x[0]).back(), step);
    }
    chosen.wait();
  }
}

TEST_F(Ranks, DeviceMemoryGoesStraightToAnMpiThatTakesIt) {
  const Queue emulated(find_device("emulated"));  // Whose memory any MPI can read.
  setenv("RUNNEL_GPU_AWARE_MPI", "on", 1);
  const HaloPlan plan = chain(ranks, 1000, {.queues = {emulated}});
  setenv("RUNNEL_GPU_AWARE_MPI", "perhaps", 1);
  EXPECT_TRUE(
      throws_error(ErrorCode::invalid_argument, "auto, on, off", [&] { chain(ranks, 1000, {}); }));
  unsetenv("RUNNEL_GPU_AWARE_MPI");
  const auto x = fill<Index>(plan, [](Index piece, Index) { return piece; });
  plan.update(x).wait();
  EXPECT_EQ(to_vector(x[0]).back(), std::min(ranks.rank() + 1, ranks.size() - 1));
}

struct Append {
  Index operator()(Index left, Index right) const {
    return (left << std::bit_width(static_cast<std::uint64_t>(right))) | right;
  }
};

TEST_F(Ranks, AllReduceCombinesInTheOrderOfTheRanksAndOfTheQueue) {
  const Array<Index> values(1000);
  queue.fill(values, ranks.rank() + 1);
  mpi::all_reduce(ranks, queue, values.slice(1, 1000), Append{});
  mpi::all_reduce(ranks, Queue(), values.slice(0, 2), Sum{});
  Index appended = 0;
  for (int rank = 0; rank < ranks.size(); ++rank) appended = Append{}(appended, rank + 1);
  Points expected(1000, appended);
  expected[0] = ranks.size() * (ranks.size() + 1) / 2;
  expected[1] *= ranks.size();
  EXPECT_EQ(to_vector(values), expected);
}

// It takes about 12 GiB with two ranks, so it runs only with --gtest_also_run_disabled_tests.
TEST_F(Ranks, DISABLED_AMessageMayExceedTwoGibibytes) {
  constexpr Index points = 2100, words = 1 << 17;
  const HaloPlan plan = chain(ranks, points, {.queues = {queue}, .bytes_per_point = 8 * words});
  const Index count = plan.pieces()[0].local_count;
  const Array<Index, 2> x({count, words});
  for (Index i = 0; ranks.rank() > 0 && i < points; ++i) queue.fill(x.slice(i, i + 1), i);
  plan.update(x).wait();
  for (Index i = points; i < count; i += 99) {
    EXPECT_EQ(x.slice(i, i + 1).host_read()(0, words - 1), i - points);
  }
}

}  // namespace
}  // namespace runnel::halo_test
