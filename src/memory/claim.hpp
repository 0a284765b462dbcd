// Keeping the last of a device's memory for the work that was submitted first.
#pragma once

#include <atomic>
#include <cstddef>

#include "memory/pool.hpp"

namespace runnel::detail {

/// Memory that submitted work will need. Transfers run ahead of their queues, so without claims a
/// later one could take what an earlier operation lacks, and hold it while waiting for that one.
/// Any thread may call any member.
class Claim {
 public:
  Claim(Device device, std::size_t bytes) : device_(device), bytes_(bytes) {}
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;
  ~Claim() { withdraw(); }

  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  [[nodiscard]] bool is_staked() const { return staked_; }
  /// Goes to the end of the device's list, unless it is on it already.
  void stake();
  void withdraw() noexcept;
  /// Whether taking this memory now would leave room for all older claims.
  [[nodiscard]] bool may_be_met(Pool& pool) const;

 private:
  struct List;

  const Device device_;
  const std::size_t bytes_;
  // These are written under the list's lock.
  std::atomic<bool> staked_ = false;
  Claim* older_ = nullptr;
  Claim* newer_ = nullptr;
};

}  // namespace runnel::detail
