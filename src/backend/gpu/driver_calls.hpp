// Listening to the calls that foreign code makes to the driver. CUPTI reports them; a build without
// its headers links cupti_absent.cpp instead.
#pragma once

#include <atomic>
#include <optional>
#include <string>

#include "backend/gpu/context.hpp"

namespace runnel::detail {

/// Set for good once Runnel has subscribed to a version of CUPTI that leaks beside graphs.
inline std::atomic<bool> has_used_leaking_cupti = false;

struct DriverCall {
  enum class Kind : std::uint8_t {
    harmless,  ///< Gives no stream anything. Never reported.
    unknown,
    work,          ///< A kernel, copy, fill, graph or host function on `stream`.
    bookkeeping,   ///< Other things that take a place on `stream`, such as an allocation.
    destroy,       ///< Of `stream`.
    record,        ///< `event` on `stream`.
    wait,          ///< `stream` waits for `event`.
    stream_ended,  ///< If it succeeds, the thread has seen the end of `stream`,
    event_ended,   ///< of `event`,
    all_ended,     ///< or of everything.
  };

  Kind kind;
  const char* function;
  NativeStream stream = nullptr;  ///< Never null where the call has one.
  NativeEvent event = nullptr;
  const char* kernel = nullptr;  ///< A mangled name, for a launch.
  bool waits = false;            ///< The work has ended when the call returns.
};

/// Sees the calls of the thread that made it, other than Runnel's own, for as long as it lives. It
/// may call the driver itself.
class CallListener {
 public:
  CallListener(const CallListener&) = delete;
  CallListener& operator=(const CallListener&) = delete;

  /// The listener that a call on this thread concerns now, if any.
  static CallListener* current() {
    CallListener* listener = innermost;
    return listener != nullptr && listener->depth_ == Context::OwnCalls::depth() ? listener
                                                                                 : nullptr;
  }

  virtual void before(const DriverCall& /*call*/) noexcept {}
  /// Only if the call has succeeded.
  virtual void after(const DriverCall& call) noexcept = 0;

 protected:
  CallListener() { innermost = this; }
  ~CallListener() { innermost = outer_; }

 private:
  static inline thread_local CallListener* innermost = nullptr;

  CallListener* const outer_ = innermost;
  const int depth_ = Context::OwnCalls::depth();
};

/// Each reported call costs time, so only those that something needs are. Each interest includes
/// the calls that may enqueue work, and those pass through the CallGate.
enum class Interest { fencing, checking, timing };

/// Loads CUPTI and has it report calls from now on. Returns why it cannot, if it cannot.
std::optional<std::string> report_driver_calls(Interest interest);
/// Says that an observed task has called a function of unknown effect, once for each function.
void warn_of_unknown_call(const char* function);

/// Pauses for far longer than a launch takes, since CUPTI cannot say when the calls that began
/// before a change of interests have ended.
void let_earlier_calls_end();

}  // namespace runnel::detail
