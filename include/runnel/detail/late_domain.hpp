// How a loop runs over points that are not known when it is submitted.
#pragma once

#include "runnel/config.hpp"
#include "runnel/device.hpp"
#include "runnel/event.hpp"

namespace runnel::detail {

/// A loop's domain is a trivially copyable struct that maps a rank to a point:
///
///     RUNNEL_FN Point<N> operator()(Index rank) const;
///
/// It may also have `template <class Visit> void visit(Index begin, Index end, Visit) const`, which
/// the host then uses to walk a range of ranks in order. A LateDomain fills such a struct in when
/// the loop is released, and is kept until then.
class RUNNEL_API LateDomain {
 public:
  virtual ~LateDomain() = default;

  /// Called at submission. The loop depends on the event, after which bind() must not block.
  virtual Event prepare(Device device) const = 0;
  /// Writes the domain for `device` and returns its number of points. Whatever it points to must
  /// stay valid until `loop` is done.
  virtual Index bind(void* domain, Device device, Event loop) const = 0;
};

}  // namespace runnel::detail
