#include "queue/job.hpp"

#include "queue/hooks.hpp"
#include "queue/submit.hpp"
#include "schedule/placement.hpp"
#include "schedule/side_streams.hpp"

namespace runnel::detail {
namespace {

struct JobPayload {
  struct Parts {
    Device device;
    const std::function<void(Job&)>& body;
  };
  static constexpr bool has_host_code = true;

  explicit JobPayload(const Parts& parts) : device(parts.device), body(parts.body) {}

  void run(Index /*count*/, void* /*result*/) const {
    const SideStreamLease stream(device);
    Job job(device, *stream);
    try {
      stream->run([&] { body(job); });
    } catch (...) {
      stream->synchronize();
      throw;
    }
    stream->synchronize();
  }

  Device device;
  std::function<void(Job&)> body;
};

}  // namespace

NativeStream Job::stream() const { return stream_->native(); }
void Job::synchronize() const { stream_->synchronize(); }

void Job::copy_to_host(void* to, const void* from, std::size_t bytes) const {
  stream_->copy(to, from, bytes);
  note_copy({Device{}, to}, {device_, from}, bytes, "partitioning");
}

void Job::copy_to_device(void* to, const void* from, std::size_t bytes) const {
  stream_->copy(to, from, bytes);
  note_copy({device_, to}, {Device{}, from}, bytes, "partitioning");
}

Event submit_job(Device device, const std::function<void(Job&)>& body, const JobOptions& options) {
  check_may_submit(options.operation);
  const JobPayload::Parts parts{device, body};
  const Request request{options.operation, Erased<JobPayload, void>::type(), &parts, 1};
  auto work = std::make_unique<BodyWork>(request, options.name);
  work->depend_on(options.after);
  Uses uses;
  const auto submit = [&] {
    LaneSet& lanes = LaneSet::housekeeping(Device{});
    const Placement placement = place_tracked(
        std::move(work), uses, device,
        [&](std::unique_ptr<Work> planned) { return lanes.place(std::move(planned)); });
    if (device.kind() == DeviceKind::cuda) {
      timeline_of(placement.event)->set_gpu_job(number_of(placement.event));
    }
    dispatch(placement);
    lanes.limit_backlog();
    return placement.event;
  };
  return with_hooks(
      nullptr, device, *work, options.name, [&] { work->capture(request, device, uses); }, submit);
}

}  // namespace runnel::detail
