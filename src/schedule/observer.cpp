#include "schedule/observer.hpp"

#include "backend/cuda/nvtx.hpp"
#include "core/checks.hpp"
#include "core/watchdog.hpp"
#include "schedule/lane.hpp"

namespace runnel::detail {
namespace {

std::atomic<Observer*> current_observer = nullptr;

void (*first_work_hook)() = [] {};

/// What the environment asks for.
struct Settings {
  Settings() { first_work_hook(); }

  bool sync = checks().sync;
  bool nvtx = has_nvtx_listener();
  bool any = sync || nvtx || watchdog_is_on();
};

const Settings& settings() {
  static const Settings read;
  return read;
}

std::atomic<bool> settings_are_read = false;
SpinLock observing_lock;  // Orders the updates of Work::observing.

void update_observing() {
  const Guard guard(observing_lock);
  Work::observing = !settings_are_read || current_observer != nullptr || settings().any;
}

class Observing {
 public:
  Observing(std::span<Work* const> works, Stream* stream) : observation_{works, stream} {
    const Work& work = *works[0];
    if (settings().sync || settings().nvtx) announce(work.describe());
    if (observer_ != nullptr) observer_->begin(observation_);
  }
  Observing(const Observing&) = delete;
  Observing& operator=(const Observing&) = delete;
  ~Observing() {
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
      push_nvtx_range("a graph of " + std::to_string(kernels) + " kernels");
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
  if (!work.failed) return work.enqueue_on(stream);
  work.action = NoOperation{};
  stream.enqueue(work);
}

}  // namespace

// It is set at first, so that the first work reads the settings and no other pays for that.
std::atomic<bool> Work::observing = true;

void Work::start_observing() {
  if (!settings_are_read) {
    settings();
    settings_are_read = true;
    update_observing();
  }
  observed = observing;
  submitted = Clock::now();
}

void Work::run_observed(void (*run)(Command&) noexcept) noexcept {
  check_failure();
  Work* const self = this;
  const Observing shown({&self, 1}, nullptr);
  run(*this);
}

void set_observer(Observer* observer) {
  current_observer = observer;
  update_observing();
}

void set_first_work_hook(void (*hook)()) { first_work_hook = hook; }

std::vector<Event> last_observed_work() {
  std::vector<Event> events;
  for (Timeline* timeline = Timeline::newest(); timeline != nullptr; timeline = timeline->older()) {
    if (timeline->is_manual() || timeline->submitted() == 0) continue;
    const std::uint64_t number = static_cast<Lane*>(timeline)->last_observed();
    if (number != 0) events.push_back(timeline->at(number));
  }
  return events;
}

bool tools_need_single_launches() { return settings().sync || settings().nvtx; }

void enqueue_observed(Work& work, Stream& stream) {
  Timeline& timeline = *timeline_of(work.event);
  if (timeline.source() == nullptr) return send(work, stream);  // It is seen when it runs.
  {
    Work* const one = &work;
    const Observing observing({&one, 1}, &stream);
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

bool enqueue_observed(Graph& graph, std::span<const GraphNode> nodes) {
  if (settings().sync) return false;
  Observer* observer = current_observer;
  if (observer != nullptr && !observer->can_observe_graphs()) return false;
  SmallVector<Work*, 64> works;
  for (const GraphNode& node : nodes) {
    if (!node.command->observed) return false;
    works.push_back(static_cast<Work*>(node.command));
  }
  const Observing observing({works.begin(), works.end()}, nodes[0].stream);
  graph.enqueue(nodes);
  return true;
}

}  // namespace runnel::detail
