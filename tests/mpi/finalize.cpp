// Programs that end in MPI_Finalize while something is amiss. Each takes a process of its own.
//   test-mpi-finalize SCENARIO [--multiple]
#include <cstdio>
#include <functional>
#include <stdexcept>
#include <string>

#include "mpi/fixture.hpp"
#include "support/expect_error.hpp"
#include "support/missing_device.hpp"

namespace runnel::halo_test {
namespace {

/// It outlives MPI, so only MPI_Finalize can tell the other ranks.
struct Program {
  [[nodiscard]] bool is_last() const { return ranks.rank() == ranks.size() - 1; }

  mpi::Communicator ranks{MPI_COMM_WORLD};
  Queue queue;
  HaloPlan plan = chain(ranks, 50'000, {.queues = {queue}});
  std::vector<Array<Index>> x = plan.make_arrays<Index>();
};

/// The last rank finalises, and the others make the call until it fails.
testing::AssertionResult leave_before(const std::function<void(const Program&)>& call) {
  const Program program;
  const auto repeat = [&] {
    while (true) call(program);
  };
  const auto result = program.is_last()
                          ? testing::AssertionSuccess()
                          : throws_error(ErrorCode::invalid_state, "has finalised MPI", repeat);
  MPI_Finalize();
  return result;
}

testing::AssertionResult finalize_with_work_pending() {
  const Program program;
  program.queue.fill(program.x[0].slice(0, 50'000), 7);
  UserEvent gate;
  program.plan.update(program.x, {.after = gate.event()});
  gate.trigger();
  MPI_Finalize();
  return testing::AssertionResult(to_vector(program.x[0]).back() == 7);
}

testing::AssertionResult finalize_behind_a_user_event() {
  const Program program;
  UserEvent gate;
  program.plan.update(program.x, {.after = gate.event()});
  MPI_Finalize();
  gate.trigger();
  return throws_error(ErrorCode::invalid_state, "open user event", [&] { program.queue.wait(); });
}

/// The test looks at what is printed at exit.
testing::AssertionResult never_wait_for_a_failure() {
  const Program program;
  if (program.is_last()) program.queue.host_task([] { throw std::runtime_error("a lost task"); });
  const Event exchanged = program.plan.update(program.x);
  mpi::all_reduce(program.ranks, program.queue, Array<Index>(1), Sum{});
  if (!program.is_last())
    (void)throws_error(ErrorCode::task_failed, "", [&] { program.queue.wait(); });
  MPI_Finalize();
  return testing::AssertionResult(exchanged.done());
}

/// The test looks at what a connector prints.
testing::AssertionResult launch_nothing() {
  const mpi::Communicator ranks(MPI_COMM_WORLD);
  return testing::AssertionResult(MPI_Finalize() == MPI_SUCCESS);
}

testing::AssertionResult run(const std::string& scenario) {
  using P = const Program&;
  if (scenario == "exchange") return leave_before([](P p) { p.plan.update(p.x).wait(); });
  if (scenario == "all_reduce") {
    return leave_before(
        [](P p) { mpi::all_reduce(p.ranks, p.queue, Array<int>(1), Sum{}).wait(); });
  }
  if (scenario == "plan") return leave_before([](P p) { chain(p.ranks, 10, {}); });
  if (scenario == "agree") return leave_before([](P p) { p.ranks.agree(nullptr); });
  if (scenario == "pending") return finalize_with_work_pending();
  if (scenario == "held") return finalize_behind_a_user_event();
  if (scenario == "idle") return launch_nothing();
  if (scenario == "unheard") return never_wait_for_a_failure();
  return testing::AssertionFailure() << "there is no scenario " << scenario;
}

}  // namespace
}  // namespace runnel::halo_test

int main(int argc, char** argv) {
  if (device_is_missing()) return skipped_status;
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, argc > 2 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
  const testing::AssertionResult result = runnel::halo_test::run(argc > 1 ? argv[1] : "");
  if (!result) std::fprintf(stderr, "FAILED: %s\n", result.message());
  return result ? 0 : 1;
}
