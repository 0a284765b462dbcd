// Keeps the workers of a loop off each other's cores, without binding them.
#pragma once

#include <atomic>
#include <vector>

namespace runnel::detail {

/// Workers are often woken while their submitter still has a core, so that two get the same one.
/// Linux may take many milliseconds to part them, and until then each loop takes twice as long.
class Seats {
 public:
  explicit Seats(int workers);

  /// Notes the core of the calling thread, which must be that worker.
  void take(int worker);
  void leave(int worker) { cpus_[worker].store(nowhere, std::memory_order_relaxed); }
  /// If another worker has this one's core, moves it to one that none has, if it may use any. Its
  /// affinity mask is the same afterwards.
  void move_if_shared(int worker);

 private:
  static constexpr int nowhere = -1;

  std::vector<std::atomic<int>> cpus_;
};

}  // namespace runnel::detail
