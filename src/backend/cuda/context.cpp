#include "backend/cuda/context.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "backend/cuda/platform.hpp"
#include "core/errors.hpp"
#include "core/process.hpp"
#include "core/signals.hpp"
#include "runnel/detail/reference_count.hpp"

namespace runnel::detail {
namespace {

/// The errors after which cuda.h says that the process must be restarted. Older toolkits lack the
/// names of some.
bool is_lasting(CUresult result) {
  constexpr std::array codes{214, 226, 700, 702, 709, 710, 714, 715,
                             716, 717, 718, 719, 721, 810, 911};
  return std::find(codes.begin(), codes.end(), result) != codes.end();
}

std::optional<int> current_ordinal() {
  const auto count = static_cast<int>(cuda_platform().devices.size());
  // With no context, asking for its device is an error, which compute-sanitizer would report.
  CUcontext context = nullptr;
  if (count > 0 && !is_forked_child()) driver().cuCtxGetCurrent(&context);
  CUdevice current = 0;
  if (context == nullptr || driver().cuCtxGetDevice(&current) != CUDA_SUCCESS) return std::nullopt;
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    CUdevice gpu = 0;
    if (driver().cuDeviceGet(&gpu, ordinal) == CUDA_SUCCESS && gpu == current) return ordinal;
  }
  return std::nullopt;
}

/// What a thread's last Scopes found. It only chooses which calls the next one makes.
struct ContextGuess {
  const Context* current = nullptr;
  int pushes_until_next_look = 0;
};

thread_local ContextGuess context_guess;

}  // namespace

std::optional<int> callers_gpu() {
  static std::atomic<int> last_found = -1;
  if (const auto ordinal = current_ordinal()) {
    // In a task's body, it was Runnel that made the context current.
    if (Context::OwnCalls::depth() == 0) last_found = *ordinal;
    return ordinal;
  }
  const int ordinal = last_found;
  return ordinal < 0 ? std::nullopt : std::optional(ordinal);
}

Context::Context(Device device, Counters& counters) : device_(device), counters_(counters) {
  CUdevice gpu = 0;
  int can_wait = 0;
  check(api.cuDeviceGet(&gpu, device.ordinal()), "finding the device");
  check(api.cuDeviceGetAttribute(&multiprocessors_, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, gpu),
        "querying the device");
  check(api.cuDeviceGetAttribute(&most_shared_bytes_,
                                 CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, gpu),
        "querying the device");
  api.cuDeviceGetAttribute(&can_wait, CU_DEVICE_ATTRIBUTE_CAN_USE_64_BIT_STREAM_MEM_OPS, gpu);
  can_wait_for_values_ = can_wait != 0;
  const SignalsBlocked blocked;  // The driver starts threads.
  check(api.cuDevicePrimaryCtxRetain(&handle_, gpu), "creating a context");
  unsigned long long id = 0;
  check(api.cuCtxGetId(handle_, &id), "identifying the context");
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
  CUcontext current = nullptr;
  if (guess.pushes_until_next_look > 0) {
    --guess.pushes_until_next_look;
  } else {
    api_.cuCtxGetCurrent(&current);
    if (current != context.handle_) guess.pushes_until_next_look = pushes_between_looks;
  }
  pushed_ = current != context.handle_ && api_.cuCtxPushCurrent(context.handle_) == CUDA_SUCCESS;
  context.was_reset();
}

Context::Scope::~Scope() {
  if (!pushed_) return;
  CUcontext popped = nullptr;
  api_.cuCtxPopCurrent(&popped);
  context_guess.current = outer_;
}

Context::RelaxedScope::RelaxedScope(Context& context) : Scope(context) {
  driver().cuThreadExchangeStreamCaptureMode(&mode_);
}

Context::RelaxedScope::~RelaxedScope() { driver().cuThreadExchangeStreamCaptureMode(&mode_); }

void Context::suspect(const std::string& operation) {
  const Guard guard(suspect_lock_);
  suspect_ = operation;
}

bool Context::was_reset() {
  if (!id_) return false;
  unsigned long long id = 0;
  const CUresult result = api.cuCtxGetId(handle_, &id);
  const bool is_gone = result == CUDA_SUCCESS ? id != *id_
                                              : result == CUDA_ERROR_CONTEXT_IS_DESTROYED ||
                                                    result == CUDA_ERROR_INVALID_CONTEXT;
  if (!is_gone) return false;
  const Failure* none = nullptr;
  if (reset_ == nullptr) {
    const Error error(ErrorCode::device_lost,
                      "the program has reset the GPU's context, which destroyed Runnel's work and "
                      "memory there. The device is lost until the process ends; call "
                      "cudaDeviceReset only after the last use of it and of its arrays");
    reset_.compare_exchange_strong(none,
                                   &Failure::make(device_.id(), std::make_exception_ptr(error)));
    none = nullptr;
  }
  loss_.compare_exchange_strong(none, reset_);
  api.disconnect();  // Each thread that finds the reset does this, and so need wait for no other.
  return true;
}

void Context::lose(CUresult result) {
  if (loss() != nullptr || was_reset()) return;
  std::string culprit = "some earlier kernel, which RUNNEL_CHECK=sync can name";
  if (const Guard guard(suspect_lock_); !suspect_.empty()) culprit = suspect_;
  const Error error(ErrorCode::device_lost,
                    fmt::format("{}. The device is lost until the process ends; the culprit is {}",
                                api.describe(result), culprit));
  const Failure* none = nullptr;
  loss_.compare_exchange_strong(none, &Failure::make(device_.id(), std::make_exception_ptr(error)));
}

void Context::raise(CUresult result, const char* doing) {
  if (!was_reset() && is_lasting(result)) lose(result);
  if (loss() != nullptr) loss()->raise();
  const ErrorCode code =
      result == CUDA_ERROR_OUT_OF_MEMORY ? ErrorCode::out_of_memory : ErrorCode::task_failed;
  throw_error(code, "{} on {}: {}", doing, device_.id(), api.describe(result));
}

CUstream Context::make_stream(Priority priority) {
  const RelaxedScope scope(*this);
  int least = 0;
  int greatest = 0;
  check(api.cuCtxGetStreamPriorityRange(&least, &greatest), "querying priorities");
  // CUDA's default is its least, so normal must be a step above that to leave room for low.
  const int level = priority == Priority::low    ? least
                    : priority == Priority::high ? greatest
                                                 : std::max(least - 1, greatest);
  CUstream stream = nullptr;
  check(api.cuStreamCreateWithPriority(&stream, CU_STREAM_NON_BLOCKING, level),
        "creating a stream");
  ++counters_.streams_created;
  return stream;
}

CUstream Context::shared_stream(Priority priority) {
  const Guard guard(mutex_);
  SharedStreams& shared = shared_[static_cast<int>(priority)];
  CUstream& stream = shared.streams[shared.turn++ % shared.streams.size()];
  if (stream == nullptr) stream = make_stream(priority);
  return stream;
}

CUevent Context::make_event(unsigned flags) {
  const RelaxedScope scope(*this);
  CUevent event = nullptr;
  check(api.cuEventCreate(&event, flags), "creating an event");
  ++counters_.native_events_created;
  return event;
}

std::uint64_t* Context::make_progress_word() {
  const Guard guard(mutex_);
  if (progress_words_.empty()) {
    constexpr std::size_t bytes = 256 * cache_line;
    const RelaxedScope scope(*this);
    void* page = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED) raise(CUDA_ERROR_OUT_OF_MEMORY, "allocating pinned memory");
    std::memset(page, 0, bytes);  // So that the pages exist before they are pinned.
    const CUresult result = api.cuMemHostRegister(page, bytes, CU_MEMHOSTREGISTER_DEVICEMAP);
    if (result != CUDA_SUCCESS) munmap(page, bytes);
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
  CUdeviceptr address = 0;
  check(api.cuMemHostGetDevicePointer(&address, word, 0), "mapping pinned memory");
  return reinterpret_cast<std::uint64_t*>(address);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace runnel::detail
