#include "mpi/calls.hpp"
#include "mpi/collectives.hpp"
#include "mpi/communicator_state.hpp"
#include "mpi/reductions.hpp"
#include "mpi/verdict.hpp"

namespace runnel {
namespace detail {
namespace {

constexpr int alarm_tag = 0;
constexpr unsigned looks_per_probe = 64;

/// Tells every other rank that this one has abandoned the communicator. They may never listen, so
/// the messages are not waited for.
class Alarm final : public Channel, public std::enable_shared_from_this<Alarm> {
 public:
  Alarm(std::shared_ptr<CommunicatorState> ranks, const std::exception_ptr& cause)
      : ranks_(std::move(ranks)), verdict_(Verdict::of(cause)) {}

  bool advance() noexcept override {
    Engine::instance().strand(shared_from_this());
    for (int rank = 0; rank < ranks_->size; ++rank) {
      if (rank == ranks_->rank) continue;
      MPI_Request request = MPI_REQUEST_NULL;
      MPI_Isend(&verdict_, sizeof verdict_, MPI_BYTE, rank, alarm_tag, ranks_->traffic, &request);
      if (request != MPI_REQUEST_NULL) MPI_Request_free(&request);
    }
    return false;
  }

 private:
  std::shared_ptr<CommunicatorState> ranks_;
  Verdict verdict_;
};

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
  if (!Engine::instance().may_call_mpi()) {
    throw Error(ErrorCode::invalid_state,
                "Communicator: below MPI_THREAD_MULTIPLE, only MPI's main thread may make one");
  }
  setup = duplicate(ranks);
  traffic = duplicate(ranks);
  reductions = make_reduction_channel();
  int* bound = nullptr;
  int known = 0;
  MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, static_cast<void*>(&bound), &known);
  if (known != 0) highest_tag_ = *bound;
  MPI_Comm_rank(setup, &rank);
  MPI_Comm_size(setup, &size);
}

CommunicatorState::~CommunicatorState() {
  if (!Engine::instance().may_call_mpi()) return;  // MPI_Finalize frees what is left.
  MPI_Comm_free(&traffic);
  MPI_Comm_free(&setup);
}

int CommunicatorState::next_tag() { return last_tag_ = last_tag_ % highest_tag_ + 1; }

void CommunicatorState::abandon(const std::exception_ptr& cause) {
  if (Engine::instance().is_in_forked_child() || !mpi_is_running() || announced_.exchange(true))
    return;
  Engine::instance().submit(std::make_shared<Alarm>(shared_from_this(), cause), [&] {
    if (!abandonment_) abandonment_ = cause;
  });
}

void CommunicatorState::abandon_in_channel(const std::exception_ptr& cause) {
  if (!abandonment_) abandonment_ = cause;
  if (!announced_.exchange(true)) std::make_shared<Alarm>(shared_from_this(), cause)->advance();
}

const std::exception_ptr& CommunicatorState::abandonment() {
  if (abandonment_ || ++looks_ % looks_per_probe != 0) return abandonment_;
  int found = 0;
  MPI_Status status;
  check_mpi(MPI_Iprobe(MPI_ANY_SOURCE, alarm_tag, traffic, &found, &status), "MPI_Iprobe");
  if (found == 0) return abandonment_;
  Verdict verdict;
  check_mpi(MPI_Recv(&verdict, sizeof verdict, MPI_BYTE, status.MPI_SOURCE, alarm_tag, traffic,
                     MPI_STATUS_IGNORE),
            "MPI_Recv");
  announced_ = true;  // Every rank has been told already.
  return abandonment_ = std::make_exception_ptr(verdict.from_rank(status.MPI_SOURCE));
}

}  // namespace detail

namespace mpi {

Communicator::Communicator(MPI_Comm ranks)
    : state_(std::make_shared<detail::CommunicatorState>(ranks)) {}

int Communicator::rank() const { return state_->rank; }

int Communicator::size() const { return state_->size; }

std::uint64_t Communicator::bytes_sent() const { return state_->bytes_sent.load(); }

void Communicator::agree(const std::exception_ptr& failure) const {
  detail::agree(*this, failure, detail::Agreer::program);
}

void Communicator::abandon(const std::exception_ptr& cause) const {
  if (!cause) throw Error(ErrorCode::invalid_argument, "Communicator::abandon: the cause is null");
  state_->abandon(cause);
}

}  // namespace mpi
}  // namespace runnel
