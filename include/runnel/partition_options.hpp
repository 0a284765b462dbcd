// How a partitioning operation is told where to run, and how it tells what it did.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runnel/array.hpp"
#include "runnel/config.hpp"
#include "runnel/device.hpp"
#include "runnel/event.hpp"

namespace runnel {

/// Opaque bytes for an operation's temporary data on one device. They are overwritten, and may be
/// dropped or given to another operation at any time: uses of one array are ordered.
struct Scratch {
  Device device;
  Array<std::byte> memory;
};

struct ScratchEstimate {
  Device device;
  std::size_t lower_bound;  ///< Enough for any data.
  std::size_t upper_bound;  ///< More would not be faster.
  std::size_t alignment;    ///< Scratch that is aligned to this is used from its first byte.
};

struct PartitionOptions {
  std::string_view name = {};  ///< Need not outlive the call.
  Events after = {};
  /// By default each piece of a field is processed where it lies, and sets where they lie.
  std::optional<Device> device = {};
  /// At most one for each device. A device that has none takes what it needs from its pool.
  std::vector<Scratch> scratch = {};
  /// Sends results to the host tile by tile, so that they take no device memory.
  bool results_on_host = false;
};

enum class PartitionPath { host, device, mixed };

struct PartitionReport {
  PartitionPath path;
  std::string reason;  ///< Why the work was not all done on a device; empty if it was.
  Index tiles;
  std::size_t peak_scratch_bytes;  ///< On a device.
};

}  // namespace runnel
