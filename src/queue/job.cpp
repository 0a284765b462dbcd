#include "queue/job.hpp"

#include "queue/hooks.hpp"
#include "queue/submit.hpp"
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

/// A job on a device with memory of its own waits for a slot there before it takes any.
class JobWork final : public BodyWork {
 public:
  JobWork(const Room& room, const ErasedBody& erased, Scheduler& scheduler)
      : BodyWork(room, erased),
        slots_(is_host(scheduler.device()) ? nullptr : &scheduler.memory().jobs()) {
    has_own_preparation = true;
  }
  ~JobWork() override {
    if (slots_ != nullptr && has_asked_) slots_->leave(event);
  }

 private:
  Event before_binding() override {
    has_asked_ = true;
    return slots_ != nullptr ? slots_->request(event) : Event{};
  }

  JobSlots* const slots_;
  bool has_asked_ = false;
};

}  // namespace

std::size_t Job::share_of_free_memory() const {
  MemoryManager& memory = scheduler_of(device_).memory();
  const Event own = this_thread_state().running;
  return memory.pool().available_bytes() / (is_host(device_) ? 2 : memory.jobs().divisor_for(own));
}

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
  const ErasedBody erased{options.operation, Erased<JobPayload, void>::type(), &parts, 1};
  Scheduler& scheduler = scheduler_of(device);
  Backend& backend = scheduler.backend();
  auto work = BodyWork::make<JobWork>(erased, options.name, scheduler);
  work->depend_on(options.after);
  Uses uses;
  const auto submit = [&] {
    LaneSet& lanes = scheduler_of(Device{}).housekeeping();
    const Placement placement =
        place_tracked(*work, uses, device, backend, [&] { return lanes.place(std::move(work)); });
    if (!backend.runs_on_cpu()) placement.lane->status().last_gpu_job = number_of(placement.event);
    dispatch(placement);
    lanes.limit_backlog();
    return placement.event;
  };
  return with_hooks(
      nullptr, device, *work, options.name, [&] { work->capture(erased, device, backend, uses); },
      submit);
}

}  // namespace runnel::detail
