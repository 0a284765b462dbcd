// Taking a place in several arrays at once.
#pragma once

#include "array/transfer.hpp"

namespace runnel::detail {

struct Use {
  ArrayState* array;
  Index begin, end;
  Access access;
  void** pointer;             ///< Where the address of the first element goes; may be null.
  bool is_from_body = false;  ///< Made through an Array that a body holds by value.

  [[nodiscard]] bool overlaps(const Use& other) const {
    return array == other.array && begin < other.end && other.begin < end;
  }
};

using Uses = SmallVector<Use, 16>;

/// The use of a handle's whole range, which must not be empty.
Use use_of(const RawArray& array, Access access, void** pointer = nullptr);

/// Keeps the arrays of some uses locked. The caller keeps the uses and those arrays alive. Whatever
/// throws before the commit leaves their tracking whole, though transfers may have been placed.
class Transaction {
 public:
  /// Throws `invalid_state` if a use conflicts with an access that this thread holds open, is of
  /// an array that has been given back, or comes too late for the task that makes it.
  Transaction(const Uses& uses, Device device);
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  /// Unlocks, and then sends off the transfers and joins.
  ~Transaction();

  /// Adds the earlier conflicting uses to the dependencies of `user`, and takes no place.
  void preview(Work& user);
  /// Arranges for the data to be on the device, and adds all that `user` must follow.
  void plan(Work& user);
  /// Enters the uses under the event that `user` got.
  void commit(Event event) noexcept;
  /// The same for an access, whose event may end before its turn comes if the wait for that throws.
  /// What came before it stays in force, failures included.
  void commit_tentatively(Event event) noexcept;

  /// For a caller that arranges transfers itself.
  Placements& transfers() { return transfers_; }

 private:
  void refuse_conflicts() const;
  void unlock();
  [[nodiscard]] UsePattern pattern_of(const Use& use) const;
  void plan_ranges(const Use& use, Work& user);
  void commit_ranges(const Use& use, Event event);

  /// One of the caller's uses. Those are sorted by reference, which is cheaper.
  struct UseRef {
    operator const Use&() const { return *use; }  // NOLINT(google-explicit-constructor)
    const Use* use;
  };

  SmallVector<UseRef, 16> uses_;  // Distinct, by array, and each array's reads first.
  const Device device_;
  Placements transfers_;
};

}  // namespace runnel::detail
