#include "queue/body_work.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <new>
#include <utility>

#include "array/capture.hpp"
#include "core/errors.hpp"
#include "core/libraries.hpp"
#include "core/process.hpp"
#include "core/this_thread.hpp"
#include "queue/plain_pointers.hpp"

namespace runnel::detail {
namespace {

bool is_loop(Operation operation) {
  return operation == Operation::parallel_for || operation == Operation::reduce ||
         operation == Operation::copy || operation == Operation::fill;
}

/// nvcc's lambdas keep a second copy of each capture on the heap, which a GPU never sees.
void drop_host_copies(Capture::Views& views, const void* payload, std::size_t bytes) {
  const auto is_passed = [&](const RawView* view) {
    return reinterpret_cast<std::uintptr_t>(view) - reinterpret_cast<std::uintptr_t>(payload) <
           bytes;
  };
  if (std::ranges::all_of(views, is_passed)) return;
  RawView** const others = std::partition(views.begin(), views.end(), is_passed);
  views.truncate(std::remove_if(others, views.end(), [&](const RawView* copy) {
    return std::any_of(views.begin(), others, [&](const RawView* passed) {
      return passed->state == copy->state && passed->first == copy->first &&
             passed->count == copy->count && passed->access == copy->access &&
             passed->resizes == copy->resizes;
    });
  }));
}

/// A new type of body may use statics that are newer than Runnel's exit handler, and a task's first
/// run may make more. exit() on a thread that Runnel has never seen would destroy those first.
void renew_exit_handler_once(bool& is_renewed) {
  if (std::atomic_ref(is_renewed).load(std::memory_order_acquire)) [[likely]]
    return;
  finish_work_before_exit_handlers();
  std::atomic_ref(is_renewed).store(true, std::memory_order_release);
}

/// A GPU's threads each read a loop's count or condition, and some would see the body's change.
void refuse_writing(const Use& decider, const char* role, const Uses& uses, const NamedWork& work) {
  for (const Use& use : uses) {
    if (use.access == Access::read || !use.overlaps(decider)) continue;
    throw_error(ErrorCode::invalid_argument,
                "{} writes its own {}; keep that in another array, or give the body a slice "
                "without it",
                work.label(), role);
  }
}

}  // namespace

std::string_view name_of(Operation operation) {
  static constexpr auto names = std::to_array<std::string_view>(
      {"parallel_for", "single", "reduce", "scan", "sort", "task", "host_task", "copy", "fill",
       "by_field", "image", "preimage", "set operation", "gather", "scatter", "select", "unique"});
  return names[static_cast<std::size_t>(operation)];
}

std::string NamedWork::label() const {
  if (name().empty()) return fmt::format("an unnamed {}", name_of(operation_));
  return fmt::format("{} '{}'", name_of(operation_), name());
}

Description NamedWork::describe() const {
  return {timeline_of(event)->device(), operation_, std::string(name()),
          is<Copy>() ? as<Copy>().bytes : 0};
}

BodyWork::~BodyWork() {
  if (has_order_) {
    order()->~TaskOrder();
    renew_exit_handler_once(type_->history->has_ended);
  }
  if (type_ != nullptr) type_->destroy(payload());
}

TaskOrder* BodyWork::order() const {
  if (!has_order_) return nullptr;
  return std::launder(
      reinterpret_cast<TaskOrder*>(static_cast<std::byte*>(payload()) + offset_of_order(*type_)));
}

void BodyWork::capture(const ErasedBody& erased, Device location, Backend& backend, Uses& uses,
                       bool is_scanned) {
  make_resident(*erased.type.is_resident);
  renew_exit_handler_once(erased.type.history->was_submitted);
  Capture::Views views;
  CapturedArrays arrays;
  if (is_scanned) std::memset(payload(), 0, erased.type.bytes);  // Padding must not mislead.
  const bool is_for_gpu = !backend.runs_on_cpu() && erased.type.find_kernel != nullptr;
  {
    const Capture capture(views, arrays, is_for_gpu);
    erased.type.construct(payload(), erased.parts);
  }
  type_ = &erased.type;
  location_ = location;
  if (is_task(operation())) {
    new (static_cast<std::byte*>(payload()) + offset_of_order(*type_)) TaskOrder(!arrays.empty());
    has_order_ = true;
    for (const RawArray& array : arrays) order()->hold(array, *this);
  }
  // In a loop on the CPU, threads that copy a view must not fight over its reference count.
  const bool takes_references = is_loop(operation()) && backend.runs_on_cpu();
  if (is_for_gpu) drop_host_copies(views, payload(), type_->bytes);
  if (is_scanned) may_be_held = !may_have_plain_pointer(erased, payload(), views, backend);
  for (RawView* view : views) {
    ArrayState::of(view->state)->check_current(view->resizes);
    if (view->count > 0) uses.push_back(use_of(*view));
    if (takes_references) keep(*ArrayState::of(std::exchange(view->state, nullptr)));
  }
  if (type_->reads_count) {
    refuse_writing(*std::ranges::find(uses, payload(), &Use::pointer), "count", uses, *this);
  }
  if (erased.result != nullptr) {
    uses.push_back(use_of(*erased.result, Access::overwrite, &as<Kernel>().result));
    uses.back().array->retain();
    keep(*uses.back().array);
  }
  if (late_) depend(Dependency::on(late_->prepare(location)));
}

void BodyWork::skip_unless(const RawArray& flag, Uses& uses) {
  Kernel& kernel = as<Kernel>();
  const Use condition = use_of(flag, Access::read, &kernel.condition);
  kernel.condition_bytes = static_cast<std::uint32_t>(flag.element_bytes());
  if (is_loop(operation())) refuse_writing(condition, "only_if", uses, *this);
  // What the body would have overwritten must be there in case it does not.
  for (Use& use : uses) {
    if (use.access == Access::overwrite) use.access = Access::write;
  }
  uses.push_back(condition);
  condition.array->retain();
  keep(*condition.array);
}

void BodyWork::after_binding() {
  TrackedWork::after_binding();
  if (late_) as<Kernel>().count = late_->bind(payload(), timeline_of(event)->device(), event);
}

Description BodyWork::describe() const {
  Description description = NamedWork::describe();
  description.device = location_;
  return description;
}

bool BodyWork::start() noexcept {
  in_users_code_ = operation() < Operation::by_field || operation() > Operation::scatter;
  if (has_order_) this_thread_state().task = order();
  TimelineStatus& status = timeline_of(event)->status();
  if (operation() == Operation::host_task) status.set_last_host_task(number_of(event));
  if (operation() == Operation::task) status.set_last_task(number_of(event));
  return TrackedWork::start();
}

}  // namespace runnel::detail
