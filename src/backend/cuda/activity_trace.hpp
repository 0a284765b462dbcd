#pragma once

#include <cstdint>

namespace runnel::detail {

/// Told of each driver call that may enqueue work, on its thread, with CUPTI's number for the call.
void note_correlation(std::uint32_t id) noexcept;

}  // namespace runnel::detail
