#include "runnel/mpi/communicator.hpp"

#include "mpi/collectives.hpp"
#include "mpi/communicator_state.hpp"
#include "mpi/engine.hpp"

namespace runnel {
namespace detail {
namespace {

bool mpi_is_running() {
  int begun = 0;
  int ended = 0;
  MPI_Initialized(&begun);
  MPI_Finalized(&ended);
  return begun != 0 && ended == 0;
}

void check_communicator(MPI_Comm ranks) {
  if (!mpi_is_running()) {
    throw Error(ErrorCode::invalid_state,
                "Communicator: MPI is not running; call MPI_Init_thread first");
  }
  int joins_two_groups = 0;
  if (ranks != MPI_COMM_NULL) MPI_Comm_test_inter(ranks, &joins_two_groups);
  if (ranks == MPI_COMM_NULL || joins_two_groups != 0) {
    throw Error(ErrorCode::invalid_argument,
                "Communicator: the communicator is null or an intercommunicator");
  }
  if (!Engine::instance().may_call_mpi()) {
    throw Error(ErrorCode::invalid_state,
                "Communicator: below MPI_THREAD_MULTIPLE, only MPI's main thread may make one");
  }
}

/// The returned pointer counts only the program's Communicators and plans. When the last is gone,
/// this rank leaves the communicator. The engine owns the state until all ranks have left.
std::shared_ptr<CommunicatorState> join_communicator(MPI_Comm ranks) {
  check_communicator(ranks);
  Engine& engine = Engine::instance();
  // Free the communicators that all ranks have left, since MPI has a limited number.
  engine.poll_notices();
  const auto state = std::make_shared<CommunicatorState>(ranks);
  engine.keep(state);
  return {state.get(), [state](CommunicatorState* /*same*/) {
            state->release();
            Engine::instance().poll_notices();
          }};
}

}  // namespace
}  // namespace detail

namespace mpi {

Communicator::Communicator(MPI_Comm ranks) : state_(detail::join_communicator(ranks)) {}

int Communicator::rank() const { return state_->rank; }

int Communicator::size() const { return state_->size; }

std::uint64_t Communicator::bytes_sent() const { return state_->bytes_sent.load(); }

void Communicator::agree(const std::exception_ptr& failure) const {
  detail::agree_for_program(*this, failure);
}

void Communicator::abandon(const std::exception_ptr& cause) const {
  if (!cause) throw Error(ErrorCode::invalid_argument, "Communicator::abandon: the cause is null");
  detail::Engine& engine = detail::Engine::instance();
  if (engine.is_in_forked_child()) return;
  engine.locked([&] {
    state_->abandon(cause);
    state_->note_reported();
  });
  engine.poll_notices();
}

}  // namespace mpi
}  // namespace runnel
