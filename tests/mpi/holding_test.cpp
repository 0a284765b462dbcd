// Calls that return before their messages start, because a gate is in their way: a user event, an
// open access or a host task. Each test hangs if a call waits where it must not, or the reverse.
#include <functional>
#include <future>
#include <stdexcept>
#include <thread>

#include "mpi/fixture.hpp"

namespace runnel::halo_test {
namespace {

class Holding : public Ranks {
 protected:
  [[nodiscard]] Index next_rank() const { return std::min(ranks.rank() + 1, ranks.size() - 1); }
  [[nodiscard]] static Index piece_number(Index piece, Index /*point*/) { return piece; }

  /// Rank 0 makes the calls of `behind_gate` while its first exchange cannot end, since the other
  /// ranks begin theirs only after a barrier.
  void follow_open_exchange(const std::function<void()>& behind_gate) const {
    if (ranks.rank() != 0) MPI_Barrier(MPI_COMM_WORLD);
    plan.update(x);
    behind_gate();
    if (ranks.rank() == 0) MPI_Barrier(MPI_COMM_WORLD);
  }

  /// The last rank holds two exchanges back until `call` has returned. The other ranks must leave
  /// their second exchange to make that call, and yet have posted it before the barrier.
  void hold_during(const std::function<void()>& call) const {
    UserEvent gate;
    if (is_last()) queue.depend_on(gate.event());
    plan.update(x);
    plan.update(x);
    call();
    gate.trigger();
    if (is_last()) queue.wait();
    MPI_Barrier(MPI_COMM_WORLD);
    EXPECT_EQ(to_vector(x[0]).back(), next_rank());
  }

  HaloPlan plan = chain(ranks, 10, {.queues = {queue}});
  std::vector<Array<Index>> x = fill<Index>(plan, piece_number);
  Queue other;
};

TEST_F(Holding, ACallSeesAUserEventThatIsQueuedBehindAnExchange) {
  UserEvent gate, later_gate;
  follow_open_exchange([&] {
    queue.depend_on(gate.event());
    queue.depend_on(later_gate.event());
    later_gate.trigger();
    plan.update(x);
  });
  gate.trigger();
  EXPECT_EQ(to_vector(x[0]).back(), next_rank());
  queue.wait();
}

TEST_F(Holding, ACallSeesAHostTaskThatIsQueuedBehindAnExchange) {
  std::promise<void> go;
  follow_open_exchange([&] {
    queue.host_task([&] { go.get_future().wait(); });
    plan.update(x);
  });
  go.set_value();
  queue.wait();
  EXPECT_EQ(to_vector(x[0]).back(), next_rank());
}

TEST_F(Holding, ACallSeesAnOpenAccessBehindAnotherQueuesWork) {
  const Array<Index> held(1), copy(1);
  std::promise<void> opened, go;
  const std::jthread owner([&] {
    const auto access = held.host_write();
    opened.set_value();
    go.get_future().wait();
    access[0] = 1;
  });
  opened.get_future().wait();
  follow_open_exchange([&] {
    queue.depend_on(other.copy(copy, held));
    plan.update(x);
  });
  go.set_value();
  queue.wait();
  EXPECT_EQ(to_vector(x[0]).back(), next_rank());
}

TEST_F(Holding, ACallSeesAGateBehindAnAllReduceThatIsQueuedBehindAnExchange) {
  const Array<Index> total(Points{1});
  UserEvent gate;
  follow_open_exchange([&] {
    mpi::all_reduce(ranks, other, Array<Index>(1), Sum{}, {.after = gate.event()});
    queue.depend_on(mpi::all_reduce(ranks, Queue(), total, Sum{}));
    plan.update(x);
  });
  gate.trigger();
  queue.wait();
  EXPECT_EQ(to_vector(total)[0], ranks.size());
}

TEST_F(Holding, AGateThatHasOpenedDoesNotExcuseACallFromPosting) {
  UserEvent gate;
  plan.update(x);
  queue.depend_on(gate.event());
  gate.trigger();
  plan.update(x);
  if (is_last()) queue.wait();
  MPI_Barrier(MPI_COMM_WORLD);
  EXPECT_EQ(to_vector(x[0]).back(), next_rank());
}

TEST_F(Holding, AllRanksGiveWayToOneThatWaitsInAgree) {
  // Which ranks have to give way depends on their timing.
  for (int round = 0; round < 20; ++round) hold_during([&] { ranks.agree(nullptr); });
}

TEST_F(Holding, AllRanksGiveWayToOneThatWaitsForAnAllReduce) {
  for (const Index count : {1, 50'000}) {
    const Array<Index> values(Points(count, 1));
    hold_during([&] { mpi::all_reduce(ranks, other, values, Sum{}).wait(); });
    EXPECT_EQ(to_vector(values).back(), ranks.size());
  }
}

TEST_F(Holding, AllRanksGiveWayToOneThatPollsAnExchangeOfAnotherCommunicator) {
  const HaloPlan second = chain(mpi::Communicator(MPI_COMM_WORLD), 10, {.queues = {other}});
  const auto y = fill<Index>(second, piece_number);
  hold_during([&] {
    for (const Event end = second.update(y); !end.done();) continue;
  });
  EXPECT_EQ(to_vector(y[0]).back(), next_rank());
}

TEST_F(Holding, AllRanksGiveWayToOneWhoseHostTaskEndsAfterAgree) {
  std::promise<void> go;
  if (is_last()) queue.host_task([&] { go.get_future().wait(); });
  plan.update(x);
  plan.update(x);
  ranks.agree(nullptr);
  go.set_value();
  queue.wait();
  EXPECT_EQ(to_vector(x[0]).back(), next_rank());
}

TEST_F(Holding, ACallOnAnAbandonedCommunicatorIsNotGivenWayTo) {
  const mpi::Communicator doomed(MPI_COMM_WORLD);
  const HaloPlan lost = chain(doomed, 10, {.queues = {other}});
  const auto y = lost.make_arrays<Index>();
  UserEvent gate;
  if (is_last()) {
    lost.update(y, {.after = gate.event()});
    EXPECT_THROW(chain(doomed, 10, {}), Error);  // The other ranks never make this call.
    gate.trigger();
    EXPECT_THROW(other.wait(), Error);
  } else {
    lost.update(y);
    lost.update(y);  // Below MPI_THREAD_MULTIPLE, it may give way to that call.
    doomed.abandon(std::make_exception_ptr(std::runtime_error("it gave up")));
    lost.update(y);
    EXPECT_THROW(other.wait(), Error);
  }
  for (int round = 0; round < 20; ++round) {
    for (int call = 0; call < 10; ++call) plan.update(x);
    if (ranks.rank() != 0) queue.wait();
    MPI_Barrier(MPI_COMM_WORLD);
  }
  EXPECT_EQ(to_vector(x[0]).back(), next_rank());
}

}  // namespace
}  // namespace runnel::halo_test
