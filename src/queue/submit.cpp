// The way of a body from the call that submits it to its lane.
#include "queue/submit.hpp"

#include "core/errors.hpp"
#include "core/outside_work.hpp"
#include "core/process.hpp"
#include "core/waiting.hpp"
#include "queue/hooks.hpp"
#include "queue/queue_state.hpp"
#include "runnel/teams.hpp"
#include "schedule/replay_state.hpp"

namespace runnel::detail {
namespace {

void validate(const ErasedBody& erased, const LaunchOptions& options) {
  const auto call = [&] { return name_of(erased.operation); };
  if (erased.count < 0) {
    throw_error(ErrorCode::invalid_argument, "{}: the count is {}, which is negative", call(),
                erased.count);
  }
  if (options.block_size < 0 || options.block_size > 1024 || options.block_size % 32 != 0) {
    throw_error(ErrorCode::invalid_argument,
                "{}: the block size is {}; give a multiple of 32 up to 1024, or 0", call(),
                options.block_size);
  }
  if (erased.result != nullptr) check_one_element(*erased.result, "reduce_into");
  if (const RawArray* flag = options.only_if.flag()) check_one_element(*flag, "only_if");
}

[[gnu::noinline]] void shape_teams(Kernel& kernel, const Teams& teams, Device device,
                                   Backend& backend) {
  if (teams.size < 0 || teams.size > 1024 || teams.size % 32 != 0) {
    throw_error(ErrorCode::invalid_argument,
                "Teams: the size is {}; give a multiple of 32 up to 1024, or 0", teams.size);
  }
  if (teams.shared_bytes > backend.most_shared_bytes()) {
    throw_error(ErrorCode::invalid_argument,
                "Teams: shared_bytes is {}, and {} has {} bytes of shared memory for a team; use "
                "smaller tiles",
                teams.shared_bytes, device.id(), backend.most_shared_bytes());
  }
  kernel.grid = static_cast<std::uint32_t>(std::min<Index>(teams.count, INT32_MAX));
  if (teams.size > 0) kernel.block = teams.size;
  kernel.shared_bytes = static_cast<std::uint32_t>(teams.shared_bytes);
}

}  // namespace

[[gnu::noinline]] void check_one_element(const RawArray& array, const char* role) {
  if (array.size() == 1) return;
  throw_error(ErrorCode::invalid_argument, "{}: {} has {} elements; give an array or slice of one",
              role, describe_array(array.name()), array.size());
}

[[gnu::noinline]] void refuse_code(Operation operation, Device location) {
  if (!backend_of(location).runs_on_cpu()) {
    throw_error(ErrorCode::unsupported,
                "{}: the body has no code for {}; compile this file with {} (in CMake, set its "
                "LANGUAGE to {}), or use a queue on the host",
                name_of(operation), location.id(), vendor::compiler, vendor::platform);
  }
  throw_error(ErrorCode::unsupported,
              "{}: a __device__ lambda cannot run on {}; mark it RUNNEL_FN instead",
              name_of(operation), location.id());
}

void check_may_submit(Operation operation) {
  enter_runtime();
  yield_to_exit();
  if (this_thread_state().in_loop_body) {
    throw_error(ErrorCode::invalid_state,
                "{}: a loop's body cannot submit work, on the host as on a GPU; use a host_task",
                name_of(operation));
  }
}

Event QueueState::submit(std::unique_ptr<TrackedWork> work, const Uses& uses, Device location) {
  if (is_borrowed()) {
    wait_until_enqueueable(*work, uses, location);
    // What runs on the CPU has to follow the caller's own launches too.
    if (work->route == Work::Route::cpu) mark();
  }
  const Placement placement = place_tracked(*work, uses, location, backend_for(location),
                                            [&] { return place(std::move(work), false); });
  dispatch_and_pace(placement);
  return placement.event;
}

void QueueState::dispatch_and_pace(const Placement& placement) {
  Lane& lane = *placement.lane;
  ReplayState* const replay = this_thread_state().replay;
  const bool automatic = submission_ == Submission::automatic;
  const Submission mode = automatic ? tuner_.mode() : submission_;
  if (replay == nullptr) {
    lane.dispatch(placement, mode, nullptr);
    if (automatic) tuner_.note(lane);
  } else {
    // Nothing of a step may stay held in another batch than the one that its end flushes.
    lane.dispatch(placement, mode == Submission::batched ? Submission::instant : mode,
                  replay->batch_for(lane));
  }
  if (is_borrowed()) await_quietly(Stage::released, placement.event);
  lane.limit_backlog(number_of(placement.event));
  if (lanes_) lanes_->limit_backlog();
  if (lane.has_stream()) scheduler_.limit_backlog_in_shortage(placement.event);
}

void refuse_start_value() {
  throw_error(ErrorCode::invalid_argument,
              "reduce: the start value is not the operation's identity, since combining it with "
              "itself changes it; start from the identity, and combine the result afterwards");
}

}  // namespace runnel::detail

// As one function, it saves its registers and looks up the thread's state only once.
[[gnu::flatten]] runnel::Event runnel::Queue::submit(const detail::ErasedBody& erased,
                                                     const LaunchOptions& options) const {
  using namespace detail;
  const bool on_host = erased.operation == Operation::host_task;
  check_may_submit(erased.operation);
  const Device location = on_host ? Device{} : state_->device();
  Backend& backend = state_->backend_for(location);
  validate(erased, options);
  check_code(erased.operation, location, backend, erased.type.run != nullptr,
             erased.type.find_kernel != nullptr);

  auto work = BodyWork::make(erased, options.name);
  if (on_host) work->route = Work::Route::cpu;
  work->as<Kernel>().block = options.block_size;
  if (erased.teams != nullptr) shape_teams(work->as<Kernel>(), *erased.teams, location, backend);
  work->depend_on(options.after);
  bool minds_pointers = false;
  // A plugin may count on the kernel being on its stream when it is told of the launch, and may
  // submit work of its own.
  if (!on_host && reasons_for_hooks.load(std::memory_order_relaxed) == 0) {
    const ThreadState& thread = this_thread_state();
    const Submission mode = state_->submission();
    work->may_be_held = mode != Submission::instant || thread.replay != nullptr;
    // In the other modes, no program can count on a kernel being on its stream.
    minds_pointers = mode == Submission::batched && thread.replay == nullptr;
    work->is_own_loop = thread.submits_own_loops && is_host(location);
  }
  Uses uses;
  const Event event = with_hooks(
      this, state_->device(), *work, options.name,
      [&] {
        work->capture(erased, location, backend, uses, minds_pointers && !is_host(location));
        if (const RawArray* flag = options.only_if.flag()) work->skip_unless(*flag, uses);
      },
      [&] { return state_->submit(std::move(work), uses, location); });
  if (on_host && outside_work_is_in_use.load(std::memory_order_relaxed)) {
    timeline_of(event)->obstacles().add(event, event);
  }
  return event;
}
