#include "array/capture.hpp"

#include "core/errors.hpp"
#include "runnel/detail/body_copy.hpp"

namespace runnel::detail {

__thread Capture* current_capture = nullptr;

bool is_capturing_for_gpu() noexcept {
  return current_capture != nullptr && current_capture->is_for_gpu;
}

void view_created(RawView& view, Capture* capture) {
  view.state->retain();
  if (capture != nullptr) {
    view.data = nullptr;
    capture->views.push_back(&view);
  }
}

void view_destroyed(RawView& view, Capture* capture) noexcept {
  if (capture != nullptr) {
    capture->views.erase_if([&](const RawView* known) { return known == &view; });
  }
  ArrayState::of(view.state)->release();
}

void throw_unbound(ReferenceCount* state, Index count) {
  const std::string array = describe_array(state == nullptr ? "" : ArrayState::of(state)->name());
  if (count == 0) {
    throw_error(ErrorCode::invalid_argument, "a view of {} is indexed, but has no elements", array);
  }
  throw_error(ErrorCode::invalid_state,
              "a view of {} has no data, since no submission bound it; capture it by value, not by "
              "reference or through `this`, or use host_read() or host_write()",
              array);
}

}  // namespace runnel::detail
