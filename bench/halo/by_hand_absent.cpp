#include <stdexcept>

#include "halo/by_hand.hpp"

namespace bench {

std::unique_ptr<ByHand> by_hand_on_gpu(int /*ordinal*/, const std::vector<double>& /*values*/,
                                       const std::vector<std::int32_t>& /*sent*/) {
  throw std::runtime_error("this build has no kernels for GPUs");
}

std::unique_ptr<BlockByHand> block_on_gpu(int /*ordinal*/, const std::vector<double>& /*values*/,
                                          std::int64_t /*edge*/) {
  throw std::runtime_error("this build has no kernels for GPUs");
}

}  // namespace bench
