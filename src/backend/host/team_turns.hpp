// Teams of several threads on the CPU, run so that a body's mistakes show.
#pragma once

#include <semaphore.h>

#include <array>
#include <exception>
#include <vector>

#include "runnel/detail/team_seat.hpp"

namespace runnel::detail {

/// Runs a loop's teams one after another. Only one thread runs at a time, as far as its next
/// barrier, so without a barrier it reads what the others have not written yet. Shared memory
/// starts as NaN, or -1.
///
/// The threads are real ones, since the sanitizers cannot follow a switch of stacks.
class TeamTurns {
 public:
  static constexpr int size = 4;

  TeamTurns(Index count, std::size_t shared_bytes, TeamFunction function, const void* context);
  TeamTurns(const TeamTurns&) = delete;
  TeamTurns& operator=(const TeamTurns&) = delete;
  ~TeamTurns();

  /// The calling thread takes rank 0. Throws what a body threw, or `invalid_state` if a team's
  /// threads do not reach the same barriers.
  void run();

  /// Waits until all the threads have come here for the same purpose: `barrier`, `end`, or to show
  /// a value of that many bytes.
  void meet(int rank, std::size_t purpose);
  static constexpr std::size_t barrier = 0, end = ~std::size_t{0};

  const void* const* show(int rank, const void* value, std::size_t bytes);

 private:
  /// Unwinds a thread whose team has failed.
  struct Abandoned {};

  void take_seat(int rank) noexcept;
  void wait_for_turn(int rank);
  [[nodiscard]] int next_rank() const;

  const Index count_;
  const TeamFunction function_;
  const void* const context_;
  std::array<sem_t, size> turns_{};

  // Only the thread whose turn it is uses these.
  std::vector<std::byte> shared_;
  Index team_ = 0;
  int arrived_ = 0;
  std::size_t purpose_ = barrier;
  std::array<const void*, size> shown_{};
  std::array<bool, size> has_left_{};
  std::exception_ptr failure_;
};

}  // namespace runnel::detail
