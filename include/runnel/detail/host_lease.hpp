// Lends an array's memory on the host to a language that cannot be made to give it back.
#pragma once

#include <memory>

#include "runnel/detail/raw_array.hpp"

namespace runnel::detail {

/// If the borrower keeps the memory, the array moves to a spare block and never touches the old one
/// again. That one then lasts as long as this object.
class RUNNEL_API HostLease {
 public:
  /// Allows leases of an array that nothing has used yet. Its work on the host then gets its
  /// address when it is about to run, and not when it is submitted.
  static void allow(const RawArray& fresh);
  /// For a view that is bound, by a running task or an open access. Null unless it is all of such
  /// an array, on the host, with no other lease and with memory to spare.
  static std::unique_ptr<HostLease> try_take(const RawView& view);

  virtual ~HostLease() = default;

  /// Call it once, before that task or access ends.
  virtual void end(bool is_kept) = 0;
};

}  // namespace runnel::detail
