// The choices that a submission takes.
#pragma once

#include <concepts>
#include <optional>
#include <string_view>

#include "runnel/array.hpp"
#include "runnel/event.hpp"
#include "runnel/future.hpp"
#include "runnel/queue_options.hpp"

namespace runnel {

/// A bool or an integer in a Future, or in an array or slice of one element. It holds if that is
/// not zero. The device reads it at the operation's place in the order, so the host does not wait.
class Condition {
 public:
  /// One that always holds.
  Condition() = default;
  template <std::integral T>
  Condition(const Array<T>& flag) : flag_(detail::raw(flag)) {}
  template <std::integral T>
  Condition(const Future<T>& flag) : Condition(flag.array()) {}

  /// @cond
  [[nodiscard]] const detail::RawArray* flag() const { return flag_ ? &*flag_ : nullptr; }
  /// @endcond

 private:
  std::optional<detail::RawArray> flag_;
};

struct LaunchOptions {
  std::string_view name = {};  ///< Need not outlive the call.
  Events after = {};
  /// Threads in each block of a loop or reduction on a GPU: a multiple of 32 up to 1024, or 0 to
  /// let Runnel choose. It is lowered if the kernel cannot have so many.
  int block_size = 0;
  /// Unless this holds, the operation is skipped and its arrays stay as they were. A loop's body
  /// may not write the flag. A call that cannot be skipped, such as a sort, throws `unsupported`.
  Condition only_if = {};
};

}  // namespace runnel
