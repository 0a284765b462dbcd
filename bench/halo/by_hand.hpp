// A halo exchange without Runnel.
#pragma once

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

}  // namespace bench
