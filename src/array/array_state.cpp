#include "array/array_state.hpp"

#include <utility>

#include "core/errors.hpp"
#include "core/process.hpp"
#include "memory/shortage.hpp"

namespace runnel::detail {
namespace {

/// Its lock may be taken with an array's held, so its holder only tries for an array's.
struct ReplicatedArrays {
  ReplicatedArrays() { set_reclaimer(ArrayState::drop_redundant_copy); }

  SpinLock lock;  // Guards the rest, and the arrays' links.
  ArrayState* oldest = nullptr;
  ArrayState* newest = nullptr;
};

}  // namespace

ArrayState::ArrayState(std::size_t element_bytes, Index count, std::string_view name, Memory memory)
    : ranges(count), memory_(memory), element_bytes_(element_bytes), count_(count), name_(name) {}

ArrayState::~ArrayState() {
  if (loan_) unlist_loan(loan_->memory, loan_->name);
  if (replicas_.size() > 1) {
    auto& list = immortal<ReplicatedArrays>();
    const std::lock_guard guard(list.lock);
    (older_ == nullptr ? list.oldest : older_->newer_) = newer_;
    (newer_ == nullptr ? list.newest : newer_->older_) = older_;
  }
  const SmallVector<Event, 8> uses = last_uses();
  for (Replica* replica : replicas_) {
    replica->free({uses.begin(), uses.end()});
    replica->drop();
  }
}

void ArrayState::destroy() noexcept {
  if (!is_forked_child()) delete this;
}

void ArrayState::refuse_stale() const {
  throw_error(ErrorCode::invalid_state,
              "a view, field, relation or task's copy of {} was made before that array was "
              "resized, and refers to data that no array has now; make it again after resize()",
              describe_array(name()));
}

SmallVector<Event, 8> ArrayState::last_uses() {
  SmallVector<Event, 8> uses;
  for (const auto& [begin, range] : ranges.all()) {
    range.for_each_event([&](Event event) {
      if (!has_reached(Stage::done, event)) uses.push_back(event);
    });
  }
  return uses;
}

void ArrayState::enrol() {
  auto& list = immortal<ReplicatedArrays>();
  const std::lock_guard guard(list.lock);
  older_ = std::exchange(list.newest, this);
  (older_ == nullptr ? list.oldest : older_->newer_) = this;
}

Replica& ArrayState::add_replica(Device site) {
  replicas_.push_back(make_replica(site).release());
  if (replicas_.size() == 2) enrol();
  return *replicas_.back();
}

void ArrayState::replace_replica(Replica::Hold fresh) noexcept {
  Replica** place = std::find_if(replicas_.begin(), replicas_.end(),
                                 [&](const Replica* r) { return r->device() == fresh->device(); });
  std::exchange(*place, fresh.release())->drop();
}

bool ArrayState::drop_if_redundant(Device device) {
  const std::unique_lock guard(lock, std::try_to_lock);
  if (!guard) return false;
  Replica** replica = std::find_if(replicas_.begin(), replicas_.end(),
                                   [&](const Replica* r) { return r->device() == device; });
  if (replica == replicas_.end() || (*replica)->block() == nullptr || (*replica)->reserved) {
    return false;
  }
  const SmallVector<Event, 8> uses = last_uses();
  for (const Event use : uses) {
    if (!has_reached(Stage::released, use)) return false;
  }
  for (const auto& [begin, range] : ranges.all()) {
    if (range.depends_on_copy(device)) return false;
  }
  for (auto& [begin, range] : ranges.all()) range.valid &= ~bit_of(device);
  (*replica)->free({uses.begin(), uses.end()});
  return true;
}

bool ArrayState::drop_redundant_copy(Device device) {
  if (is_host(device)) return false;
  auto& list = immortal<ReplicatedArrays>();
  const std::lock_guard guard(list.lock);
  for (ArrayState* array = list.oldest; array != nullptr; array = array->newer_) {
    if (array->drop_if_redundant(device)) return true;
  }
  return false;
}

}  // namespace runnel::detail
