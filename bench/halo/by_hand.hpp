// Halo exchanges without Runnel.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

namespace bench {

/// Sends the listed values, and receives as many into the last of all the values.
class ByHand {
 public:
  /// Sends from the first buffer, receives into the second, and waits.
  using Swap = std::function<void(const double*, double*)>;

  virtual ~ByHand() = default;
  virtual void exchange(const Swap& swap, int times) = 0;
  [[nodiscard]] virtual std::vector<double> values() const = 0;
};

std::unique_ptr<ByHand> by_hand_on_gpu(int ordinal, const std::vector<double>& values,
                                       const std::vector<std::int32_t>& sent);

/// A cube with ghosts, which wraps onto itself along the last two axes, and swaps whole planes
/// along the first.
class BlockByHand {
 public:
  static constexpr int ghosts = 2;
  using Ends = std::array<double*, 2>;  ///< The low planes and the high ones.
  /// Sends from the first, receives into the second, and waits.
  using Swap = std::function<void(Ends, Ends)>;

  virtual ~BlockByHand() = default;
  virtual void exchange(const Swap& swap) = 0;
  [[nodiscard]] virtual std::vector<double> values() const = 0;
};

std::unique_ptr<BlockByHand> block_on_gpu(int ordinal, const std::vector<double>& values,
                                          std::int64_t edge);

}  // namespace bench
