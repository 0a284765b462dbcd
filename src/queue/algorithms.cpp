// What scan and sort need of the library.
#include "core/errors.hpp"
#include "queue/submit.hpp"
#include "runnel/detail/algorithm.hpp"
#include "schedule/side_streams.hpp"

namespace runnel::detail {
namespace {

void check_pair(std::string_view call, const RawArray& a, const RawArray& b, bool may_coincide) {
  if (a.size() != b.size()) {
    throw_error(ErrorCode::invalid_argument, "{}: {} has {} elements, but {} has {}", call,
                describe_array(a.name()), a.size(), describe_array(b.name()), b.size());
  }
  if (a.size() == 0) return;
  const Use first = use_of(a, Access::read);
  const Use second = use_of(b, Access::read);
  if (first.overlaps(second) && !(may_coincide && first.begin == second.begin)) {
    throw_error(ErrorCode::invalid_argument,
                "{}: elements [{}, {}) and [{}, {}) of {} overlap; give disjoint slices", call,
                first.begin, first.end, second.begin, second.end, describe_array(a.name()));
  }
}

}  // namespace

void check_scan(const RawArray& to, const RawArray& from) { check_pair("scan", to, from, true); }

void check_sort(const RawArray& keys, const RawArray& values) {
  check_pair("sort_by_key", keys, values, false);
}

void check_algorithm(Operation operation, Device device, bool has_host_code, bool has_gpu_code) {
  check_may_submit(operation);
  check_code(operation, device, backend_of(device), has_host_code, has_gpu_code);
}

void call_with_device_current(Device device, void (*call)(void*), void* context) {
  SideStreamLease(device)->run([=] { call(context); });
}

Event submit_stream_task(const Queue& queue, const ErasedBody& erased,
                         const LaunchOptions& options) {
  return Internal::submit_task(queue, erased,
                               TaskOptions{options.name, options.after, Completion::stream});
}

}  // namespace runnel::detail
