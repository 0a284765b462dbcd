#include "array/array_state.hpp"

#include <utility>

#include "core/errors.hpp"
#include "core/process.hpp"

namespace runnel::detail {

ArrayState::ArrayState(std::size_t element_bytes, Index count, std::string_view name, Memory memory)
    : ranges(count), memory_(memory), element_bytes_(element_bytes), count_(count), name_(name) {}

ArrayState::~ArrayState() {
  if (loan_) unlist_loan(loan_->memory, loan_->name);
  // Until a device's replica is freed, an eviction may add a replica on the host, and a use of it.
  SmallVector<Replica*, 2> replicas;
  SmallVector<Event, 8> uses;
  const auto look = [&] {
    const Guard guard(lock);
    replicas = replicas_;
    uses = last_uses();
  };
  look();
  bool had_evictable = false;
  for (Replica* replica : replicas) {
    if (!replica->is_evictable()) continue;
    replica->free({uses.begin(), uses.end()});
    had_evictable = true;
  }
  if (had_evictable) look();
  for (Replica* replica : replicas) {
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

Replica& ArrayState::add_replica(Replica::Hold replica) {
  replicas_.push_back(replica.release());
  return *replicas_.back();
}

Replica::Hold ArrayState::replace_replica(Replica::Hold fresh) noexcept {
  Replica** place = std::find_if(replicas_.begin(), replicas_.end(),
                                 [&](const Replica* r) { return r->device() == fresh->device(); });
  return Replica::Hold(std::exchange(*place, fresh.release()));
}

}  // namespace runnel::detail
