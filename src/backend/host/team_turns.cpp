#include "backend/host/team_turns.hpp"

#include <fmt/core.h>
#include <pthread.h>

#include <algorithm>
#include <thread>

#include "core/signals.hpp"
#include "runnel/detail/host_loop.hpp"
#include "runnel/error.hpp"

namespace runnel::detail {
namespace {

constexpr std::byte unset_shared_byte{0xFF};

}  // namespace

TeamTurns::TeamTurns(Index count, std::size_t shared_bytes, TeamFunction function,
                     const void* context)
    : count_(count),
      function_(function),
      context_(context),
      shared_(shared_bytes, unset_shared_byte) {
  for (sem_t& turn : turns_) sem_init(&turn, 0, 0);
}

TeamTurns::~TeamTurns() {
  for (sem_t& turn : turns_) sem_destroy(&turn);
}

void TeamTurns::run() {
  std::array<std::thread, size> threads;
  int rank = 1;
  try {
    const SignalsBlocked blocked;
    for (; rank < size; ++rank) {
      threads[rank] = std::thread([this, rank] {
        pthread_setname_np(pthread_self(), "runnel-team");
        take_seat(rank);
      });
    }
  } catch (...) {
    failure_ = std::current_exception();
    std::fill(has_left_.begin() + rank, has_left_.end(), true);
  }
  sem_post(&turns_[failure_ ? 0 : next_rank()]);
  take_seat(0);
  for (std::thread& thread : threads) {
    if (thread.joinable()) thread.join();
  }
  if (failure_) std::rethrow_exception(failure_);
}

void TeamTurns::take_seat(int rank) noexcept {
  try {
    wait_for_turn(rank);
    const TeamSeat seat{shared_.data(), shared_.size(), rank, size, this};
    // A loop of one runs on this thread, and marks it as being in a loop's body.
    host_loop(1, [&](Index /*first*/, Index /*past*/) {
      for (Index team = 0; team < count_; ++team) {
        function_(context_, seat, team, team + 1);
        meet(rank, end);
      }
    });
  } catch (...) {
    if (!failure_) failure_ = std::current_exception();
  }
  has_left_[rank] = true;
  const auto waiting = std::ranges::find(has_left_, false) - has_left_.begin();
  if (waiting < size) sem_post(&turns_[waiting]);
}

void TeamTurns::wait_for_turn(int rank) {
  while (sem_wait(&turns_[rank]) != 0) continue;  // A signal has interrupted it.
  if (failure_) throw Abandoned{};
}

/// Rank 0, which runs Team::once(), has a thread on each side, and every other team goes backwards.
/// So a read that needs a barrier before or after a write meets the wrong value.
int TeamTurns::next_rank() const {
  constexpr std::array<int, size> order{2, 0, 3, 1};
  return order[team_ % 2 == 0 ? arrived_ : size - 1 - arrived_];
}

void TeamTurns::meet(int rank, std::size_t purpose) {
  if (!failure_ && arrived_ > 0 && purpose != purpose_) {
    failure_ = std::make_exception_ptr(
        Error(ErrorCode::invalid_state,
              fmt::format("the threads of team {} do not all reach the same barrier, reduce or "
                          "scan; call those outside for_each, once and any test of the rank",
                          team_)));
  }
  if (failure_) throw Abandoned{};
  purpose_ = purpose;
  arrived_ = (arrived_ + 1) % size;
  if (arrived_ == 0 && purpose == end) {
    ++team_;
    std::ranges::fill(shared_, unset_shared_byte);
  }
  sem_post(&turns_[next_rank()]);
  wait_for_turn(rank);
}

const void* const* TeamTurns::show(int rank, const void* value, std::size_t bytes) {
  shown_[rank] = value;
  meet(rank, bytes);
  return shown_.data();
}

void pass_turn(TeamTurns& turns, int rank) { turns.meet(rank, TeamTurns::barrier); }

const void* const* show_to_team(TeamTurns& turns, int rank, const void* value, std::size_t bytes) {
  return turns.show(rank, value, bytes);
}

}  // namespace runnel::detail
