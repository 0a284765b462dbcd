#include "backend/cuda/nvtx.hpp"

#include <nvtx3/nvToolsExt.h>

#include "core/settings.hpp"

namespace runnel::detail {

bool has_nvtx_listener() { return text_setting("NVTX_INJECTION64_PATH").has_value(); }
void push_nvtx_range(const std::string& name) { nvtxRangePushA(name.c_str()); }
void pop_nvtx_range() { nvtxRangePop(); }

}  // namespace runnel::detail
