// Exchanges and all-reduces among blocking MPI calls of the program's own. One rank goes straight
// into such a call, which the others join only once they have its values.
#include <future>
#include <stdexcept>
#include <thread>

#include "mpi/fixture.hpp"
#include "support/expect_error.hpp"

namespace runnel::halo_test {
namespace {

/// More than MPI sends unasked, and more than travels in an all-reduce's first message.
constexpr Index many = 50'000;

class Posting : public Ranks {
 protected:
  [[nodiscard]] Index next_rank() const { return std::min(ranks.rank() + 1, ranks.size() - 1); }
  [[nodiscard]] static Index piece_number(Index piece, Index /*point*/) { return piece; }
};

TEST_F(Posting, AnExchangeGoesOutBehindItsLoopsAndEarlierExchanges) {
  for (const Queue& chosen : {queue, Queue(queue.device(), {.order = Order::dataflow})}) {
    const HaloPlan plan = chain(ranks, many, {.queues = {chosen}});
    const auto x = plan.make_arrays<Index>();
    for (Index step = 0; step < 30; ++step) {
      chosen.fill(x[0].slice(0, many), step);
      plan.update(x);
      if (is_last() || step % 3 != 2) continue;
      EXPECT_EQ(to_vector(x[0]).back(), step);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    chosen.wait();
  }
}

TEST_F(Posting, ARankThatOnlyReceivesHasAskedForItsValues) {
  const HaloPlan plan = chain(ranks, many, {.queues = {queue}, .bytes_per_point = sizeof(Index)});
  const auto x = fill<Index>(plan, piece_number), y = fill<Index>(plan, piece_number);
  const Event end = plan.update({x, y});  // It takes two trips.
  if (ranks.rank() != 0) end.wait();
  MPI_Barrier(MPI_COMM_WORLD);
  EXPECT_EQ(to_vector(y[0]).back(), next_rank());
}

TEST_F(Posting, AllReducesOfAnySizeGoOutBehindAnExchange) {
  const HaloPlan plan = chain(ranks, 10, {.queues = {queue}});
  const auto x = plan.make_arrays<Index>();
  for (const Index count : {Index{1}, Index{128}, Index{129}, many}) {
    const Array<Index> values(count);
    queue.fill(values, 1);
    plan.update(x);
    mpi::all_reduce(ranks, queue, values, Sum{});
    const Event end = mpi::all_reduce(ranks, queue, values, Sum{});
    if (!is_last()) end.wait();
    MPI_Barrier(MPI_COMM_WORLD);
    EXPECT_EQ(to_vector(values), Points(count, Index{ranks.size()} * ranks.size()));
  }
}

TEST_F(Posting, TheCauseOfAFailedAllReduceGoesOutWithIt) {
  for (const Index count : {Index{1}, many}) {
    UserEvent input;
    input.fail(std::make_exception_ptr(std::runtime_error("no input")));
    const Event end = mpi::all_reduce(ranks, queue, Array<Index>(count), Sum{},
                                      {.after = is_last() ? input.event() : Event()});
    if (!is_last()) {
      EXPECT_TRUE(throws_error(ErrorCode::task_failed, "no input", [&] { end.wait(); }));
    }
    MPI_Barrier(MPI_COMM_WORLD);
    EXPECT_THROW(queue.wait(), Error);
  }
}

TEST_F(Posting, CallsBehindAHostTaskReturnWhileItRuns) {
  const HaloPlan plan = chain(ranks, 10, {.queues = {queue}}), other = chain(ranks, 10, {});
  const auto x = fill<Index>(plan, piece_number);
  std::promise<void> go;
  queue.host_task([&] { go.get_future().wait(); });
  const Event first = plan.update(x);
  other.update(x);
  mpi::all_reduce(ranks, Queue(), x[0].slice(0, 1), Max{}, {.after = first});
  const Event last = mpi::all_reduce(ranks, queue, x[0].slice(1, 2), Max{});
  EXPECT_FALSE(first.done());
  go.set_value();
  last.wait();
  EXPECT_EQ(to_vector(x[0]).front(), ranks.size() - 1);
  EXPECT_EQ(to_vector(x[0]).back(), next_rank());
}

TEST_F(Posting, CallsBehindAnOpenAccessReturnWhileItIsOpen) {
  const HaloPlan plan = chain(ranks, 10, {.queues = {queue}});
  const auto x = fill<Index>(plan, piece_number);
  const Array<Index> held(1), total(1);
  std::promise<void> opened, go;
  std::jthread holder([&] {
    const auto access = held.host_write();
    opened.set_value();
    go.get_future().wait();
    access[0] = 1;
  });
  opened.get_future().wait();
  queue.copy(total, held);
  const Event exchanged = plan.update(x);
  mpi::all_reduce(ranks, queue, total, Sum{});
  EXPECT_FALSE(exchanged.done());
  go.set_value();
  EXPECT_EQ(to_vector(total)[0], ranks.size());
}

TEST_F(Posting, ACallBehindAUserEventDoesNotWaitForAnEarlierExchange) {
  const HaloPlan plan = chain(ranks, 10, {.queues = {queue}});
  const auto x = fill<Index>(plan, piece_number);
  UserEvent gate;
  if (ranks.rank() != 0) MPI_Barrier(MPI_COMM_WORLD);
  plan.update(x);
  plan.update(x, {.after = gate.event()});
  if (ranks.rank() == 0) MPI_Barrier(MPI_COMM_WORLD);
  gate.trigger();
  EXPECT_EQ(to_vector(x[0]).back(), next_rank());
  queue.wait();
}

TEST_F(Posting, ACallGivesWayToARankThatHoldsItsMessagesUntilAllAgree) {
  const HaloPlan plan = chain(ranks, 10, {.queues = {queue}});
  const auto x = fill<Index>(plan, piece_number);
  const Array<Index> values(Points(many, 1));
  UserEvent gate;
  if (is_last()) queue.depend_on(gate.event());
  plan.update(x);
  plan.update(x);
  mpi::all_reduce(ranks, queue, values, Sum{});
  ranks.agree(nullptr);
  ranks.agree(nullptr);
  gate.trigger();
  if (is_last()) queue.wait();
  MPI_Barrier(MPI_COMM_WORLD);
  EXPECT_EQ(to_vector(values).back(), ranks.size());
}

}  // namespace
}  // namespace runnel::halo_test
