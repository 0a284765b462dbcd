// Exchanges that fail, are refused or are abandoned.
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <span>
#include <stdexcept>

#include "mpi/fixture.hpp"
#include "runtime/counted_new.hpp"
#include "support/expect_error.hpp"

namespace {
std::atomic<bool> next_send_fails = false;
}

// NOLINTNEXTLINE(readability-identifier-naming): MPI's profiling interface lets a program replace
// it.
int MPI_Isend(const void* buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
              MPI_Request* request) {
  if (next_send_fails.exchange(false)) return MPI_ERR_OTHER;
  return PMPI_Isend(buf, count, datatype, dest, tag, comm, request);
}

namespace runnel::halo_test {
namespace {

using namespace std::chrono_literals;

/// So many points that MPI leaves them with the sender until they are asked for.
constexpr Index wide = 100'000;

void give_up(const mpi::Communicator& ranks) {
  ranks.abandon(std::make_exception_ptr(std::runtime_error("it gave up")));
}

TEST_F(Ranks, ASkippedExchangeFailsItsPeersAndThenAllAndTheNextOneWorks) {
  const HaloPlan plan = chain(ranks, 10, {.queues = {queue}});
  const auto x = plan.make_arrays<Index>();
  const Array<Index> total(1);
  if (is_last()) queue.host_task([] { throw std::runtime_error("a broken task"); });
  const Event exchanged = plan.update(x);
  mpi::all_reduce(ranks, queue, total, Sum{});
  EXPECT_TRUE(throws_error(ErrorCode::task_failed, is_last() ? "a broken task" : "sent no values",
                           [&] { queue.wait(); }));
  if (ranks.rank() >= ranks.size() - 2) {
    EXPECT_THROW(exchanged.wait(), Error);
  }

  queue.fill(x[0].slice(0, 10), 7);
  plan.update(x).wait();
  EXPECT_EQ(to_vector(x[0]).back(), 7);
}

TEST_F(Ranks, AWrongCallOnOneRankFailsTheOthers) {
  const HaloPlan plan = chain(ranks, 10, {.queues = {queue}});
  const Array<Index> x(is_last() ? 3 : plan.pieces()[0].local_count);
  EXPECT_TRUE(throws_error(ErrorCode::invalid_argument, "has 3 points", [&] {
    plan.update(x);
    mpi::all_reduce(ranks, queue, Array<Index>(1), Sum{});
    queue.wait();
  }));
  EXPECT_NO_THROW(ranks.agree(nullptr));
}

TEST_F(Ranks, APlanWhoseRelationLacksARowIsRefusedOnAllRanks) {
  const Index first = Index{4} * ranks.rank();
  const Partition<> owned({Box<>(first, first + 4)});
  const Array<Index> zeros(4);
  const auto refused = [&](const std::string& words, const Relation<>& wrong, Index more) {
    const Relation<> right = mpi::rows_from(first, table(zeros, 1));
    const Partition<> sources({Box<>(first - (is_last() ? more : 0), first + 4)});
    return throws_error(ErrorCode::invalid_argument, "no row for " + words, [&] {
      mpi::make_halo_plan(ranks, owned, is_last() ? wrong : right, sources);
    });
  };
  const std::string before = std::to_string(4 * (ranks.size() - 1) - 1);
  EXPECT_TRUE(refused("1 of its sources, the first of which is " + before,
                      mpi::rows_from(first, table(zeros, 1)), 1));
  EXPECT_TRUE(refused("4", table(zeros, 1), 0));
  EXPECT_TRUE(refused("1", mpi::rows_from(first, csr(zeros, zeros)), 0));
  EXPECT_TRUE(refused("4", Relation<>(), 0));
  Field<Index> clipped;
  clipped.add(zeros.slice(0, 2), Box<>(first, first + 2), Box<>(first, first + 4));
  EXPECT_TRUE(refused("2", pointers(clipped), 0));
  clipped.add(zeros.slice(0, 1), Box<>(first + 3, first + 4), Box<>(first + 2, first + 4));
  EXPECT_TRUE(refused("1", pointers(clipped), 0));
}

TEST_F(Ranks, ABadPlanIsRefusedOnAllRanks) {
  const Relation<> next = affine<1, 1>({1}, 1);
  const Index first = 10 * ranks.rank();
  const Box<> own(first, first + 10);
  EXPECT_TRUE(throws_error(ErrorCode::invalid_argument, "different ranks overlap", [&] {
    mpi::make_halo_plan(ranks, Partition<>({Box<>(is_last() ? first - 1 : first, own.end)}), next);
  }));
  EXPECT_TRUE(throws_error(ErrorCode::invalid_argument, "the pieces overlap", [&] {
    mpi::make_halo_plan(ranks, Partition<>({own, is_last() ? own : Box<>(0, 0)}), next);
  }));
}

TEST_F(Ranks, AllAgreeOnAFailureThatKeptOneFromMakingAPlan) {
  std::exception_ptr failure;
  try {
    if (is_last()) throw Error(ErrorCode::invalid_argument, "a bad mesh");
    chain(ranks, 10, {});
  } catch (...) {
    failure = std::current_exception();
    ranks.abandon(failure);
  }
  EXPECT_TRUE(failure);
  EXPECT_TRUE(
      throws_error(ErrorCode::invalid_argument, "a bad mesh", [&] { ranks.agree(failure); }));
  MPI_Barrier(MPI_COMM_WORLD);
}

TEST(Abandonment, SparesAPlanThatWasMadeBeforeItAndRefusesTheNext) {
  for (int round = 0; round < 30; ++round) {
    const mpi::Communicator ranks(MPI_COMM_WORLD);
    EXPECT_NO_THROW(chain(ranks, 10, {}));
    if (ranks.rank() == round % ranks.size()) give_up(ranks);
    EXPECT_THROW(chain(ranks, 10, {}), std::runtime_error);
  }
}

TEST_F(Ranks, ASendThatMpiRefusesFailsTheOthers) {
  const HaloPlan plan = chain(ranks, 10, {.queues = {queue}});
  const auto x = plan.make_arrays<Index>();
  next_send_fails = is_last();
  plan.update(x);
  mpi::all_reduce(ranks, queue, Array<Index>(1), Sum{});
  EXPECT_TRUE(throws_error(ErrorCode::task_failed, "MPI_Isend", [&] { queue.wait(); }));
}

TEST_F(Ranks, AnExchangeThatRunsOutOfHostMemoryLeavesNothingPending) {
  if (!new_is_counted) GTEST_SKIP() << "operator new is the sanitizer's";
  const HaloPlan plan = chain(ranks, 10, {.queues = {queue}});
  const auto x = plan.make_arrays<Index>();
  if (ranks.rank() == 0) {
    // This rank packs nothing, so the transport is the first to copy the name.
    const std::string name(1 << 20, 'x');
    limit_new(name.size() / 2);
    EXPECT_THROW(plan.update(x, {.name = name}), std::bad_alloc);
    limit_new();
  }
  plan.update(x);
  mpi::all_reduce(ranks, queue, Array<Index>(1), Sum{});
  EXPECT_THROW(queue.wait(), Error);
}

/// The exception that was thrown where the event's failure began.
std::exception_ptr root_cause(Event event) {
  try {
    event.wait();
  } catch (const std::nested_exception& error) {
    return error.nested_ptr();
  }
  return nullptr;
}

TEST_F(Ranks, AllThatIsLostToOneAbandonmentSharesOneFailure) {
  const HaloPlan plan = chain(ranks, 10, {});
  MPI_Barrier(MPI_COMM_WORLD);
  give_up(ranks);
  const Event first = plan.update(plan.make_arrays<Index>(), {.name = "first"});
  EXPECT_TRUE(throws_error(ErrorCode::task_failed, "first failed", [&] { first.wait(); }));
  const Event second = mpi::all_reduce(ranks, queue, Array<Index>(1), Sum{}, {.name = "second"});
  EXPECT_TRUE(throws_error(ErrorCode::task_failed, "first failed", [&] { second.wait(); }));
}

TEST_F(Ranks, AnExchangeSharesTheFailureOfItsOwnRanksWork) {
  const HaloPlan plan =
      chain(ranks, 10, {.queues = {Queue(queue.device(), {.order = Order::dataflow})}});
  const Event broken = queue.host_task([] { throw std::runtime_error("a broken task"); });
  const Event exchanged = plan.update(plan.make_arrays<Index>(), {.after = broken});
  EXPECT_EQ(root_cause(exchanged), root_cause(broken));
  EXPECT_NE(root_cause(broken), nullptr);
}

TEST_F(Ranks, AnAbandonedMessageNeverBringsALaterExchangesValues) {
  const HaloPlan plan = chain(ranks, wide, {.queues = {queue}});
  const auto ones = fill<Index>(plan, [](Index, Index) { return 1; });
  const auto twos = fill<Index>(plan, [](Index, Index) { return 2; });
  if (is_last()) {
    EXPECT_FALSE(plan.update(ones).wait_for(100ms));
    give_up(ranks);
    EXPECT_THROW(queue.wait(), Error);
    plan.update(twos);
    EXPECT_THROW(queue.wait(), Error);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  try {
    if (!is_last()) plan.update(ones).wait();
    EXPECT_EQ(to_vector(ones[0]).back(), 1);
  } catch (const Error& error) {
    EXPECT_NE(std::string(error.what()).find("it gave up"), std::string::npos) << error.what();
  }
  MPI_Barrier(MPI_COMM_WORLD);
}

TEST_F(Ranks, AnAbandonedPlanKeepsItsMemoryForAKernelThatHasYetToPack) {
  const Queue flow(default_device(), {.order = Order::dataflow});
  UserEvent gate;
  {
    const HaloPlan plan = chain(ranks, wide, {.queues = {flow}, .bytes_per_point = sizeof(Index)});
    MPI_Barrier(MPI_COMM_WORLD);
    give_up(ranks);
    const auto x = fill<Index>(plan, [](Index, Index) { return 1; });
    EXPECT_THROW(plan.update(x, {.after = gate.event()}).wait(), Error);
  }
  std::vector<std::span<Index>> blocks(32);
  for (std::span<Index>& block : blocks) {
    block = {static_cast<Index*>(queue.allocate_pinned(wide * sizeof(Index))), wide};
    std::ranges::fill(block, 0);
  }
  gate.trigger();
  EXPECT_THROW(flow.wait(), Error);
  for (const std::span<Index> block : blocks) {
    EXPECT_EQ(std::ranges::count(block, 0), wide);
    queue.free(block.data());
  }
}

TEST_F(Ranks, AForkedChildIsRefusedAndDropsAPlanWithoutHarmToItsParent) {
  HaloPlan plan = chain(ranks, 10, {});
  const auto x = fill<Index>(plan, [](Index piece, Index) { return piece; });
  plan.update(x).wait();
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    const bool refused =
        throws_error(ErrorCode::invalid_state, "forked", [&] { plan.update(x); }) &&
        throws_error(ErrorCode::invalid_state, "forked", [&] { ranks.agree({}); });
    plan = {};
    _exit(refused ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  for (int round = 0; round < 200; ++round) ASSERT_TRUE(plan.update(x).wait_for(60s));
}

}  // namespace
}  // namespace runnel::halo_test
