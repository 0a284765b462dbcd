#include "memory/wait_list.hpp"

#include <utility>

#include "core/manual_event.hpp"

namespace runnel::detail {
namespace {

void close_if_open(Event retry) {
  if (timeline_of(retry) != nullptr) close_manual_event(retry);
}

/// Whether the holder waits for the calling thread, or for the very request that waits for it.
bool can_never_end(Event holder, Event wait) {
  const Root root = root_of(holder);
  return root.kind == Root::Kind::this_thread || same_event(root.event, wait);
}

}  // namespace

bool WaitList::SmallestFirst::operator()(const Entry* a, const Entry* b) const {
  return std::tie(a->bytes_, a->arrival_) < std::tie(b->bytes_, b->arrival_);
}

WaitList::Attempt WaitList::begin_attempt(Ticket& ticket, std::size_t bytes) {
  if (!ticket || &ticket->list_ != this) ticket = std::make_unique<Entry>(*this, bytes);
  Entry& entry = *ticket;
  Attempt attempt{open_manual_event(ManualKind::memory, this),
                  entry.owner_blocks && time_.now() - entry.since_ >= patience};
  Event former;
  {
    const Guard guard(lock_);
    if (entry.arrival_ == 0) {
      entry.arrival_ = ++arrivals_;
      entries_.insert(&entry);
      size_ = entries_.size();
    }
    former = std::exchange(entry.retry_, attempt.retry);
    attempt.is_the_last |= std::exchange(entry.next_attempt_is_last_, false);
    entry.holders_.clear();
  }
  close_if_open(former);
  return attempt;
}

void WaitList::wait_for(Entry& entry, std::size_t missing, std::size_t spared,
                        const EventList& holders) {
  EventList unheard;
  Event next;
  {
    const Guard guard(lock_);
    partly_met_.erase(&entry);
    entry.missing_ = missing;
    if (missing < entry.bytes_) partly_met_.insert(&entry);
    const auto lacks_less =
        std::find_if(partly_met_.upper_bound(&entry), partly_met_.end(),
                     [&](const Entry* e) { return e->missing_ < missing + spared; });
    if (lacks_less != partly_met_.end()) next = std::exchange((*lacks_less)->retry_, {});
    entry.holders_ = holders;
    forget_done(listened_to_);
    for (const Event holder : holders) {
      const auto is_it = [&](Event known) { return same_event(known, holder); };
      if (std::any_of(listened_to_.begin(), listened_to_.end(), is_it)) continue;
      listened_to_.push_back(holder);
      unheard.push_back(holder);
    }
  }
  close_if_open(next);
  for (const Event holder : unheard) {
    if (!timeline_of(holder)->listen(Stage::done, number_of(holder), *this)) wake_smallest();
  }
}

void WaitList::wake_smallest() noexcept {
  Event retry;
  if (const Guard guard(lock_); !entries_.empty()) {
    retry = std::exchange((*entries_.begin())->retry_, {});
  }
  close_if_open(retry);
}

void WaitList::leave(Entry& entry) noexcept {
  Event retry;
  {
    const Guard guard(lock_);
    entries_.erase(&entry);
    partly_met_.erase(&entry);
    size_ = entries_.size();
    retry = entry.retry_;
  }
  ++departures_;
  close_if_open(retry);
  wake_smallest();
}

WaitList::Entry* WaitList::find(Event wait) {
  for (Entry* entry : entries_) {
    if (same_event(entry->retry_, wait)) return entry;
  }
  return nullptr;
}

void WaitList::note_blocked_thread(Event wait, Blocked blocked) noexcept {
  const Clock::time_point now = time_.now();
  EventList holders;
  {
    const Guard guard(lock_);
    const Entry* entry = find(wait);
    if (entry == nullptr) return;
    holders = entry->holders_;
    const Clock::duration age = now - entry->since_;
    blocked.time = entry->owner_blocks ? age : std::min(blocked.time, age);
  }
  const auto is_hopeless = [&](Event holder) { return can_never_end(holder, wait); };
  const bool is_last = blocked.time >= patience || (!blocked.has_deadline && !holders.empty() &&
                                                    std::ranges::all_of(holders, is_hopeless));
  const auto is_done = [](Event holder) { return has_reached(Stage::done, holder); };
  if (!is_last && std::ranges::none_of(holders, is_done)) return;
  {
    const Guard guard(lock_);
    Entry* entry = find(wait);
    if (entry == nullptr) return;
    entry->next_attempt_is_last_ = is_last;
    entry->retry_ = {};
  }
  close_manual_event(wait);
}

}  // namespace runnel::detail
