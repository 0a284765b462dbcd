#include "queue/queue_state.hpp"

#include "core/errors.hpp"
#include "core/known_settings.hpp"
#include "core/process.hpp"
#include "core/waiting.hpp"
#include "schedule/batch.hpp"
#include "schedule/lane_pool.hpp"

namespace runnel::detail {
namespace {

using namespace std::chrono_literals;

Submission submission_for(Device device, Submission asked) {
  const auto chosen = setting::submission();
  if (is_host(device)) return Submission::instant;  // There is no driver to call.
  return chosen && asked == Submission::instant ? static_cast<Submission>(*chosen) : asked;
}

void await_for_borrower(Stage stage, Event event) {
  for (Clock::duration patience = 50us; !await(stage, event, Clock::now() + patience);
       patience = std::min<Clock::duration>(2 * patience, 50ms)) {
    if (root_of(event) != Root::user_event) continue;
    throw_error(ErrorCode::invalid_state,
                "work for a borrowed stream cannot wait behind an open user event; trigger it "
                "first, or use a queue of Runnel's own");
  }
}

}  // namespace

QueueState::QueueState(Device device, const QueueOptions& options)
    : device_(device),
      name_(options.name),
      submission_(submission_for(device, options.submission)) {
  backend_of(device);
  if (options.order == Order::dataflow) {
    lanes_.emplace(device, LaneSet::Purpose::queue, options.priority);
  } else {
    lane_ = &LanePool::of(device).take({.priority = options.priority}, true, true);
  }
}

QueueState::QueueState(NativeStream borrowed, Device device, std::string_view name)
    : device_(device), name_(name), submission_(Submission::instant), borrowed_(borrowed) {
  Backend& backend = backend_of(device);
  backend.check_borrowed(borrowed);
  lane_ = &LanePool::of(device).take({StreamOptions::Kind::borrowed}, true, true);
  try {
    if (backend.adopt(lane_->stream(), borrowed)) only_thread_ = this_thread_state().identity();
  } catch (...) {
    LanePool::give_back(*lane_);
    throw;
  }
}

QueueState::~QueueState() {
  if (lane_ != nullptr && !is_forked_child()) LanePool::give_back(*lane_);
}

Placement QueueState::place(std::unique_ptr<Work> work, bool gates) {
  return lanes_ ? lanes_->place(std::move(work), gates) : lane_->place(std::move(work));
}

void QueueState::send_off(const Placement& placement) {
  Lane& lane = *placement.lane;
  const bool automatic = submission_ == Submission::automatic;
  dispatch(placement, automatic ? tuner_.mode() : submission_, true);
  if (automatic && !is_recording()) tuner_.note(lane);
  if (is_borrowed()) await_quietly(Stage::released, placement.event);
  lane.limit_backlog(number_of(placement.event));
  if (lanes_) lanes_->limit_backlog();
}

/// Does all the waiting that could be refused before the work takes its place.
void QueueState::wait_until_enqueueable(const Work& work, const Uses& uses, Device location) {
  if (only_thread_ != nullptr && only_thread_ != this_thread_state().identity()) {
    throw_error(ErrorCode::invalid_state,
                "a queue on a thread's own default stream serves only the thread that borrowed it; "
                "borrow one on each thread");
  }
  backend_of(device_).check_borrowed(*borrowed_);  // NOLINT(bugprone-unchecked-optional-access)
  Work earlier;
  earlier.dependencies = work.dependencies;
  earlier.depend(Dependency::after(lane_->at(lane_->submitted())));
  Transaction(uses, location).preview(earlier);
  for (const Dependency& dependency : earlier.dependencies) {
    await_for_borrower(Stage::released, dependency.event);
  }
}

Event QueueState::submit(std::unique_ptr<TrackedWork> work, const Uses& uses, Device location) {
  yield_to_shortages();
  if (is_borrowed()) {
    wait_until_enqueueable(*work, uses, location);
    // What runs on the CPU has to follow the caller's own launches too.
    if (work->venue == Work::Venue::cpu) mark();
  }
  const Placement placement = place_tracked(
      std::move(work), uses, location,
      [this](std::unique_ptr<Work> planned) { return place(std::move(planned), false); });
  send_off(placement);
  return placement.event;
}

Event QueueState::submit_wait(std::unique_ptr<Work> work, bool gates) {
  enter_runtime();
  if (is_borrowed()) wait_until_enqueueable(*work, {}, device_);
  const Placement placement = place(std::move(work), gates);
  send_off(placement);
  return placement.event;
}

Event QueueState::next_event() const {
  return lane_ != nullptr ? lane_->at(lane_->submitted() + 1) : Event{};
}

Dependencies QueueState::tails() {
  enter_runtime();
  if (lanes_) return lanes_->tails();
  Dependencies tail;
  tail.push_back(Dependency::after(is_borrowed() ? mark() : lane_->at(lane_->submitted())));
  return tail;
}

Event QueueState::mark() {
  enter_runtime();
  if (lane_ != nullptr && !is_borrowed()) {
    if (const std::optional<Event> last = lane_->mark()) return *last;
  }
  auto join = std::make_unique<Work>();
  if (lanes_) {
    join->dependencies = lanes_->tails();
    if (join->dependencies.empty()) return {};
  }
  return submit_wait(std::move(join), false);
}

void QueueState::depend_on(const Events& events) {
  auto gate = std::make_unique<Work>();
  gate->depend_on(events);
  gate->dependencies.erase_if([](const Dependency& dependency) { return dependency.is_spent(); });
  if (!gate->dependencies.empty()) submit_wait(std::move(gate), true);
}

void QueueState::wait() {
  const Dependencies ends = tails();
  // The newest is likely to end last, so that one sleep does for all.
  for (std::uint32_t index = ends.size(); index-- > 0;) await(Stage::done, ends[index].event);
  const Failure* failure =
      lanes_ ? lanes_->take_failure() : lane_->take_failure(number_of(ends[0].event));
  if (failure != nullptr) failure->raise();
}

}  // namespace runnel::detail
