#pragma once

#include <atomic>
#include <cstdint>

namespace runnel::detail {

/// A count of references that the thread which made it can change without a locked instruction.
/// nvcc's lambdas copy each view several times a launch, so each copy has to be cheap.
///
/// Once that owner has used it often, the count is biased: the owner keeps a part of its own, which
/// is never negative. So the object is alive while the shared part is above zero. The thread that
/// brings that part to zero ends the bias, and adds the owner's part to it.
class ReferenceCount {
 public:
  /// No count is biased before this call, which may take milliseconds. Returns whether any can be.
  static bool allow_bias();

  void retain() {
    if (!is_owner()) {
      shared_.fetch_add(one, relaxed);
    } else if (!change_own(1)) {
      shared_.fetch_add(one, relaxed);
      if (--uses_until_bias_ == 0) take_bias();
    }
  }
  /// Returns whether that was the last reference.
  [[nodiscard]] bool release() { return !try_change(-1) && release_shared(); }

  /// Adds or drops a reference that is not the last, if this thread can do so cheaply.
  [[nodiscard]] bool try_change(std::int64_t change) { return is_owner() && change_own(change); }

  [[nodiscard]] bool is_biased() const { return (shared_.load(relaxed) & flags) == biased; }

 private:
  static constexpr auto relaxed = std::memory_order_relaxed;
  static constexpr std::int64_t biased = 1, ending = 2, flags = biased | ending, one = 4;

  [[nodiscard]] bool is_owner() const { return owner_ == __builtin_thread_pointer(); }

  bool change_own(std::int64_t change) {
    changing_.store(true, relaxed);
    // A thread that ends the bias has the kernel put a fence here, so one of us sees the other.
    std::atomic_signal_fence(std::memory_order_seq_cst);
    const bool may = is_biased() && own_.load(relaxed) + change >= 0;
    if (may) own_.store(own_.load(relaxed) + change, relaxed);
    changing_.store(false, std::memory_order_release);
    return may;
  }
  void take_bias();
  bool release_shared();

  const void* const owner_ = __builtin_thread_pointer();
  std::atomic<std::int64_t> shared_ = one;  // It starts with one reference.
  std::atomic<std::int64_t> own_ = 0;
  std::atomic<bool> changing_ = false;   // While the owner may be writing own_.
  std::uint16_t uses_until_bias_ = 256;  // The owner's. It wraps, so a second bias is far off.
};

}  // namespace runnel::detail
