// A step is one batch of non-blocking MPI calls that all ranks start and then wait for. Making a
// plan or a partition takes several steps, and Communicator::agree takes one.
#pragma once

#include <memory>
#include <thread>
#include <utility>
#include <vector>

#include "core/watchdog.hpp"
#include "mpi/calls.hpp"
#include "mpi/communicator_state.hpp"
#include "mpi/engine.hpp"

namespace runnel::detail {

inline void require_mpi_thread() {
  if (Engine::instance().may_call_mpi()) return;
  throw Error(ErrorCode::invalid_state,
              "a call that waits for other ranks came after MPI_Finalize, in a forked child, or "
              "from a thread other than the main one below MPI_THREAD_MULTIPLE");
}

/// Owns the MPI requests of one step, and their buffers. MPI cannot cancel a collective, so if the
/// step ends by an exception, its buffers are never freed.
class BlockingStep {
 public:
  explicit BlockingStep(CommunicatorState& state, bool is_agreement = false)
      : state_(state), is_agreement_(is_agreement) {
    require_mpi_thread();
    Engine::instance().locked(
        [&] { ++(is_agreement ? state.begun.agreements : state.begun.steps); });
    throw_if_ended();
  }
  BlockingStep(const BlockingStep&) = delete;
  BlockingStep& operator=(const BlockingStep&) = delete;
  ~BlockingStep() {
    if (requests_.empty()) {
      if (!is_agreement_) Engine::instance().locked([&] { ++state_.steps_ended; });
      return;
    }
    for (std::shared_ptr<void>& buffer : buffers_)
      Engine::instance().keep_forever(std::move(buffer));
  }

  template <class T>
  T& keep(T buffer) {
    const auto kept = std::make_shared<T>(std::move(buffer));
    buffers_.push_back(kept);
    return *kept;
  }
  /// Calls MPI under the engine's lock, since the helper thread's calls move these buffers too.
  template <class Call>
  void start(const char* name, const Call& call) {
    MPI_Request* const request = &requests_.emplace_back(MPI_REQUEST_NULL);
    check_mpi(Engine::instance().locked([&] { return call(request); }), name);
  }

  /// Whether all the requests so far have ended.
  bool done() {
    Engine::instance().progress();  // A peer may need an exchange to end before it gets here.
    if (Engine::instance().locked([&] { return have_ended(requests_); })) {
      requests_.clear();
      return true;
    }
    throw_if_ended();
    watchdog_.check("other ranks to make the same collective call");
    std::this_thread::yield();
    return false;
  }
  void wait() {
    while (!done()) continue;
  }

 private:
  void throw_if_ended() {
    Engine::instance().locked([&] {
      state_.poll_notices();
      const std::exception_ptr cause =
          is_agreement_ ? state_.end_of_agreement() : state_.end_of_step();
      if (!cause) return;
      state_.note_reported();
      std::rethrow_exception(cause);
    });
  }

  CommunicatorState& state_;
  bool is_agreement_;
  std::vector<MPI_Request> requests_;
  std::vector<std::shared_ptr<void>> buffers_;
  Watchdog watchdog_;
};

}  // namespace runnel::detail
