// The calls by which a program chooses where an array's data lies.
#include "array/tracked_work.hpp"
#include "core/errors.hpp"
#include "core/process.hpp"
#include "schedule/scheduler.hpp"

namespace runnel::detail {
namespace {

/// It ends when the transfers ahead of it do. Managed memory has none, and is migrated instead.
class Prefetch final : public ArrayWork {
 public:
  Prefetch(ArrayState& array, Index elements)
      : ArrayWork("prefetch", array), bytes_(array.bytes_of(elements)) {}

  void enqueue_on(Stream& stream) override {
    if (migrates) backend_of(location_).migrate(stream.open_to_foreign_work(), address, bytes_);
    stream.enqueue(*this);
  }

  void* address = nullptr;
  bool migrates = false;

 private:
  const std::size_t bytes_;
};

/// It runs after every use of a replica, and frees that when it ends.
class Eviction final : public ArrayWork {
 public:
  explicit Eviction(ArrayState& array) : ArrayWork("evict", array) {}

  Replica::Hold replica;
};

/// Brings to the host each run of ranges that would otherwise be lost with the device's copy.
void save_to_host(ArrayState& array, Device device, const Work& cause, Placements& transfers)
    RUNNEL_REQUIRES(array.lock) {
  const auto is_at_risk = [&](const auto& entry) { return entry.second.depends_on_copy(device); };
  const RangeMap::Span all = array.ranges.all();
  for (auto first = all.first; (first = std::find_if(first, all.past, is_at_risk)) != all.past;) {
    const RangeMap::Span run{first, std::find_if_not(first, all.past, is_at_risk)};
    make_valid(array, run, Device{}, cause, transfers);
    // Such a transfer cannot be tried again, so if it fails, the data has failed.
    for (auto& [begin, range] : run) range.writers.push_back(Dependency::on(range.arrival_on({})));
    first = run.past;
  }
}

}  // namespace

void RawArray::reserve(Device device) const {
  if (count_ == 0) return;
  enter_runtime();
  const ArrayWork cause("reserve", *state_);
  scheduler_of(device);  // Activating it under the array's lock would hold other threads up.
  Replica::Hold replica;
  {
    const Guard guard(state_->lock);
    if (state_->loan() != nullptr && state_->loan()->returned) {
      throw_error(ErrorCode::invalid_state, "reserve: {} was borrowed and has been given back",
                  describe_array(name()));
    }
    replica = state_->replica_on(device).hold();
    replica->note_reserved();
  }
  MemoryManager* const manager = replica->is_evictable() ? replica->manager() : nullptr;
  const bool was_reserved = manager == nullptr || manager->set_reserved(*replica, true);
  try {
    MemoryRequest request;
    Dependencies of_first_use;  // That use finds them again.
    request.add(*replica, nullptr, 0, false, of_first_use);
    request.bind({}, cause, of_first_use);
    replica->check_not_reset();
  } catch (...) {
    if (!was_reserved) manager->set_reserved(*replica, false);
    throw;
  }
  replica->map_for(device);
}

Event RawArray::prefetch(Device device) const {
  if (count_ == 0) return {};
  enter_runtime();
  auto work = std::make_unique<Prefetch>(*state_, count_);
  Uses uses;
  uses.push_back(use_of(*this, Access::read, &work->address));
  uses[0].is_from_body = false;  // It yields no value, so it cannot come too late.
  Scheduler& scheduler = scheduler_of(device);
  LaneSet& lanes = scheduler.housekeeping();
  Placement placement{};
  {
    Transaction transaction(uses, device);
    state_->lock.assume_held();
    transaction.plan(*work);
    work->attach(uses, device, scheduler.backend());
    const Pool* pool = state_->replica_on(device).pool();
    work->migrates = pool != nullptr && pool->is_managed();
    if (work->migrates) work->route = Work::Route::submitter_or_worker;
    placement = lanes.place(std::move(work));
    for (auto& [begin, range] : state_->ranges.cut(first_, first_ + count_)) range.home = device;
    transaction.commit(placement.event);
  }
  dispatch(placement);
  lanes.limit_backlog();
  return placement.event;
}

Event RawArray::evict(Device device) const {
  if (count_ == 0 || is_host(state_->site_for(device)) || !device.is_active()) return {};
  if (state_->loan() != nullptr && state_->loan()->where == device) return {};
  enter_runtime();
  auto work = std::make_unique<Eviction>(*state_);
  Uses uses;
  uses.push_back({state_, 0, state_->size(), Access::write, nullptr});
  LaneSet& lanes = scheduler_of(Device{}).housekeeping();
  Replica::Hold empty = Replica::make(*state_, device);
  Replica::Hold former;
  Placement placement{};
  {
    Transaction transaction(uses, Device{});
    state_->lock.assume_held();
    for (auto& [begin, range] : state_->ranges.all()) range.begin_use(Access::read, device);
    save_to_host(*state_, device, *work, transaction.transfers());
    for (const auto& [begin, range] : state_->ranges.all()) {
      range.for_each_event([&](Event use) { work->depend(Dependency::after(use)); });
    }
    work->replica = state_->replica_on(device).hold();
    placement = lanes.place(std::move(work));
    // Nothing throws from here on.
    former = state_->replace_replica(std::move(empty));
    former->note_dropped_by(placement.event);
    for (auto& [begin, range] : state_->ranges.all()) {
      range.valid &= ~bit_of(device);
      if (range.home == device) range.home = {};
    }
  }
  former.reset();
  dispatch(placement);
  lanes.limit_backlog();
  return placement.event;
}

void RawArray::copy_into_new(const RawArray& fresh, bool replaces) const {
  if (replaces && state_ != nullptr && state_->loan() != nullptr) {
    throw_error(ErrorCode::invalid_state, "resize: {} is borrowed; resize a clone() of it",
                describe_array(name()));
  }
  if (count_ > 0) duplicate_into(fresh, replaces);
  // When a task resizes a copy of its own array, that array still has the old data.
  if (replaces && state_ != nullptr && !is_bodys_own()) state_->note_resize();
}

void RawArray::duplicate_into(const RawArray& fresh, bool replaces) const {
  enter_runtime();
  const Index count = std::min(count_, fresh.count_);
  const ArrayWork cause(replaces ? "resize" : "clone", *state_);
  Uses uses;
  uses.push_back(use_of(*this, replaces ? Access::write : Access::read));
  if (count > 0) uses.push_back(use_of(fresh, Access::overwrite));
  Transaction transaction(uses, Device{});
  if (count == 0) return;
  state_->lock.assume_held();
  fresh.state_->lock.assume_held();
  duplicate(*state_, first_, count, *fresh.state_, cause, transaction.transfers());
}

}  // namespace runnel::detail
