// What is known about one stretch of an array: where it is valid, and who has used it.
#pragma once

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
  /// Whether a reader has nothing to follow.
  [[nodiscard]] bool has_no_sources() const {
    return writers.empty() && sharers.empty() && arrivals.empty();
  }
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
  /// Prunes if the lists have doubled since the last time.
  void prune_if_due() {
    if (readers.size() + sharers.size() >= prune_at) prune();
  }
  [[nodiscard]] bool has_same_events(const Range& other) const;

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
  std::uint16_t idle_scans = 0;  ///< Wide uses that have visited it since a narrow use did.
  std::uint32_t prune_at = 8;
  SmallVector<Dependency, 1> writers;
  SmallVector<Dependency, 1> sharers;  ///< Shared writes on `home`, all after the other lists.
  SmallVector<Event, 2> readers;       ///< Since the writers.
  SmallVector<Arrival, 1> arrivals;
};

}  // namespace runnel::detail
