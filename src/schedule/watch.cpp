#include "schedule/watch.hpp"

#include <mutex>

#include "backend/cuda/nvtx.hpp"
#include "core/checks.hpp"
#include "core/watchdog.hpp"
#include "schedule/lane.hpp"

namespace runnel::detail {
namespace {

std::atomic<Observer*> current_observer = nullptr;

/// What the environment asks for.
struct Settings {
  Settings() { start_trace_if_asked(); }

  const bool sync = checks().sync;
  const bool nvtx = has_nvtx_listener();
  const bool any = sync || nvtx || watchdog_is_on();
};

const Settings& settings() { return immortal<Settings>(); }

/// Sets Work::watching from the reasons for it.
struct Switch {
  void update(bool with_settings) {
    const std::lock_guard guard(mutex);
    if (with_settings) settings_read = true;
    Work::watching = !settings_read || current_observer != nullptr || settings().any;
  }

  std::mutex mutex;  // Orders the updates.
  std::atomic<bool> settings_read = false;
};

class Watch {
 public:
  Watch(std::span<Work* const> works, Stream* stream) : observation_{works, stream} {
    const Work& work = *works[0];
    if (settings().sync || settings().nvtx) announce(work.describe());
    if (observer_ != nullptr) observer_->begin(observation_);
  }
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch() {
    if (observer_ != nullptr) observer_->end(observation_);
    if (in_range_) pop_nvtx_range();
  }

 private:
  void announce(const Description& description) {
    if (!description.operation) return;
    const Work& work = *observation_.works[0];
    if (settings().sync) backend_of(description.device).suspect(work.label());
    if (!settings().nvtx) return;
    if (const std::size_t kernels = observation_.works.size(); kernels > 1) {
      push_nvtx_range("a replay of " + std::to_string(kernels) + " kernels");
    } else {
      push_nvtx_range(description.name.empty() ? work.label() : description.name);
    }
    in_range_ = true;
  }

  Observer* const observer_ = current_observer;
  Observation observation_;
  bool in_range_ = false;
};

void send(Work& work, Stream& stream) {
  if (!work.failed) return work.send(stream);
  work.kind = Command::Kind::none;
  stream.enqueue(work);
}

}  // namespace

// It is set at first, so that the first work reads the settings and no other pays for that.
std::atomic<bool> Work::watching = true;

void Work::start_watching() {
  if (auto& reasons = immortal<Switch>(); !reasons.settings_read) {
    settings();
    reasons.update(true);
  }
  watched = watching;
  submitted = Clock::now();
}

void Work::run_watched(void (*run)(Command&) noexcept) noexcept {
  check_failure();
  Work* const self = this;
  const Watch watch({&self, 1}, nullptr);
  run(*this);
}

void set_observer(Observer* observer) {
  current_observer = observer;
  immortal<Switch>().update(false);
}

std::vector<Event> last_watched_work() {
  std::vector<Event> events;
  for (Timeline* timeline = Timeline::newest(); timeline != nullptr; timeline = timeline->older()) {
    if (timeline->is_manual() || timeline->submitted() == 0) continue;
    const std::uint64_t number = static_cast<Lane*>(timeline)->last_watched();
    if (number != 0) events.push_back(timeline->at(number));
  }
  return events;
}

void send_watched(Work& work, Stream& stream) {
  Timeline& timeline = *timeline_of(work.event);
  if (timeline.source() == nullptr) return send(work, stream);  // It is seen when it runs.
  {
    Work* const one = &work;
    const Watch watch({&one, 1}, &stream);
    send(work, stream);
  }
  if (!settings().sync) return;
  Backoff backoff(std::chrono::milliseconds(1));
  for (Watchdog watchdog; !timeline.poll_done(number_of(work.event)); backoff.pause()) {
    watchdog.check(work.event);
  }
}

void show_to_watchdog(const Work& work, Event event, Device device) {
  if (!watchdog_is_on()) return;
  std::vector<Event> inputs;
  for (const Dependency& dependency : work.dependencies) inputs.push_back(dependency.event);
  introduce(event, work.label() + " on " + device.id(), inputs);
}

bool enqueue_watched(Graph& graph, std::span<const GraphNode> nodes) {
  if (settings().sync) return false;
  Observer* observer = current_observer;
  if (observer != nullptr && !observer->can_observe_graphs()) return false;
  SmallVector<Work*, 64> works;
  for (const GraphNode& node : nodes) {
    if (!node.command->watched) return false;
    works.push_back(static_cast<Work*>(node.command));
  }
  const Watch watch({works.begin(), works.end()}, nodes[0].stream);
  graph.enqueue(nodes);
  return true;
}

}  // namespace runnel::detail
