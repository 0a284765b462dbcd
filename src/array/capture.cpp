#include "array/capture.hpp"

#include <utility>

#include "core/errors.hpp"

namespace runnel::detail {
namespace {

thread_local Capture::Views* captured = nullptr;

}  // namespace

Capture::Capture(Views& views) : current_(captured), outer_(std::exchange(current_, &views)) {}

void view_created(RawView& view) {
  view.state->retain();
  if (Capture::Views* views = captured) {
    view.data = nullptr;
    views->push_back(&view);
  }
}

void view_destroyed(RawView& view) noexcept {
  if (Capture::Views* views = captured) {
    views->erase_if([&](const RawView* known) { return known == &view; });
  }
  view.state->release();
}

void throw_unbound(const RawView& view) {
  throw_error(ErrorCode::invalid_state,
              "a view of {} has no data, since no submission bound it; capture it by value, not by "
              "reference or through `this`, or use host_read() or host_write()",
              describe_array(view.state == nullptr ? "" : view.state->name()));
}

void throw_out_of_bounds(Index index, Index extent, int axis) {
  throw_error(ErrorCode::invalid_argument, "index {} is outside [0, {}) on axis {}", index, extent,
              axis);
}

}  // namespace runnel::detail
