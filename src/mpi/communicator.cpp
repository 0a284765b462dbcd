#include "mpi/calls.hpp"
#include "mpi/communicator_state.hpp"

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

MPI_Comm duplicate(MPI_Comm ranks) {
  MPI_Comm copy = MPI_COMM_NULL;
  check_mpi(MPI_Comm_dup(ranks, &copy), "MPI_Comm_dup");
  MPI_Comm_set_errhandler(copy, MPI_ERRORS_RETURN);
  return copy;
}

}  // namespace

CommunicatorState::CommunicatorState(MPI_Comm ranks) {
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
  setup = duplicate(ranks);
  MPI_Comm_rank(setup, &rank);
  MPI_Comm_size(setup, &size);
}

CommunicatorState::~CommunicatorState() {
  if (mpi_is_running()) MPI_Comm_free(&setup);
}

}  // namespace detail

namespace mpi {

Communicator::Communicator(MPI_Comm ranks)
    : state_(std::make_shared<detail::CommunicatorState>(ranks)) {}

int Communicator::rank() const { return state_->rank; }

int Communicator::size() const { return state_->size; }

std::uint64_t Communicator::bytes_sent() const { return state_->bytes_sent.load(); }

}  // namespace mpi
}  // namespace runnel
