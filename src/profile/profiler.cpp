#include "runnel/profiler.hpp"

#include <algorithm>
#include <cstdio>
#include <utility>

#include "core/errors.hpp"
#include "core/known_settings.hpp"
#include "core/process.hpp"
#include "core/waiting.hpp"
#include "profile/recorder.hpp"
#include "profile/trace_file.hpp"

namespace runnel {
namespace detail {

struct ProfilerState {
  explicit ProfilerState(std::optional<TraceFile> file) : trace(std::move(file)) {
    Recorder::instance().open(session);
  }
  ProfilerState(const ProfilerState&) = delete;
  ProfilerState& operator=(const ProfilerState&) = delete;

  ~ProfilerState() {
    if (finished || !trace || is_forked_child()) return;
    try {
      close(Clock::now());
    } catch (const std::exception& error) {
      std::fprintf(stderr, "runnel: %s\n", error.what());
    }
  }

  Profile close(Clock::time_point end) {
    finished = true;
    Profile profile = Recorder::instance().close(session, end);
    dropped = profile.dropped;
    if (trace) trace->write(profile);
    return profile;
  }

  void await_recorded_work() const {
    std::vector<Event> last = last_observed_work();
    const auto order = [](Event event) { return std::pair(timeline_of(event), number_of(event)); };
    std::ranges::sort(last, {}, order);
    std::vector<bool> is_earlier(last.size());
    for (const Event event : earlier) {
      const auto found = std::ranges::lower_bound(last, order(event), {}, order);
      if (found != last.end() && same_event(*found, event)) is_earlier[found - last.begin()] = true;
    }
    for (std::size_t index = 0; index < last.size(); ++index) {
      if (!is_earlier[index]) await(Stage::done, last[index]);
    }
  }

  const std::optional<TraceFile> trace;
  const std::vector<Event> earlier = last_observed_work();  // Other profilers' work.
  Session session;
  bool finished = false;
  std::uint64_t dropped = 0;
};

namespace {

void start_trace_if_asked() {
  const auto path = setting::trace();
  if (path) Recorder::instance().trace_until_exit(TraceFile(*path, "RUNNEL_TRACE"));
}

/// It runs ahead of any constructor that could use Runnel, and starts nothing yet.
[[gnu::constructor(101)]] void offer_trace() { set_first_work_hook(start_trace_if_asked); }

}  // namespace

}  // namespace detail

using namespace detail;

Profiler::Profiler() : state_(std::make_unique<ProfilerState>(std::nullopt)) {}
Profiler::Profiler(std::string_view trace_file)
    : state_(std::make_unique<ProfilerState>(TraceFile(trace_file, "Profiler"))) {}
Profiler::Profiler(Profiler&&) noexcept = default;
Profiler& Profiler::operator=(Profiler&&) noexcept = default;
Profiler::~Profiler() = default;

std::vector<ProfileRecord> Profiler::finish() {
  enter_runtime();
  if (!state_ || state_->finished) {
    throw_error(ErrorCode::invalid_state,
                "Profiler::finish: it has been finished or moved from already");
  }
  const Clock::time_point end = Clock::now();
  state_->await_recorded_work();
  return state_->close(end).records();
}

std::uint64_t Profiler::dropped() const { return state_ ? state_->dropped : 0; }

std::string why_no_cupti() { return detail::why_no_activity_library(); }

}  // namespace runnel
