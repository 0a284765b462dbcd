#include "array/blocking_copy.hpp"

#include "memory/moves.hpp"
#include "schedule/side_streams.hpp"

namespace runnel::detail {

void blocking_copy(Device to_device, void* to, Device from_device, const void* from,
                   std::size_t bytes) {
  if (bytes == 0) return;
  // A device that runs on the CPU cannot reach the other's memory, unless that does too.
  const Device copier = backend_of(to_device).runs_on_cpu() ? from_device : to_device;
  if (copier != from_device) scheduler_of(from_device).memory().pool().check_not_reset();
  SideStreamLease(copier)->copy(to, from, bytes);
  note_copy({to_device, to}, {from_device, from}, bytes, "an index space");
}

}  // namespace runnel::detail
