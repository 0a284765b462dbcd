// The slow path of work that is profiled, named for Nsight or the watchdog, or checked.
#pragma once

#include <exception>
#include <optional>
#include <span>
#include <vector>

#include "backend/gpu_timing.hpp"
#include "schedule/work.hpp"

namespace runnel::detail {

/// A thread's dealings with one operation, or with the kernels of one graph.
struct Observation {
  std::span<Work* const> works;
  Stream* stream;  ///< The GPU's stream that gets them, or null if the thread runs the work.
  /// There are more at its end if the sending threw.
  const int exceptions = std::uncaught_exceptions();

  // The observer's.
  std::optional<std::uint64_t> first_tag = {};
  std::optional<ActivityTag> tagging = {};
  Stopwatch* stopwatch = nullptr;
};

/// Sees each observed work once, on the thread that sends it to a GPU or runs it.
class Observer {
 public:
  virtual void begin(Observation& observation) noexcept = 0;
  virtual void end(Observation& observation) noexcept = 0;
  /// Whether it can tell the kernels of a GPU's graph apart.
  virtual bool can_observe_graphs() noexcept = 0;

 protected:
  ~Observer() = default;
};

/// Work that is made from now on is shown to this observer, which must last for ever. Null ends it.
void set_observer(Observer* observer);

/// Sets a function that is called before the first work is made, and again for as long as it
/// throws. The profiler starts what RUNNEL_TRACE asks for there.
void set_first_work_hook(void (*hook)());

/// The last observed work of each lane that has had any.
std::vector<Event> last_observed_work();

/// Tells the watchdog, if it is on, that the event stands for this work.
void show_to_watchdog(const Work& work, Event event, Device device);

/// Whether a tool needs to see each kernel being launched, within the call that submits it.
bool tools_need_single_launches();

/// In place of Stream::enqueue(), for failed work too.
void enqueue_observed(Work& work, Stream& stream);
/// In place of Graph::enqueue() on a GPU. Returns false if the kernels must go one by one.
bool enqueue_observed(Graph& graph, std::span<const GraphNode> nodes);

}  // namespace runnel::detail
