#include "backend/cuda/nvtx.hpp"

namespace runnel::detail {

bool has_nvtx_listener() { return false; }
void push_nvtx_range(const std::string& /*name*/) {}
void pop_nvtx_range() {}

}  // namespace runnel::detail
