// A thread's place in its team, and what the library does for teams on the CPU.
#pragma once

#include <cstddef>

#include "runnel/config.hpp"

namespace runnel::detail {

constexpr std::size_t shared_alignment = 16;
constexpr std::size_t largest_team_value = 256;

/// The threads of an emulated device's team.
class TeamTurns;

struct TeamSeat {
  std::byte* shared;
  std::size_t shared_bytes;
  int rank, size;
  TeamTurns* turns;  ///< Null on a GPU, and where a team is one thread.
};

/// Runs the body on one seat, for the teams in [first, past).
using TeamFunction = void (*)(const void* context, const TeamSeat& seat, Index first, Index past);

/// Runs teams as the device does whose command this thread is running.
RUNNEL_API void run_teams(Index count, std::size_t shared_bytes, TeamFunction function,
                          const void* context);

/// Waits for the team's other threads.
RUNNEL_API void pass_turn(TeamTurns& turns, int rank);
/// The same, and returns what each thread has shown, by rank. Those values, of `bytes` each, must
/// stay until the next barrier.
RUNNEL_API const void* const* show_to_team(TeamTurns& turns, int rank, const void* value,
                                           std::size_t bytes);

[[noreturn]] RUNNEL_API void refuse_shared(Index count, std::size_t element_bytes,
                                           std::size_t taken, std::size_t shared_bytes);

}  // namespace runnel::detail
