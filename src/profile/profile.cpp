#include "profile/profile.hpp"

#include <algorithm>
#include <utility>

namespace runnel::detail {

Profile::Profile(std::vector<ProfileEntry> entries, Interval window)
    : entries_(std::move(entries)) {
  for (std::size_t place = 0; place < entries_.size(); ++place) {
    ProfileEntry& entry = entries_[place];
    if (timeline_of(entry.event) != nullptr) lanes_[timeline_of(entry.event)].push_back(place);
    settle(entry);
    if (entry.submitted < window.start || entry.submitted > window.end) {
      entry.description.operation.reset();
    }
  }
}

const ProfileEntry* Profile::find(Event event) const {
  const auto lane = lanes_.find(timeline_of(event));
  if (lane == lanes_.end()) return nullptr;
  const auto number_at = [this](std::size_t place) { return number_of(entries_[place].event); };
  const auto found = std::ranges::lower_bound(lane->second, number_of(event), {}, number_at);
  if (found == lane->second.end() || number_at(*found) != number_of(event)) return nullptr;
  return &entries_[*found];
}

const ProfileEntry* Profile::previous(const ProfileEntry& entry) const {
  return find(timeline_of(entry.event)->at(number_of(entry.event) - 1));
}

void Profile::settle(ProfileEntry& entry) const {
  if (entry.in_hand) entry.on_host.reset();
  if (!entry.on_device) return;
  Interval& interval = *entry.on_device;
  // A GPU's clock is matched to the host's only to within microseconds.
  const Clock::time_point earliest = entry.on_host ? entry.on_host->start : entry.submitted;
  if (interval.start < earliest) interval = {earliest, earliest + (interval.end - interval.start)};

  // An overlapped kernel, a library's too, starts early and idles until its predecessor has ended.
  const auto start_after = [&](const ProfileEntry* before) {
    if (before == nullptr || !before->on_device) return;
    if (before->description.device != entry.description.device) return;
    interval.start = std::max(interval.start, before->on_device->end);
    interval.end = std::max(interval.end, interval.start);
  };
  start_after(previous(entry));
  for (const Event event : entry.after) start_after(find(event));
}

std::vector<const ProfileEntry*> Profile::causes_of(const ProfileEntry& entry) const {
  constexpr std::size_t most_waits = 64;
  std::vector<const ProfileEntry*> causes;
  std::vector<const ProfileEntry*> waits{&entry};
  const auto visit = [&](const ProfileEntry* found) {
    if (found == nullptr) return;
    std::vector<const ProfileEntry*>& list = found->description.operation ? causes : waits;
    if (std::ranges::find(list, found) == list.end()) list.push_back(found);
  };
  for (std::size_t next = 0; next < std::min(waits.size(), most_waits); ++next) {
    const ProfileEntry& waiter = *waits[next];
    for (const Event event : waiter.after) visit(find(event));
    // A queue's depend_on() is a wait just ahead on the same lane.
    const ProfileEntry* ahead = previous(waiter);
    if (ahead != nullptr && !ahead->description.operation) visit(ahead);
  }
  return causes;
}

std::uint64_t Profile::count_untimed() const {
  return std::ranges::count_if(entries_, [](const ProfileEntry& entry) {
    return entry.description.operation && entry.launched && !entry.on_device;
  });
}

std::vector<ProfileRecord> Profile::records() const {
  std::vector<ProfileRecord> records;
  for (const ProfileEntry& entry : entries_) {
    const Description& what = entry.description;
    if (!what.operation) continue;
    records.push_back({what.name, *what.operation, what.device, entry.submitted, entry.on_device,
                       entry.tight, entry.on_host, what.bytes});
  }
  std::ranges::stable_sort(records, {}, &ProfileRecord::submitted);
  return records;
}

}  // namespace runnel::detail
