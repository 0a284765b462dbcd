#include "halo/remote.hpp"

#include "schedule/side_streams.hpp"

namespace runnel::detail {

void call_with_device(Device device, const std::function<void()>& work) {
  SideStreamLease(device)->run(work);
}

}  // namespace runnel::detail
