// Connectors expect one thread, and one kernel at a time.
#pragma once

#include <functional>
#include <mutex>
#include <vector>

#include "core/sync.hpp"

namespace runnel::detail::kokkos {

/// A lock that nobody has to wait for, since a call can be left for its holder to make. The holder
/// may be waiting for the very work that wants to report something.
class Turns {
 public:
  using Call = std::function<void()>;

  /// Returns false if another thread still has the turn after that long.
  bool take(Clock::duration patience);
  /// First makes the calls that were left.
  void give_up();
  /// Makes the call now, or leaves it to the holder. Calls keep their order.
  void post(Call call);
  /// The holder keeps the turn for good, and later calls are dropped.
  void close();

 private:
  Mutex mutex_;
  bool taken_ RUNNEL_GUARDED_BY(mutex_) = false;
  bool closed_ RUNNEL_GUARDED_BY(mutex_) = false;
  std::vector<Call> left_ RUNNEL_GUARDED_BY(mutex_);
};

}  // namespace runnel::detail::kokkos
