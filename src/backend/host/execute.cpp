#include "backend/host/execute.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/float_mode.hpp"
#include "core/waiting.hpp"
#include "runnel/detail/host_loop.hpp"

namespace runnel::detail {
namespace {

/// Calls `work(offset, bytes)` on parts of a stretch of memory; a small one stays on this thread.
template <class Work>
void for_each_stretch(Index bytes, const Work& work) {
  constexpr Index stretch = Index{1} << 18;
  host_loop((bytes + stretch - 1) / stretch, [&](Index begin, Index end) {
    work(begin * stretch, std::min(end * stretch, bytes) - begin * stretch);
  });
}

void run(const Command& command) {
  auto* to = static_cast<std::byte*>(command.to);
  const auto* from = static_cast<const std::byte*>(command.from);
  switch (command.kind) {
    case Command::Kind::none:
      break;
    case Command::Kind::body:
      command.type->run(command.payload, command.count, command.to);
      break;
    case Command::Kind::copy:
      for_each_stretch(command.count,
                       [&](Index at, Index bytes) { std::memcpy(to + at, from + at, bytes); });
      break;
    case Command::Kind::zero:
      for_each_stretch(command.count,
                       [&](Index at, Index bytes) { std::memset(to + at, 0, bytes); });
      break;
  }
}

void start_and_run(Command& command) noexcept {
  if (!command.start()) return;
  try {
    run(command);
  } catch (...) {
    command.fail(std::current_exception());
  }
}

}  // namespace

void execute(Command& command) noexcept {
  const Event event = command.event;
  Timeline& timeline = *timeline_of(event);
  ThreadState& thread = this_thread_state();
  const Event outer = std::exchange(thread.running, event);
  const Event outer_on_cpu = std::exchange(thread.running_on_cpu, event);
  TaskOrder* const outer_task = std::exchange(thread.task, nullptr);
  const FloatModeScope float_mode;
  timeline.set_holder(thread.identity());
  timeline.begin_running(command);
  if (command.watched) [[unlikely]] {
    command.run_watched(start_and_run);
  } else {
    start_and_run(command);
  }
  timeline.end_running();
  thread.task = outer_task;
  // Whoever waits for the event may count on the body's captures being gone.
  command.retire();
  timeline.set_holder(nullptr);
  thread.running = outer;
  thread.running_on_cpu = outer_on_cpu;
  timeline.complete(number_of(event));
}

}  // namespace runnel::detail
