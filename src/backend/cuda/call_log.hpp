#pragma once

#include <cstdint>
#include <deque>
#include <optional>

#include "core/locks.hpp"

namespace runnel::detail {

/// The latest driver calls that were made for profiled operations. CUPTI's activity records name
/// only the call that they came from, and this log leads from there to the operation.
class CallLog {
 public:
  struct Call {
    std::uint32_t correlation;  ///< CUPTI's number for the call.
    std::uint32_t nodes;        ///< More than one for a graph.
    std::uint64_t tag;          ///< Of the operation, or of a graph's first kernel.
  };

  void add(const Call& call);
  std::optional<Call> find(std::uint32_t correlation);
  void clear();

 private:
  SpinLock lock_;
  std::deque<Call> calls_ RUNNEL_GUARDED_BY(lock_);  // Ascending.
  std::size_t last_found_ RUNNEL_GUARDED_BY(lock_) = 0;
};

}  // namespace runnel::detail
