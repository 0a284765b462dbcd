// Teams on the CPU.
#include <memory>

#include "backend/backend.hpp"
#include "backend/host/team_turns.hpp"
#include "core/errors.hpp"
#include "core/this_thread.hpp"
#include "runnel/detail/host_loop.hpp"

namespace runnel::detail {

static_assert(__STDCPP_DEFAULT_NEW_ALIGNMENT__ >= shared_alignment);

void run_teams(Index count, std::size_t shared_bytes, TeamFunction function, const void* context) {
  if (count <= 0) return;
  const Device device = timeline_of(this_thread_state().running)->device();
  if (backend_of(device).capabilities().checks_teams) {
    return TeamTurns(count, shared_bytes, function, context).run();
  }
  host_loop(count, [&](Index first, Index past) {
    const auto shared =
        shared_bytes > 0 ? std::make_unique_for_overwrite<std::byte[]>(shared_bytes) : nullptr;
    function(context, {shared.get(), shared_bytes, 0, 1, nullptr}, first, past);
  });
}

void refuse_shared(Index count, std::size_t element_bytes, std::size_t taken,
                   std::size_t shared_bytes) {
  throw_error(ErrorCode::invalid_argument,
              "Team::shared: {} elements of {} bytes do not fit behind the first {} of the team's "
              "{} bytes; raise Teams::shared_bytes",
              count, element_bytes, taken, shared_bytes);
}

}  // namespace runnel::detail
