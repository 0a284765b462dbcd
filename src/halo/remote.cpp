#include "halo/remote.hpp"

#include "core/errors.hpp"
#include "schedule/side_streams.hpp"

namespace runnel::detail {

bool kernels_run_on_cpu(Device device) { return backend_of(device).runs_on_cpu(); }

const char* mpi_support_query_of(Device device) {
  return backend_of(device).capabilities().mpi_support_query;
}

void require_pinned_access(Device device) {
  if (backend_of(device).can_address_pinned()) return;
  throw_error(ErrorCode::unsupported,
              "{} cannot use page-locked host memory in place, which messages between ranks need",
              device.id());
}

void call_with_device(Device device, const std::function<void()>& work) {
  SideStreamLease(device)->run(work);
}

}  // namespace runnel::detail
