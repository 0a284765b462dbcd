// Telling from an object's bytes whether it may hold a pointer.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace runnel::detail {

/// Whether a value may be an address in this process. That covers a GPU's memory too, whose
/// addresses the driver reserves there. A number that merely looks like one gives true.
bool may_be_address(std::uintptr_t value);

/// Whether the bytes may hold an address, be it in a packed struct.
bool may_hold_address(std::span<const std::byte> bytes);

}  // namespace runnel::detail
