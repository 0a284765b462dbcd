// Which operations of one timeline have failed, and why.
#pragma once

#include <atomic>
#include <cstdint>

#include "core/failure.hpp"
#include "core/recycler.hpp"
#include "core/sync.hpp"

namespace runnel::detail {

/// Consecutive numbers that share a failure.
struct FailedRange {
  std::uint64_t first, last;
  const Failure* failure;  ///< Null if nothing failed.
};

/// Any thread may call any member. Asking about a number above the last failed one takes no lock.
class FailureLedger {
 public:
  /// A number keeps the first failure that it is given.
  void record(std::uint64_t number, const Failure& failure);
  /// Records a user event that was dropped. That takes a bit, until somebody asks about the number
  /// and so needs a Failure. Numbers must come in ascending order.
  void record_dropped_event(std::uint64_t number);

  /// The first run of failed numbers that meets [first, last]. A dropped user event is found only
  /// if it is `first`.
  [[nodiscard]] FailedRange first_in(std::uint64_t first, std::uint64_t last) {
    return first > last_failed_.load(std::memory_order_acquire) ? FailedRange{} : find(first, last);
  }
  [[nodiscard]] const Failure* of(std::uint64_t number) { return first_in(number, number).failure; }

 private:
  /// A bit for each of the numbers from 64 * index on.
  struct DroppedWord {
    std::uint64_t index, bits;
  };

  FailedRange find(std::uint64_t first, std::uint64_t last);
  void insert(std::uint64_t number, const Failure& failure) RUNNEL_REQUIRES(lock_);
  bool clear_dropped_bit(std::uint64_t number) RUNNEL_REQUIRES(lock_);

  std::atomic<std::uint64_t> last_failed_ = 0;
  SpinLock lock_;
  RecycledVector<FailedRange> ranges_ RUNNEL_GUARDED_BY(lock_);   // Ascending and disjoint.
  RecycledVector<DroppedWord> dropped_ RUNNEL_GUARDED_BY(lock_);  // Ascending.
};

}  // namespace runnel::detail
