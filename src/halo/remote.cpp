#include "halo/remote.hpp"

#include "core/errors.hpp"
#include "schedule/side_streams.hpp"

namespace runnel::detail {

bool kernels_run_on_cpu(Device device) { return backend_of(device).runs_on_cpu(); }

std::span<const char* const> mpi_support_queries_of(Device device) {
  return backend_of(device).capabilities().mpi_support_queries;
}

void require_pinned_access(Device device) {
  Backend& backend = backend_of(device);
  if (backend.capabilities().allocates_pinned || backend.can_address_pinned()) return;
  throw_error(ErrorCode::unsupported,
              "{} cannot use page-locked host memory in place, which messages between ranks need",
              device.id());
}

void call_with_device(Device device, const std::function<void()>& work) {
  SideStreamLease(device)->run(work);
}

}  // namespace runnel::detail
