// The kinds of memory that an array can have, and giving cached memory back.
#pragma once

#include <cstddef>

#include "runnel/config.hpp"
#include "runnel/device.hpp"

namespace runnel {

enum class Memory {
  mirrored,  ///< A copy on each device that uses the array, with transfers between them.
  pinned,    ///< One copy in page-locked host memory, which GPUs use in place.
  managed,   ///< One copy that the driver migrates; as `pinned` where it cannot.
  /// `pinned` if the default device is a HIP GPU that has one memory with the host, and otherwise
  /// `mirrored`. It is chosen when the array is made.
  automatic,
};

/// Returns a device's cached memory to the system, so that other libraries can have it, and gives
/// its size in bytes. Memory that pending work may use stays. A GPU's driver may first wait for all
/// work on the device.
RUNNEL_API std::size_t trim_memory(Device device);

}  // namespace runnel
