// Named ranges for Nsight. A build without NVTX's headers links nvtx_absent.cpp.
#pragma once

#include <string>

namespace runnel::detail {

/// Whether a tool started this process in order to hear its ranges.
bool has_nvtx_listener();
/// Ranges nest on each thread.
void push_nvtx_range(const std::string& name);
void pop_nvtx_range();

}  // namespace runnel::detail
