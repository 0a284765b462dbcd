// What was recorded between two moments.
#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "runnel/profiler.hpp"
#include "schedule/work.hpp"

namespace runnel::detail {

/// One step of a lane. Those that only wait have no operation, and are kept for their edges.
struct ProfileEntry {
  Description description;
  Event event;
  SmallVector<Event, 1> after;
  Clock::time_point submitted;
  std::optional<Interval> on_host, on_device;
  int thread = 0;
  bool in_hand = true;    ///< Its thread has not finished with it.
  bool launched = false;  ///< A GPU is known to have got a kernel, copy or fill for it.
  bool tight = true;
};

class Profile {
 public:
  /// The entries of each lane must ascend. Those submitted outside `window` lose their operation.
  Profile(std::vector<ProfileEntry> entries, Interval window);

  [[nodiscard]] const std::vector<ProfileEntry>& entries() const { return entries_; }
  /// The operations that this one was made to wait for, directly or through waits.
  [[nodiscard]] std::vector<const ProfileEntry*> causes_of(const ProfileEntry& entry) const;
  /// The launches that never got their times.
  [[nodiscard]] std::uint64_t count_untimed() const;
  [[nodiscard]] std::vector<ProfileRecord> records() const;

  std::uint64_t dropped = 0;
  std::string why_not_tight;

 private:
  [[nodiscard]] const ProfileEntry* find(Event event) const;
  [[nodiscard]] const ProfileEntry* previous(const ProfileEntry& entry) const;
  void settle(ProfileEntry& entry) const;

  std::vector<ProfileEntry> entries_;
  std::unordered_map<const Timeline*, std::vector<std::size_t>> lanes_;  // Places in entries_.
};

}  // namespace runnel::detail
