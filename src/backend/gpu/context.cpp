#include "backend/gpu/context.hpp"

#include <sys/mman.h>

#include <cstring>
#include <utility>

#include "backend/gpu/platform.hpp"
#include "core/errors.hpp"
#include "core/process.hpp"
#include "core/signals.hpp"
#include "runnel/detail/reference_count.hpp"

namespace runnel::detail {
namespace {

/// What a thread's last Scopes found. It only chooses which calls the next one makes.
struct ContextGuess {
  const Context* current = nullptr;
  int pushes_until_next_look = 0;
};

thread_local ContextGuess context_guess;

}  // namespace

std::optional<int> callers_gpu() {
  static std::atomic<int> last_found = -1;
  if (!gpu_platform().devices.empty() && !is_forked_child()) {
    // In a task's body, it was Runnel that made the context current.
    const bool is_own = Context::OwnCalls::depth() > 0;
    const int current = gpu_calls().current_gpu();
    thread_local bool has_chosen = false;
    has_chosen |= current > 0 && !is_own;
    if (current > 0 ||
        (current == 0 && (is_own || has_chosen || !gpu_calls().starts_on_first_gpu))) {
      if (!is_own) last_found = current;
      return current;
    }
  }
  const int ordinal = last_found;
  return ordinal < 0 ? std::nullopt : std::optional(ordinal);
}

Context::Context(Device device, Counters& counters)
    : device_(device), counters_(counters), native_{device.ordinal()} {
  check(api.query_limits(device.ordinal(), &limits_), "querying the device");
  const SignalsBlocked blocked;  // The driver starts threads.
  check(api.open_context(&native_), "creating a context");
  unsigned long long id = 0;
  check(api.identify(native_, &id), "identifying the context");
  id_ = id;
  ReferenceCount::allow_bias();  // Only launches gain by it, and its cost is lost in a context's.
  finish_work_before_exit_handlers();
}

// Every launch makes a Scope, so the look for a reset takes the place of the look at which context
// is current. Where ours is, one call answers both. Elsewhere it is pushed without looking, except
// now and then, to notice that the program has made it current.
Context::Scope::Scope(Context& context) : api_(context.api) {
  constexpr int pushes_between_looks = 60;
  ContextGuess& guess = context_guess;
  if (guess.current != &context) {
    outer_ = std::exchange(guess.current, &context);
  } else if (context.is_current()) {
    return;
  }
  bool is_bound = false;
  if (guess.pushes_until_next_look > 0) {
    --guess.pushes_until_next_look;
  } else {
    is_bound = api_.is_bound(context.native_);
    if (!is_bound) guess.pushes_until_next_look = pushes_between_looks;
  }
  if (!is_bound) {
    const Status status = api_.push_context(context.native_, &outer_native_);
    pushed_ = status == Status::success;
    // The calls would go to some other GPU.
    if (!pushed_ && api_.starts_on_first_gpu) context.lose(status);
  }
  context.was_reset();
}

Context::Scope::~Scope() {
  if (!pushed_) return;
  api_.pop_context(outer_native_);
  context_guess.current = outer_;
}

Context::RelaxedScope::RelaxedScope(Context& context) : Scope(context) {
  gpu_calls().swap_capture_mode(&mode_);
}

Context::RelaxedScope::~RelaxedScope() { gpu_calls().swap_capture_mode(&mode_); }

void Context::suspect(const std::string& operation) {
  const Guard guard(suspect_lock_);
  suspect_ = operation;
}

bool Context::was_reset() {
  if (!id_) return false;
  unsigned long long id = 0;
  const Status result = api.identify(native_, &id);
  const bool is_gone = result == Status::success ? id != *id_ : result == Status::context_destroyed;
  if (!is_gone) return false;
  const Failure* none = nullptr;
  if (reset_ == nullptr) {
    const Error error(
        ErrorCode::device_lost,
        fmt::format("the program has reset the GPU's context, which destroyed Runnel's work and "
                    "memory there. The device is lost until the process ends; call "
                    "{}DeviceReset only after the last use of it and of its arrays",
                    vendor::id));
    reset_.compare_exchange_strong(none,
                                   &Failure::make(device_.id(), std::make_exception_ptr(error)));
    none = nullptr;
  }
  loss_.compare_exchange_strong(none, reset_);
  api.disconnect();  // Each thread that finds the reset does this, and so need wait for no other.
  return true;
}

void Context::lose(Status result) {
  if (loss() != nullptr || was_reset()) return;
  std::string culprit = "some earlier kernel, which RUNNEL_CHECK=sync can name";
  if (const Guard guard(suspect_lock_); !suspect_.empty()) culprit = suspect_;
  const Error error(ErrorCode::device_lost,
                    fmt::format("{}. The device is lost until the process ends; the culprit is {}",
                                api.describe(result), culprit));
  const Failure* none = nullptr;
  loss_.compare_exchange_strong(none, &Failure::make(device_.id(), std::make_exception_ptr(error)));
  // Its work now counts as ended, and its events and graphs as free, though they may be pending.
  if (!api.reuses_pending) api.disconnect();
}

void Context::raise(Status result, const char* doing) {
  if (!was_reset() && api.is_lasting(result)) lose(result);
  if (loss() != nullptr) loss()->raise();
  const ErrorCode code =
      result == Status::out_of_memory ? ErrorCode::out_of_memory : ErrorCode::task_failed;
  throw_error(code, "{} on {}: {}", doing, device_.id(), api.describe(result));
}

NativeStream Context::make_stream(Priority priority) {
  const RelaxedScope scope(*this);
  NativeStream stream = nullptr;
  check(api.make_stream(&stream, priority), "creating a stream");
  ++counters_.streams_created;
  return stream;
}

NativeStream Context::shared_stream(Priority priority) {
  const Guard guard(mutex_);
  SharedStreams& shared = shared_[static_cast<int>(priority)];
  NativeStream& stream = shared.streams[shared.turn++ % shared.streams.size()];
  if (stream == nullptr) stream = make_stream(priority);
  return stream;
}

NativeEvent Context::make_event(Timing timing) {
  const RelaxedScope scope(*this);
  NativeEvent event = nullptr;
  check(api.make_event(&event, timing), "creating an event");
  ++counters_.native_events_created;
  return event;
}

void Context::renew(NativeEvent& event, Timing timing) {
  if (event == nullptr) {
    event = make_event(timing);
  } else if (!api.reuses_pending) {
    // It is not queried, since the stream that it was recorded on may be gone.
    const RelaxedScope scope(*this);
    api.destroy_event(std::exchange(event, nullptr));
    check(api.make_event(&event, timing), "creating an event");
  }
}

std::uint64_t* Context::make_progress_word() {
  const Guard guard(mutex_);
  if (progress_words_.empty()) {
    constexpr std::size_t bytes = 256 * cache_line;
    const RelaxedScope scope(*this);
    void* page = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED) raise(Status::out_of_memory, "allocating pinned memory");
    std::memset(page, 0, bytes);  // So that the pages exist before they are pinned.
    const Status result = api.register_memory(page, bytes);
    if (result != Status::success) munmap(page, bytes);
    check(result, "allocating pinned memory");
    for (std::size_t offset = 0; offset < bytes; offset += cache_line) {
      progress_words_.push_back(static_cast<std::uint64_t*>(page) + offset / sizeof(std::uint64_t));
    }
  }
  std::uint64_t* word = progress_words_.back();
  progress_words_.pop_back();
  return word;
}

std::uint64_t* Context::address_on_gpu(std::uint64_t* word) {
  const RelaxedScope scope(*this);
  std::uint64_t* address = nullptr;
  check(api.map_word(&address, word), "mapping pinned memory");
  return address;
}

}  // namespace runnel::detail
