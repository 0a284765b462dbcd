// What is known about each stretch of an array: where it is valid, and who has used it.
#pragma once

#include <map>

#include "runnel/detail/raw_array.hpp"
#include "schedule/work.hpp"

namespace runnel::detail {

using DeviceSet = std::uint64_t;  ///< A bit for each device slot.
inline DeviceSet bit_of(Device device) { return DeviceSet{1} << slot_of(device); }

/// The state that all elements of one stretch share.
struct Range {
  /// A transfer or fill since the last write.
  struct Arrival {
    Device device;
    Event event;
    bool operator==(const Arrival& other) const {
      return device == other.device && same_event(event, other.event);
    }
  };

  /// Whether the device has the data or is getting it.
  [[nodiscard]] bool is_valid_on(Device device) const {
    return (valid & bit_of(device)) != 0 && (arrivals.empty() || !has_missed(device));
  }
  /// Whether a transfer there has failed, say for want of memory, and so can be tried again.
  [[nodiscard]] bool has_missed(Device device) const;
  /// A default event if the data was written there or is known to have arrived.
  [[nodiscard]] Event arrival_on(Device device) const;
  /// Whether the data could be lost if the device's copy were.
  [[nodiscard]] bool depends_on_copy(Device device) const;
  void note_arrival(Device device, Event event);
  /// No device has the data, so its readers share the failure of the transfers that lost it.
  void note_loss();

  /// Ends a run of shared writes, unless this use can join it.
  void begin_use(Access access, Device device) {
    if (!sharers.empty() && (access != Access::write_shared || device != home)) end_sharing();
  }
  void end_sharing();
  /// Forgets the writers and arrivals that have ended well.
  void forget_sources();
  /// Adds what a use on a device must follow.
  void collect(Access access, Device device, Work& user) const;
  /// The use runs on `user` and its data is on `site`, which differ if there is only one copy.
  void record(Access access, Device user, Device site, Event event);
  /// Lets one event stand for another, which nothing has come to depend on.
  void replace(Event former, Event event);

  /// Forgets the uses that no longer matter.
  void prune();
  [[nodiscard]] bool has_same_state(const Range& other) const;

  template <class Visit>
  void for_each_event(Visit visit) const {
    for (const Dependency& writer : writers) visit(writer.event);
    for (const Dependency& sharer : sharers) visit(sharer.event);
    for (const Event reader : readers) visit(reader);
    for (const Arrival& arrival : arrivals) visit(arrival.event);
  }

  Index end = 0;
  DeviceSet valid = 0;
  Device home;  ///< Of the last writer or prefetch.
  bool never_written = true;
  std::uint32_t prune_at = 8;
  SmallVector<Dependency, 1> writers;
  SmallVector<Dependency, 1> sharers;  ///< Shared writes on `home`, all after the other lists.
  SmallVector<Event, 2> readers;       ///< Since the writers.
  SmallVector<Arrival, 1> arrivals;
};

/// Ranges that cover an array. They split where a slice ends, and join again once they are alike,
/// so their number follows the slices in use and not the array's history.
class RangeMap {
 public:
  using Map =
      std::map<Index, Range, std::less<>, RecyclingAllocator<std::pair<const Index, Range>>>;

  struct Span {
    Map::iterator first, past;
    [[nodiscard]] Map::iterator begin() const { return first; }
    [[nodiscard]] Map::iterator end() const { return past; }
    [[nodiscard]] Index elements() const { return std::prev(past)->second.end - first->first; }
  };

  explicit RangeMap(Index count) { ranges_[0].end = count; }

  /// The ranges that make up [begin, end), which must not be empty.
  Span cut(Index begin, Index end);
  /// The one range, if the array has no other and [begin, end) is all of it; else null.
  Range* sole(Index begin, Index end) {
    Range& first = ranges_.begin()->second;
    return ranges_.size() == 1 && begin == 0 && first.end == end ? &first : nullptr;
  }
  [[nodiscard]] std::size_t size() const { return ranges_.size(); }
  Span all() { return {ranges_.begin(), ranges_.end()}; }
  /// The range that holds an element.
  Range& at(Index element) { return std::prev(ranges_.upper_bound(element))->second; }
  /// Joins neighbours within a span that are alike.
  void join(Span span);
  /// Now and then joins all that are alike, at a cost that splitting has paid for.
  void tidy();

 private:
  Map::iterator split(Index element);

  Map ranges_;
  std::size_t tidy_at_ = 64;
};

}  // namespace runnel::detail
