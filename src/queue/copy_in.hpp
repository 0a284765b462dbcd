#pragma once

#include "runnel/queue.hpp"

namespace runnel::detail {

/// Overwrites an array from untracked memory, which must be page-locked or the device's own. On a
/// GPU a copy engine does it, and so it needs no turn among the kernels of other processes.
Event copy_in(const Queue& queue, const RawArray& to, const void* from,
              const LaunchOptions& options);

}  // namespace runnel::detail
