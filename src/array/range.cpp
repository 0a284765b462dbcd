#include "array/range.hpp"

#include <algorithm>
#include <bit>

namespace runnel::detail {

Event Range::arrival_on(Device device) const {
  for (const Arrival& arrival : arrivals) {
    if (arrival.device == device) return arrival.event;
  }
  return {};
}

bool Range::has_missed(Device device) const {
  const Event arrival = arrival_on(device);
  return failure_of(arrival) != nullptr && has_reached(Stage::released, arrival);
}

bool Range::depends_on_copy(Device device) const {
  if (never_written || !is_valid_on(device)) return false;
  for (DeviceSet rest = valid & ~bit_of(device); rest != 0; rest &= rest - 1) {
    const Device other = device_at(std::countr_zero(rest));
    // Until a transfer is released, it can still fail for want of memory.
    if (has_reached(Stage::released, arrival_on(other)) && is_valid_on(other)) return false;
  }
  return true;
}

void Range::note_arrival(Device device, Event event) {
  // One that failed may still be on a stream, and then a later writer must follow it.
  if (const Event former = arrival_on(device); !has_reached(Stage::done, former)) {
    readers.push_back(former);
  }
  arrivals.erase_if([&](const Arrival& arrival) { return arrival.device == device; });
  arrivals.push_back({device, event});
  valid |= bit_of(device);
}

void Range::note_loss() {
  for (const Arrival& arrival : arrivals) writers.push_back(Dependency::on(arrival.event));
}

void Range::end_sharing() {
  writers = sharers;
  sharers.clear();
  readers.clear();
  arrivals.clear();
}

void Range::collect(Access access, Device device, Work& user) const {
  const bool reads = access != Access::overwrite;
  for (const Dependency& writer : writers) {
    user.depend(reads ? writer : Dependency::after(writer.event));
  }
  for (const Arrival& arrival : arrivals) {
    if (reads && arrival.device == device) {
      user.depend(Dependency::on(arrival.event));
    } else if (access != Access::read) {
      user.depend(Dependency::after(arrival.event));
    }
  }
  if (access == Access::read) return;
  for (const Event reader : readers) user.depend(Dependency::after(reader));
}

void Range::record(Access access, Device user, Device site, Event event) {
  if (access == Access::read) {
    if (!readers.empty() && timeline_of(readers.back()) == timeline_of(event)) {
      readers.back() = event;
    } else {
      readers.push_back(event);
    }
  } else if (access == Access::write_shared) {
    Dependency* last = sharers.empty() ? nullptr : &sharers.back();
    if (last != nullptr && timeline_of(last->event) == timeline_of(event) &&
        number_of(last->event) + 1 >= number_of(event)) {
      last->event = event;
    } else {
      sharers.push_back(Dependency::on(event));
    }
  } else {
    writers.clear();
    writers.push_back(Dependency::on(event));
    sharers.clear();
    readers.clear();
    arrivals.clear();
  }
  if (access != Access::read) {
    valid = bit_of(site);
    home = user;
    never_written = false;
  }
  prune_if_due();
}

void Range::replace(Event former, Event event) {
  for (Dependency& writer : writers) {
    if (same_event(writer.event, former)) writer = Dependency::on(event);
  }
  for (Event& reader : readers) {
    if (same_event(reader, former)) reader = event;
  }
}

void Range::forget_sources() {
  writers.erase_if([](const Dependency& writer) { return writer.is_spent(); });
  arrivals.erase_if(
      [](const Arrival& arrival) { return Dependency::on(arrival.event).is_spent(); });
}

void Range::prune() {
  forget_sources();
  // A run of shared writes stands for the lists before it, so its last member stays.
  if (!sharers.empty()) {
    const Dependency last = sharers.back();
    sharers.erase_if([](const Dependency& sharer) { return sharer.is_spent(); });
    if (sharers.empty()) sharers.push_back(last);
  }
  readers.erase_if([](Event reader) { return has_reached(Stage::done, reader); });
  std::sort(readers.begin(), readers.end(), [](Event a, Event b) {
    if (timeline_of(a) != timeline_of(b)) return std::less<>()(timeline_of(a), timeline_of(b));
    return number_of(a) > number_of(b);
  });
  readers.truncate(std::unique(readers.begin(), readers.end(),
                               [](Event a, Event b) { return timeline_of(a) == timeline_of(b); }));
  prune_at = std::max<std::uint32_t>(2 * (readers.size() + sharers.size()), 8);
}

bool Range::has_same_events(const Range& other) const {
  return writers == other.writers && sharers == other.sharers && arrivals == other.arrivals &&
         std::equal(readers.begin(), readers.end(), other.readers.begin(), other.readers.end(),
                    same_event);
}

}  // namespace runnel::detail
