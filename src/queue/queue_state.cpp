#include "queue/queue_state.hpp"

#include "core/errors.hpp"
#include "core/known_settings.hpp"
#include "core/process.hpp"
#include "core/waiting.hpp"

namespace runnel::detail {
namespace {

using namespace std::chrono_literals;

Submission submission_for(const Backend& backend, Submission asked) {
  const auto chosen = setting::submission();
  if (!backend.capabilities().has_streams) return Submission::instant;  // Nothing is launched.
  return chosen && asked == Submission::batched ? static_cast<Submission>(*chosen) : asked;
}

void await_for_borrower(Stage stage, Event event) {
  const Clock::time_point start = Clock::now();
  for (Clock::duration patience = 50us; !await(stage, event, Clock::now() + patience);
       patience = std::min<Clock::duration>(2 * patience, 50ms)) {
    const Root root = root_of(event);
    note_blocked_behind(root, {Clock::now() - start, false});
    if (root.kind != Root::Kind::user_event) continue;
    throw_error(ErrorCode::invalid_state,
                "work for a borrowed stream cannot wait behind an open user event; trigger it "
                "first, or use a queue of Runnel's own");
  }
}

}  // namespace

QueueState::QueueState(Device device, const QueueOptions& options)
    : scheduler_(scheduler_of(device)),
      name_(options.name),
      submission_(submission_for(scheduler_.backend(), options.submission)) {
  if (options.order == Order::dataflow) {
    lanes_.emplace(scheduler_, LaneSet::Purpose::queue, options.priority);
  } else {
    lane_ = &scheduler_.lanes().take({.priority = options.priority}, true, true);
  }
}

QueueState::QueueState(NativeStream borrowed, Device device, std::string_view name)
    : scheduler_(scheduler_of(device)),
      name_(name),
      submission_(Submission::instant),
      borrowed_(borrowed) {
  Backend& backend = scheduler_.backend();
  backend.check_borrowed(borrowed);
  lane_ = &scheduler_.lanes().take({StreamOptions::Kind::borrowed}, true, true);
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

/// Does all the waiting that could be refused before the work takes its place.
void QueueState::wait_until_enqueueable(const Work& work, const Uses& uses, Device location) {
  if (only_thread_ != nullptr && only_thread_ != this_thread_state().identity()) {
    throw_error(ErrorCode::invalid_state,
                "a queue on a thread's own default stream serves only the thread that borrowed it; "
                "borrow one on each thread");
  }
  scheduler_.backend().check_borrowed(*borrowed_);  // NOLINT(bugprone-unchecked-optional-access)
  Work earlier;
  earlier.dependencies = work.dependencies;
  earlier.depend(Dependency::after(lane_->at(lane_->submitted())));
  Transaction(uses, location).preview(earlier);
  for (const Dependency& dependency : earlier.dependencies) {
    await_for_borrower(Stage::released, dependency.event);
  }
}

Event QueueState::submit_wait(std::unique_ptr<Work> work, bool gates) {
  enter_runtime();
  if (is_borrowed()) wait_until_enqueueable(*work, {}, device());
  const Placement placement = place(std::move(work), gates);
  dispatch_and_pace(placement);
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
    if (const std::optional<Event> last = lane_->end_of_work()) return *last;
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
      lanes_ ? lanes_->report_failure() : lane_->report_failure(number_of(ends[0].event));
  if (failure != nullptr) failure->raise();
}

}  // namespace runnel::detail
