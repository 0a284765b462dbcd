#include "runnel/task.hpp"

#include <utility>

#include "core/errors.hpp"
#include "core/float_mode.hpp"
#include "core/process.hpp"
#include "core/waiting.hpp"
#include "queue/hooks.hpp"
#include "queue/queue_state.hpp"
#include "queue/submit.hpp"

namespace runnel {
namespace detail {
namespace {

/// While this lives, the thread is known to be in the operation's body, so that a wait for the
/// operation itself throws rather than hangs.
class InBody {
 public:
  InBody(Event event, TaskOrder* task)
      : outer_(std::exchange(thread_.running, event)),
        outer_task_(std::exchange(thread_.task, task)) {
    TimelineStatus& status = timeline_of(event)->status();
    status.set_last_task(number_of(event));
    status.set_thread(thread_.identity());
  }
  InBody(const InBody&) = delete;
  InBody& operator=(const InBody&) = delete;
  ~InBody() {
    thread_.task = outer_task_;
    timeline_of(std::exchange(thread_.running, outer_))->status().set_thread(nullptr);
  }

 private:
  ThreadState& thread_ = this_thread_state();
  const Event outer_;
  TaskOrder* const outer_task_;
  const FloatModeScope float_mode_;
};

}  // namespace

/// On a GPU, its body runs when it is enqueued. Elsewhere the stream runs it like any
/// other.
class TaskWork final : public BodyWork, ForeignCode {
 public:
  TaskWork(const Room& room, const ErasedBody& erased, const TaskOptions& options, Device device,
           Backend& backend)
      : BodyWork(room, erased),
        task_(device),
        plan_(backend.plan_task(options.completion)),
        runs_on_cpu_(backend.runs_on_cpu()) {
    action = ForeignCall{this};
    route = plan_.blocks ? Route::worker : Route::submitter_or_worker;
    waits_on_host = plan_.blocks;
    depend_on(options.after);
  }

  void enqueue_on(Stream& stream) override {
    if (runs_on_cpu_) return stream.enqueue(*this);
    // The lane's last owner may not have said so yet, and a wait would then seem to be for itself.
    timeline_of(event)->release(number_of(event) - 1);
    const InBody in_body(event, order());
    if (plan_.blocks) await(Stage::done, predecessor_of(event));
    stream.enqueue(*this);
  }

 private:
  [[nodiscard]] TaskPlan plan() const override { return plan_; }
  [[nodiscard]] bool has_promised() const override { return task_.promised_; }

  void run(NativeStream stream) override {
    task_.stream_ = stream;
    body_threw_ = true;
    type()->run(payload(), 1, &task_);
    body_threw_ = false;
    if (runs_on_cpu_) return;
    // The body may have started a CUDA runtime, which unloads its kernels in an exit handler.
    [[maybe_unused]] static const bool once = (finish_work_before_exit_handlers(), true);
  }

  [[nodiscard]] bool is_in_users_code() const override {
    return runs_on_cpu_ ? BodyWork::is_in_users_code() : body_threw_;
  }

  Task task_;
  const TaskPlan plan_;
  const bool runs_on_cpu_;
  bool body_threw_ = false;
};

void throw_runtime_api_error(const char* name, const char* meaning) {
  throw_error(ErrorCode::task_failed, "a launch or other {} call in its body gave {} ({})",
              vendor::platform, meaning, name);
}

}  // namespace detail

using namespace detail;

Event Queue::submit_task(const ErasedBody& erased, const TaskOptions& options) const {
  check_may_submit(Operation::task);
  if (options.completion < Completion::automatic || options.completion > Completion::stream) {
    throw_error(ErrorCode::invalid_argument, "task: {} is not a Completion",
                static_cast<int>(options.completion));
  }
  const Device where = state_->device();
  Backend& backend = state_->scheduler().backend();
  auto work = BodyWork::make<TaskWork>(erased, options.name, options, where, backend);
  Uses uses;
  return with_hooks(
      this, where, *work, options.name, [&] { work->capture(erased, where, backend, uses); },
      [&] { return state_->submit(std::move(work), uses, where); });
}

}  // namespace runnel
