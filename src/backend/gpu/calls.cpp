#include "backend/gpu/calls.hpp"

#include <algorithm>

#include "backend/gpu/platform.hpp"
#include "core/process.hpp"
#include "core/signals.hpp"

namespace runnel::detail {
namespace {

template <class... Arguments>
void refuse_calls(GpuCall<Status(Arguments...)>& call) {
  if (call != nullptr) call = [](Arguments...) { return Status::context_destroyed; };
}

/// Returns what went wrong, if anything.
std::string list_gpus(const GpuCalls& calls, std::vector<DeviceInfo>& gpus) {
  int count = 0;
  const SignalsBlocked blocked;  // The driver starts threads.
  Status status = calls.count_gpus(&count);
  for (int ordinal = 0; status == Status::success && ordinal < std::min(count, max_gpus);
       ++ordinal) {
    status = calls.describe_gpu(ordinal, &gpus.emplace_back());
  }
  const std::string driver = vendor::driver;
  if (status != Status::success) return driver + " reports " + calls.describe(status);
  return count == 0 ? driver + " finds no GPU" : "";
}

}  // namespace

void GpuCalls::disconnect() {
#define RUNNEL_REFUSE(name, parameters) refuse_calls(name);
  RUNNEL_GPU_CALLS(RUNNEL_REFUSE)
  RUNNEL_OPTIONAL_GPU_CALLS(RUNNEL_REFUSE)
#undef RUNNEL_REFUSE
}

GpuPlatform::GpuPlatform() {
  const auto table = std::make_shared<GpuCalls>();
  calls = table;
  why_none = load_gpu_calls(*table);
  if (why_none.empty()) why_none = list_gpus(*table, devices);
  if (!why_none.empty()) devices.clear();
}

const GpuCalls& gpu_calls() { return *immortal<GpuPlatform>().calls; }

}  // namespace runnel::detail
