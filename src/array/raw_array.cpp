#include "runnel/detail/raw_array.hpp"

#include <cstring>
#include <limits>
#include <utility>

#include "array/capture.hpp"
#include "core/errors.hpp"
#include "core/process.hpp"

namespace runnel::detail {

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
  moves_are_watched();  // A bad setting is reported here, and not in the middle of some work.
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
  if (other.holder_ == Holder::array) resizes_ = state_->resizes();
  state_->retain_handle(holder_);
}

RawArray::RawArray(const RawArray& other) noexcept
    : RawArray(other, current_capture == nullptr ? other.holder_ : Holder::body) {
  if (current_capture != nullptr && count_ > 0) {
    current_capture->arrays.push_back(RawArray(*this, Holder::body));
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
  return {*this, holder_ == Holder::body ? Holder::body : Holder::field};
}

void RawArray::check_current(Access access) const {
  // A task was submitted before the resize, so the old values are the ones that it should read.
  if (state_ == nullptr || (holder_ == Holder::body && access == Access::read)) return;
  if (holder_ != Holder::array) state_->check_current(resizes_);
}

std::size_t RawArray::element_bytes() const {
  return state_ == nullptr ? 0 : state_->element_bytes();
}

std::string_view RawArray::name() const { return state_ == nullptr ? "" : state_->name(); }

Memory RawArray::memory() const { return state_ == nullptr ? Memory::mirrored : state_->memory(); }

Device RawArray::home() const {
  if (count_ == 0) return {};
  const std::lock_guard guard(state_->lock);
  return state_->ranges.at(first_).home;
}

RawArray RawArray::slice(Index begin, Index end, Index rows) const {
  if (begin < 0 || begin > end || end > rows) {
    throw_error(ErrorCode::invalid_argument, "slice: [{}, {}) is not within [0, {}) of {}", begin,
                end, rows, describe_array(name()));
  }
  const Index row = rows == 0 ? 0 : count_ / rows;
  RawArray part(*this);
  part.first_ += begin * row;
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
  view.access = static_cast<std::uint16_t>(access);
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
  return {Internal::state(array), first, first + array.size(), access, pointer};
}

}  // namespace runnel::detail
