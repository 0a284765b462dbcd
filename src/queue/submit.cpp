#include "queue/submit.hpp"

#include <fmt/ranges.h>

#include "core/errors.hpp"
#include "core/process.hpp"
#include "core/waiting.hpp"
#include "queue/hooks.hpp"
#include "queue/queue_state.hpp"

namespace runnel::detail {
namespace {

void validate(const Request& request, const LaunchOptions& options, Device location) {
  const auto call = [&] { return name_of(request.operation); };
  if (request.count < 0) {
    throw_error(ErrorCode::invalid_argument, "{}: the count is {}, which is negative", call(),
                request.count);
  }
  if (options.block_size < 0 || options.block_size > 1024 || options.block_size % 32 != 0) {
    throw_error(ErrorCode::invalid_argument,
                "{}: the block size is {}; give a multiple of 32 up to 1024, or 0", call(),
                options.block_size);
  }
  if (request.result != nullptr && request.result->size() != 1) {
    throw_error(ErrorCode::invalid_argument,
                "reduce_into: {} has {} elements; give an array or slice of one",
                describe_array(request.result->name()), request.result->size());
  }
  check_code(request.operation, location, request.type.run != nullptr,
             request.type.find_kernel != nullptr);
}

}  // namespace

void refuse_code(Operation operation, Device location) {
  if (location.kind() == DeviceKind::cuda) {
    throw_error(ErrorCode::unsupported,
                "{}: the body has no code for {}; compile this file with nvcc (in CMake, set its "
                "LANGUAGE to CUDA), or use a queue on the host",
                name_of(operation), location.id());
  }
  throw_error(ErrorCode::unsupported,
              "{}: a __device__ lambda cannot run on {}; mark it RUNNEL_FN instead",
              name_of(operation), location.id());
}

void check_may_submit(Operation operation) {
  enter_runtime();
  if (this_thread_state().in_loop_body) {
    throw_error(ErrorCode::invalid_state,
                "{}: a loop's body cannot submit work, on the host as on a GPU; use a host_task",
                name_of(operation));
  }
}

Event submit_body(const Queue& queue, const Request& request, const LaunchOptions& options) {
  QueueState& state = state_of(queue);
  const bool on_host = request.operation == Operation::host_task;
  const Device location = on_host ? Device{} : state.device();
  check_may_submit(request.operation);
  validate(request, options, location);

  auto work = std::make_unique<BodyWork>(request, options.name);
  if (on_host) work->venue = Work::Venue::cpu;
  work->block_size = static_cast<std::uint16_t>(options.block_size);
  work->depend_on(options.after);
  Uses uses;
  const Event event = with_hooks(
      &queue, state.device(), *work, options.name, [&] { work->capture(request, location, uses); },
      [&] { return state.submit(std::move(work), uses, location); });
  if (on_host) timeline_of(event)->add_gate(number_of(event), event);
  return event;
}

void refuse_start_value() {
  throw_error(ErrorCode::invalid_argument,
              "reduce: the start value is not the operation's identity, since combining it with "
              "itself changes it; start from the identity, and combine the result afterwards");
}

Index box_volume(const Index* begin, const Index* end, int dimensions) {
  for (int axis = 0; axis < dimensions; ++axis) {
    if (end[axis] <= begin[axis]) return 0;
  }
  Index volume = 1;
  for (int axis = 0; axis < dimensions; ++axis) {
    Index extent = 0;
    if (__builtin_sub_overflow(end[axis], begin[axis], &extent) ||
        __builtin_mul_overflow(volume, extent, &volume)) {
      throw_error(
          ErrorCode::invalid_argument,
          "a loop's box must have fewer than 2^63 points, and this one goes from ({}) to ({})",
          fmt::join(begin, begin + dimensions, ", "), fmt::join(end, end + dimensions, ", "));
    }
  }
  return volume;
}

}  // namespace runnel::detail
