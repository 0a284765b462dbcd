#include "array/open_access.hpp"

#include <utility>

#include "core/manual_event.hpp"
#include "core/process.hpp"
#include "core/waiting.hpp"
#include "core/watchdog.hpp"
#include "schedule/observer.hpp"

namespace runnel::detail {
namespace {

/// Ends an access's event when the work that was launched under it ends.
class Closer final : public Listener {
 public:
  static void close_after(Event closed, Event end) {
    if (watchdog_is_on()) introduce(closed, "a device access", {&end, 1});
    auto* closer = new (take_block_without_fail(sizeof(Closer))) Closer(closed, end);
    TimelineStatus& status = timeline_of(closed)->status();
    status.set_stall(Stall::parked, {number_of(closed), end});
    status.manual_kind = ManualKind::internal;
    status.set_thread(nullptr);
    if (!timeline_of(end)->listen(Stage::done, number_of(end), *closer)) closer->resume();
  }

 private:
  Closer(Event closed, Event end) : closed_(closed), end_(end) {}

  void resume() noexcept override {
    close_manual_event(closed_, failure_of(end_));
    give_block(this, sizeof(Closer));
  }

  const Event closed_, end_;
};

}  // namespace

Replica& Accesses::open(RawAccess& opened, const RawArray& array, Access access, Device device,
                        Work& turn) {
  enter_runtime();
  Uses uses;
  uses.push_back(use_of(array, access));
  const Use& use = uses[0];
  Transaction transaction(uses, device);
  use.array->lock.assume_held();
  Replica& replica = use.array->replica_on(device);
  transaction.plan(turn);
  opened.closed_ = open_manual_event(ManualKind::access);
  timeline_of(opened.closed_)->status().set_thread(this_thread_state().identity());
  show_to_watchdog(turn, opened.closed_, device);
  opened.state_ = use.array;
  opened.holder_ = use.is_from_body ? Holder::body : Holder::field;
  use.array->retain_handle(opened.holder_);
  use.array->open_accesses.push_back({opened.closed_, &replica, this_thread_state().identity(),
                                      use.begin, use.end, access != Access::read});
  transaction.commit_tentatively(opened.closed_);
  return replica;
}

void Accesses::await_turn(const Work& turn, Stage stage) {
  for (const Dependency& dependency : turn.dependencies) await(stage, dependency.event);
  for (const Dependency& dependency : turn.dependencies) {
    if (const Failure* failure = dependency.failure()) failure->raise();
  }
}

void Accesses::bind(RawAccess& opened, const RawArray& array, Replica& replica, Device device,
                    Work& turn) {
  const std::size_t offset = array.state_->bytes_of(array.first_);
  turn.memory.add(replica, &opened.data_, offset, false, turn.dependencies);
  turn.memory.bind(opened.closed_, turn, turn.dependencies);
  replica.map_for(device);
}

void Accesses::close(RawAccess& opened, Event end) noexcept {
  if (opened.state_ == nullptr || is_forked_child()) return;
  ArrayState& array = *std::exchange(opened.state_, nullptr);
  const Event closed = opened.closed_;
  {
    const Guard guard(array.lock);
    const auto is_this = [&](const auto& open) { return same_event(open.closed, closed); };
    const auto open =
        *std::find_if(array.open_accesses.begin(), array.open_accesses.end(), is_this);
    array.open_accesses.erase_if(is_this);
    if (open.replica->is_evictable())
      open.replica->manager()->residents().extend_use(*open.replica, end);
    // If nothing has the access's own event yet, later work can wait on the device instead.
    if (timeline_of(end) != nullptr && !open.awaited) {
      for (auto& [begin, range] : array.ranges.cut(open.begin, open.end))
        range.replace(closed, end);
      end = {};
    }
  }
  if (timeline_of(end) == nullptr) {
    close_manual_event(closed);
  } else {
    Closer::close_after(closed, end);
  }
  array.release_handle(opened.holder_);
}

RawAccess RawArray::open_on_host(Access access) const {
  RawAccess opened;
  check_current(access);
  if (count_ == 0) return opened;
  ArrayWork turn(access == Access::read ? "host_read" : "host_write", *state_);
  Replica& replica = Accesses::open(opened, *this, access, Device{}, turn);
  Accesses::await_turn(turn, Stage::done);
  turn.dependencies.clear();
  Accesses::bind(opened, *this, replica, Device{}, turn);
  Accesses::await_turn(turn, Stage::done);
  return opened;
}

RawAccess::RawAccess(RawAccess&& other) noexcept
    : data_(std::exchange(other.data_, nullptr)),
      state_(std::exchange(other.state_, nullptr)),
      closed_(other.closed_),
      holder_(other.holder_) {}

RawAccess& RawAccess::operator=(RawAccess&& other) noexcept {
  if (this != &other) {
    Accesses::close(*this);
    data_ = std::exchange(other.data_, nullptr);
    state_ = std::exchange(other.state_, nullptr);
    closed_ = other.closed_;
    holder_ = other.holder_;
  }
  return *this;
}

RawAccess::~RawAccess() { Accesses::close(*this); }

}  // namespace runnel::detail
