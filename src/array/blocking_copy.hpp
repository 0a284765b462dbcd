#pragma once

#include <cstddef>

#include "runnel/device.hpp"

namespace runnel::detail {

/// Copies untracked memory between any two devices, the host among them, and waits for that copy
/// alone. No pending work may still write `from` or use `to`.
void blocking_copy(Device to_device, void* to, Device from_device, const void* from,
                   std::size_t bytes);

}  // namespace runnel::detail
