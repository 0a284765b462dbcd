// Arrays, views and accesses without their element type.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

#include "runnel/config.hpp"
#include "runnel/detail/reference_count.hpp"
#include "runnel/device.hpp"
#include "runnel/event.hpp"
#include "runnel/memory.hpp"

namespace runnel {
class Queue;
}

namespace runnel::detail {

class ArrayState;
class QueueState;
struct RawView;

enum class Access : std::uint8_t { read, write, overwrite, write_shared };

class Capture;

/// Not null while this thread copies a body to find its views.
RUNNEL_API extern __thread Capture* current_capture;

/// True while this thread makes or destroys the copy of a body that a loop runs; see InLoop.
RUNNEL_LOCAL inline thread_local bool copying_for_loop = false;

/// Each view with a state holds a reference to it, and reports itself while a body is captured.
RUNNEL_API void view_created(RawView& view, Capture* capture);
RUNNEL_API void view_destroyed(RawView& view, Capture* capture) noexcept;
[[noreturn, gnu::cold]] RUNNEL_API void throw_unbound(ReferenceCount* state, Index count);
[[noreturn]] RUNNEL_API void throw_out_of_bounds(Index index, Index begin, Index end, int axis);

struct RawView {
  RawView() = default;
  RUNNEL_FN RawView(const RawView& other) noexcept { acquire(other); }
  RUNNEL_FN RawView& operator=(const RawView& other) {
    if (this != &other) {
      release();
      acquire(other);
    }
    return *this;
  }
  RUNNEL_FN ~RawView() { release(); }

  void* data = nullptr;  ///< The first element; null until a submission binds the view.
  /// The ArrayState. Null without an array, and in a loop's body, where a copy must cost nothing.
  ReferenceCount* state = nullptr;
  Index first = 0, count = 0;  ///< In elements of the whole array.
  // These leave no padding, so that a view compares bytewise.
  std::uint32_t resizes = 0;  ///< Of the array, when the view was made.
  Access access = Access::read;
  bool is_from_body = false;  ///< Made from an Array that a body holds by value.
  /// Set only where the compiler can see it, which then drops the check that the view is bound.
  std::uint8_t is_in_loop = 0;
  std::uint8_t shape_bytes = 0;  ///< What follows it in a View, and so holds no pointer.

 private:
  RUNNEL_FN void acquire(const RawView& other) {
    data = other.data;
    state = other.state;
    first = other.first;
    count = other.count;
    resizes = other.resizes;
    access = other.access;
    is_from_body = other.is_from_body;
    is_in_loop = other.is_in_loop;
    shape_bytes = other.shape_bytes;
#ifndef RUNNEL_ON_GPU
    if (__builtin_constant_p(copying_for_loop) && copying_for_loop) {
      is_in_loop = 1;
      state = nullptr;
    }
    if (state != nullptr) count_created();
#endif
  }
  RUNNEL_FN void release() {
#ifndef RUNNEL_ON_GPU
    if (__builtin_constant_p(copying_for_loop) && copying_for_loop) {
      if (state != nullptr) drop(state);
      copying_for_loop = true;  // So that the next view still finds a constant.
    } else if (state != nullptr) {
      count_destroyed();
    }
#endif
  }

  // These live in the user's binary, where calls and thread-locals are cheap. They are not inlined,
  // so that a fibre which moves between threads does not go on taking itself for the first.
  [[gnu::noinline]] void count_created() {
    if (current_capture != nullptr || !state->try_change(1)) view_created(*this, current_capture);
  }
  [[gnu::noinline]] void count_destroyed() noexcept {
    if (current_capture != nullptr || !state->try_change(-1))
      view_destroyed(*this, current_capture);
  }
  /// As that, but it shows no view's address to code that the compiler cannot see.
  [[gnu::noinline]] static void drop(ReferenceCount* state) noexcept {
    RawView last;
    last.state = state;
  }
};

/// What a reference to an array is part of.
enum class Holder : std::uint8_t {
  array,
  field,       ///< Or a relation or an access. It prolongs a loan, but goes stale after a resize.
  body,        ///< An Array that a body captured.
  body_copy,   ///< A copy or slice of that. It may outlive the body, and then acts as an Array.
  body_field,  ///< A field or a relation that a body captured or made, or a copy of that.
};

/// Like a view, such a reference prolongs no loan.
constexpr bool comes_from_body(Holder holder) { return holder >= Holder::body; }

/// A range of an array that is open to the calling thread.
class RUNNEL_API RawAccess {
 public:
  RawAccess() = default;
  RawAccess(RawAccess&& other) noexcept;
  RawAccess& operator=(RawAccess&& other) noexcept;
  ~RawAccess();

  [[nodiscard]] void* data() const { return data_; }

 private:
  friend struct Accesses;

  void* data_ = nullptr;
  ArrayState* state_ = nullptr;
  Event closed_;
  Holder holder_ = Holder::field;
};

class RawArray;

/// The same for launches on a borrowed queue's stream, which the access lasts until the end of.
class RUNNEL_API RawDeviceAccess {
 public:
  RawDeviceAccess() = default;
  RawDeviceAccess(const RawArray& array, Access access, const Queue& queue);
  RawDeviceAccess(RawDeviceAccess&& other) noexcept = default;
  RawDeviceAccess& operator=(RawDeviceAccess&& other) noexcept;
  ~RawDeviceAccess();

  [[nodiscard]] void* data() const { return access_.data(); }

 private:
  RawAccess access_;
  std::shared_ptr<QueueState> queue_;
};

struct ElementType {
  std::size_t bytes, alignment;
};

/// A counted reference to a range of an array's elements.
class RUNNEL_API RawArray {
 public:
  RawArray() = default;
  /// Reads as zeros. Throws `invalid_argument` for a negative or overflowing extent.
  RawArray(ElementType element, const Index* extents, int dimensions, std::string_view name,
           Memory memory = Memory::mirrored);
  RawArray(const RawArray& other) noexcept;
  RawArray(RawArray&& other) noexcept;
  RawArray& operator=(RawArray other) noexcept;
  ~RawArray();

  [[nodiscard]] Index size() const { return count_; }
  [[nodiscard]] std::size_t element_bytes() const;
  [[nodiscard]] std::string_view name() const;
  /// The device of the last submitted writer or prefetch of this range; the host if there is none.
  [[nodiscard]] Device home() const;

  /// Rows `begin` to `end` of the `rows` that this range has, which are numbered from `first_row`.
  [[nodiscard]] RawArray slice(Index begin, Index end, Index rows, Index first_row = 0) const;
  /// A copy for a field or a relation.
  [[nodiscard]] RawArray for_field() const;
  /// Throws `invalid_state` if the array has been resized since, and no other has this data.
  void check_current(Access access) const;
  [[nodiscard]] RawView view(Access access) const;
  [[nodiscard]] RawAccess open_on_host(Access access) const;
  /// Overwrites the range from host memory before it returns.
  void assign(const void* values) const;
  void reserve(Device device) const;
  Event prefetch(Device device) const;
  Event evict(Device device) const;

  [[nodiscard]] Memory memory() const;
  /// Copies as much of this range as fits into an array that nothing has used yet. With `replaces`,
  /// the call is refused wherever a write would be.
  void copy_into_new(const RawArray& fresh, bool replaces) const;

  /// Puts the caller's memory behind an array that nothing else has seen yet.
  void borrow(const void* data, bool writable, Device where, Event ready) const;
  Event give_back() const;

 private:
  friend struct Accesses;
  friend struct Internal;

  RawArray(const RawArray& other, Holder holder) noexcept;
  /// Whether a body captured this, or it is a copy in the hands of a task that holds the array.
  [[nodiscard]] bool is_bodys_own() const;
  void duplicate_into(const RawArray& fresh, bool replaces) const;

  ArrayState* state_ = nullptr;
  Index first_ = 0, count_ = 0;
  std::uint32_t resizes_ = 0;  // Of the array, when this was copied from an Array.
  Holder holder_ = Holder::array;
};

}  // namespace runnel::detail
