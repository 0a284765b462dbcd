#include "queue/hooks.hpp"

#include <exception>
#include <utility>

#include "core/errors.hpp"
#include "queue/queue_state.hpp"

namespace runnel {
namespace detail {
namespace {

std::atomic<std::uint64_t> last_id = 0;
/// The submission whose hook this thread is in.
thread_local Hooks* hooked = nullptr;

class InHook {
 public:
  explicit InHook(Hooks& hooks) : outer_(std::exchange(hooked, &hooks)) {}
  InHook(const InHook&) = delete;
  InHook& operator=(const InHook&) = delete;
  ~InHook() { hooked = outer_; }

 private:
  Hooks* const outer_;
};

}  // namespace

Hooks::Hooks(const Queue* queue, Device device, NamedWork& work, std::string_view name)
    : plugins_(hooked == nullptr ? current_plugins() : nullptr),
      device_(device),
      work_(&work),
      operation_(work.operation()),
      name_(name),
      id_(++last_id) {
  if (queue != nullptr) queue_ = *queue;
}

Hooks::~Hooks() {
  close();
  const InHook in_hook(*this);
  for (std::size_t index = 0; index < begun_; ++index) (*plugins_)[index]->on_cancel(launch_);
}

void Hooks::begin() {
  const InHook in_hook(*this);
  while (plugins_ && begun_ < plugins_->size()) (*plugins_)[begun_++]->pre_capture(launch_);
}

void Hooks::call(void (Plugin::*hook)(Launch&)) {
  const InHook in_hook(*this);
  for (std::size_t index = 0; index < begun_; ++index) (*(*plugins_)[index].*hook)(launch_);
}

void Hooks::finish(Event event) {
  // On a dataflow queue, nothing else would put a hook's own work ahead of the launch.
  if (Hooks* outer = hooked; outer != nullptr && outer->work_ != nullptr && outer->queue_ &&
                             queue_ && &state_of(*outer->queue_) == &state_of(*queue_)) {
    outer->work_->depend(Dependency::on(event));
  }
  const InHook in_hook(*this);
  std::exception_ptr first_thrown;
  for (std::size_t index = 0, count = std::exchange(begun_, 0); index < count; ++index) {
    try {
      (*plugins_)[index]->post_launch(launch_, event);
    } catch (...) {
      if (!first_thrown) first_thrown = std::current_exception();
    }
  }
  if (first_thrown) std::rethrow_exception(first_thrown);
}

}  // namespace detail

std::uint64_t Launch::id() const { return hooks_.id_; }
std::string_view Launch::name() const { return hooks_.name_; }
Operation Launch::operation() const { return hooks_.operation_; }

Queue Launch::queue() const {
  return hooks_.queue_ ? *hooks_.queue_ : hooks_.queue_.emplace(hooks_.device_);
}

void Launch::depend_on(const Events& events) {
  if (hooks_.work_ == nullptr) {
    detail::throw_error(ErrorCode::invalid_state,
                        "Launch::depend_on: it is too late; call it in pre_launch or before");
  }
  hooks_.work_->depend_on(events);
}

}  // namespace runnel
