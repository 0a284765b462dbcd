#include "runnel/detail/raw_array.hpp"

#include <cstring>
#include <limits>
#include <utility>

#include "array/capture.hpp"
#include "array/task_order.hpp"
#include "core/errors.hpp"
#include "core/process.hpp"
#include "core/this_thread.hpp"

namespace runnel::detail {
namespace {

Holder holder_of_copy(Holder original) {
  if (current_capture == nullptr) return original == Holder::body ? Holder::body_copy : original;
  const bool is_field = original == Holder::field || original == Holder::body_field;
  return is_field ? Holder::body_field : Holder::body;
}

}  // namespace

RawArray::RawArray(ElementType element, const Index* extents, int dimensions, std::string_view name,
                   Memory memory) {
  Index count = 1;
  const auto most = static_cast<Index>(std::numeric_limits<Index>::max() / element.bytes);
  for (int axis = 0; axis < dimensions; ++axis) {
    if (extents[axis] < 0) {
      throw_error(ErrorCode::invalid_argument, "{} cannot have the negative extent {}",
                  describe_array(name), extents[axis]);
    }
    if (__builtin_mul_overflow(count, extents[axis], &count) || count > most) {
      throw_error(ErrorCode::invalid_argument, "{} would take 2^63 bytes or more",
                  describe_array(name));
    }
  }
  if (is_forked_child()) enter_runtime();
  moves_are_reported();  // A bad setting is reported here, and not in the middle of some work.
  if (memory == Memory::automatic) {
    memory = default_device_shares_memory() ? Memory::pinned : Memory::mirrored;
  }
  state_ = new ArrayState(element.bytes, count, name, memory);
  count_ = count;
}

RawArray::RawArray(const RawArray& other, Holder holder) noexcept
    : state_(other.state_),
      first_(other.first_),
      count_(other.count_),
      resizes_(other.resizes_),
      holder_(holder) {
  if (state_ == nullptr) return;
  if (other.holder_ == Holder::array ||
      (other.holder_ == Holder::body_copy && !other.is_bodys_own())) {
    resizes_ = state_->resizes();
  }
  state_->retain_handle(holder_);
}

RawArray::RawArray(const RawArray& other) noexcept
    : RawArray(other, holder_of_copy(other.holder_)) {
  if (current_capture != nullptr && count_ > 0) {
    current_capture->arrays.push_back(RawArray(*this, holder_));
  }
}

RawArray::RawArray(RawArray&& other) noexcept
    : state_(std::exchange(other.state_, nullptr)),
      first_(std::exchange(other.first_, 0)),
      count_(std::exchange(other.count_, 0)),
      resizes_(other.resizes_),
      holder_(other.holder_) {}

RawArray& RawArray::operator=(RawArray other) noexcept {
  std::swap(state_, other.state_);
  std::swap(holder_, other.holder_);
  first_ = other.first_;
  count_ = other.count_;
  resizes_ = other.resizes_;
  return *this;
}

RawArray::~RawArray() {
  if (state_ != nullptr) state_->release_handle(holder_);
}

RawArray RawArray::for_field() const {
  return {*this, comes_from_body(holder_) ? Holder::body_field : Holder::field};
}

bool RawArray::is_bodys_own() const {
  if (holder_ != Holder::body_copy) return comes_from_body(holder_);
  // A task keeps no list of the empty arrays that it holds.
  return count_ == 0 ? this_thread_state().task != nullptr : TaskOrder::running_task_holds(*state_);
}

void RawArray::check_current(Access access) const {
  if (state_ == nullptr || holder_ == Holder::array) return;
  if (holder_ == Holder::field) return state_->check_current(resizes_);
  // A task was submitted before the resize, so the old values are the ones that it should read.
  // What it writes would be lost, even if it has made slices that keep the old data for a while.
  if (access == Access::read || !is_bodys_own()) return;
  state_->check_current(resizes_, /*counts_body_copies=*/holder_ == Holder::body_field);
}

std::size_t RawArray::element_bytes() const {
  return state_ == nullptr ? 0 : state_->element_bytes();
}

std::string_view RawArray::name() const { return state_ == nullptr ? "" : state_->name(); }

Memory RawArray::memory() const { return state_ == nullptr ? Memory::mirrored : state_->memory(); }

Device RawArray::home() const {
  if (count_ == 0) return {};
  const Guard guard(state_->lock);
  return state_->ranges.at(first_).home;
}

RawArray RawArray::slice(Index begin, Index end, Index rows, Index first_row) const {
  if (begin < first_row || begin > end || end > first_row + rows) {
    throw_error(ErrorCode::invalid_argument, "slice: [{}, {}) is not within [{}, {}) of {}", begin,
                end, first_row, first_row + rows, describe_array(name()));
  }
  const Index row = rows == 0 ? 0 : count_ / rows;
  RawArray part(*this);
  part.first_ += (begin - first_row) * row;
  part.count_ = (end - begin) * row;
  return part;
}

RawView RawArray::view(Access access) const {
  RawView view;
  // An empty view has a state too, since its array may be resized.
  if (state_ == nullptr) return view;
  if (count_ > 0) state_->check_may(access);
  check_current(access);
  view.resizes = state_->resizes();
  view.state = state_->references();
  view.first = first_;
  view.count = count_;
  view.access = access;
  view.is_from_body = comes_from_body(holder_);
  view_created(view, current_capture);
  return view;
}

void RawArray::assign(const void* values) const {
  const RawAccess access = open_on_host(Access::overwrite);
  if (count_ > 0) std::memcpy(access.data(), values, state_->bytes_of(count_));
}

Use use_of(const RawArray& array, Access access, void** pointer) {
  Internal::state(array)->check_may(access);
  array.check_current(access);
  const Index first = Internal::first(array);
  return {Internal::state(array),
          first,
          first + array.size(),
          access,
          pointer,
          comes_from_body(Internal::holder(array))};
}

}  // namespace runnel::detail
