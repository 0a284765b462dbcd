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

void run(NoOperation /*nothing*/) {}
void run(const Kernel& kernel) {
  if (kernel.condition != nullptr) {
    std::uint64_t flag = 0;
    std::memcpy(&flag, kernel.condition, kernel.condition_bytes);
    if (flag == 0) return;
  }
  kernel.code->run(kernel.payload, kernel.count, kernel.result);
}
void run(const ForeignCall& call) { call.code->run(nullptr); }

void run(const Copy& copy) {
  for_each_stretch(static_cast<Index>(copy.bytes), [&](Index at, Index bytes) {
    std::memcpy(static_cast<std::byte*>(copy.to) + at,
                static_cast<const std::byte*>(copy.from) + at, bytes);
  });
}

void run(const Fill& fill) {
  for_each_stretch(static_cast<Index>(fill.bytes), [&](Index at, Index bytes) {
    std::memset(static_cast<std::byte*>(fill.to) + at, static_cast<int>(fill.value), bytes);
  });
}

void start_and_run(Command& command) noexcept {
  if (!command.start()) return;
  try {
    std::visit([](const auto& action) { run(action); }, command.action);
  } catch (...) {
    command.fail(std::current_exception());
  }
}

}  // namespace

void execute(Command& command) noexcept {
  const Event event = command.event;
  Timeline& timeline = *timeline_of(event);
  TimelineStatus& status = timeline.status();
  ThreadState& thread = this_thread_state();
  const Event outer = std::exchange(thread.running, event);
  const Event outer_on_cpu = std::exchange(thread.running_on_cpu, event);
  TaskOrder* const outer_task = std::exchange(thread.task, nullptr);
  const FloatModeScope float_mode;
  status.set_thread(thread.identity());
  status.begin_running(command);
  if (command.observed) [[unlikely]] {
    command.run_observed(start_and_run);
  } else {
    start_and_run(command);
  }
  status.end_running();
  thread.task = outer_task;
  // Whoever waits for the event may count on the body's captures being gone.
  command.retire();
  status.set_thread(nullptr);
  thread.running = outer;
  thread.running_on_cpu = outer_on_cpu;
  timeline.complete(number_of(event));
}

}  // namespace runnel::detail
