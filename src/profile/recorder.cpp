#include "profile/recorder.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <utility>

#include "core/known_settings.hpp"
#include "core/process.hpp"

namespace runnel::detail {
namespace {

constexpr std::uint64_t default_capacity = 500'000;

int thread_id() {
  thread_local const int id = gettid();
  return id;
}

template <class Visit>
void for_each_active_gpu(Visit visit) {
  for (const Device device : active_devices()) {
    if (!backend_of(device).runs_on_cpu()) visit(device);
  }
}

bool has_users_body(Operation operation) {
  return operation == Operation::task || operation == Operation::host_task;
}

bool may_launch_nothing(std::optional<Operation> operation) {
  return operation == Operation::task || operation == Operation::scan ||
         operation == Operation::sort || operation == Operation::select ||
         operation == Operation::unique;
}

bool does_something(const Work& work) { return !work.failed && !work.is<NoOperation>(); }

ProfileEntry entry_for(const Work& work, bool goes_to_gpu) {
  ProfileEntry entry{work.describe(), work.event, {}, work.submitted};
  for (const Dependency& dependency : work.dependencies) entry.after.push_back(dependency.event);
  entry.thread = thread_id();
  entry.launched =
      goes_to_gpu && does_something(work) && !may_launch_nothing(entry.description.operation);
  return entry;
}

}  // namespace

Session::~Session() {
  if (is_open && !is_forked_child()) Recorder::instance().abandon(*this);
}

void Recorder::open(Session& session) {
  enter_runtime();
  const std::size_t capacity = setting::profile_records().value_or(default_capacity);
  {
    const Guard mode_guard(mode_mutex_);
    {
      const Guard guard(lock_);
      session.start = Clock::now();
      session.first_tag = oldest_tag_ + entries_.size();
      sessions_.push_back(&session);
      session.is_open = true;
      capacity_ = capacity;
      last_numbers_.clear();
    }
    set_observer(this);
  }
  // Loading CUPTI takes long, so it is better done now than within the first operation.
  for_each_active_gpu([this](Device /*gpu*/) { gpu_timing(); });
}

Profile Recorder::close(Session& session, Clock::time_point end) {
  await_handovers(session);
  flush_gpus();
  std::vector<ProfileEntry> entries;
  std::string why_not_tight;
  {
    const Guard mode_guard(mode_mutex_);
    const Guard guard(lock_);
    const std::uint64_t skipped = std::max(session.first_tag, oldest_tag_) - oldest_tag_;
    entries.assign(entries_.begin() + static_cast<std::ptrdiff_t>(skipped), entries_.end());
    if (gpu_timing_ == GpuTiming::events) why_not_tight = why_not_tight_;
  }
  abandon(session);
  Profile profile(std::move(entries), {session.start, end});
  profile.dropped = session.evicted + std::max(session.lost, profile.count_untimed());
  profile.why_not_tight = std::move(why_not_tight);
  return profile;
}

void Recorder::abandon(Session& session) {
  const Guard mode_guard(mode_mutex_);
  std::deque<ProfileEntry> unwanted;
  {
    const Guard guard(lock_);
    std::erase(sessions_, &session);
    session.is_open = false;
    if (!sessions_.empty()) return;
    oldest_tag_ += entries_.size();
    unwanted.swap(entries_);
  }
  set_observer(nullptr);
  if (gpu_timing_.exchange(GpuTiming::unstarted) == GpuTiming::activities) stop_activity_trace();
}

void Recorder::trace_until_exit(TraceFile file) {
  auto trace = std::make_unique<ExitTrace>(std::move(file));
  open(trace->session);
  const Guard guard(mode_mutex_);
  exit_trace_.swap(trace);  // The former one is destroyed after the mutex is released.
  register_exit_handler();
}

/// The exit handler may be registered more than once, and only its first call finds the trace.
void Recorder::write_exit_trace() noexcept try {
  if (is_forked_child()) return;
  std::unique_ptr<ExitTrace> trace;
  {
    const Guard guard(mode_mutex_);
    trace.swap(exit_trace_);
  }
  if (trace) trace->file.write(close(trace->session, Clock::now()));
} catch (const std::exception& error) {
  std::fprintf(stderr, "runnel: %s\n", error.what());
}

void Recorder::register_exit_handler() const {
  if (!exit_trace_) return;
  std::atexit([] { instance().write_exit_trace(); });
  finish_work_before_exit_handlers();
}

Recorder::GpuTiming Recorder::gpu_timing() {
  if (const GpuTiming known = gpu_timing_; known != GpuTiming::unstarted) return known;
  const Guard guard(mode_mutex_);
  if (gpu_timing_ != GpuTiming::unstarted) return gpu_timing_;
  if (const Guard sessions_guard(lock_); sessions_.empty()) return GpuTiming::unstarted;
  const std::optional<std::string> why_not = start_activity_trace(*this);
  if (why_not && std::exchange(why_not_tight_, *why_not) != *why_not) {
    std::fprintf(stderr, "runnel: timing GPU work by events, which is less tight: %s\n",
                 why_not->c_str());
  }
  register_exit_handler();  // Ahead of those that the driver and CUPTI have added since.
  return gpu_timing_ = why_not ? GpuTiming::events : GpuTiming::activities;
}

void Recorder::flush_gpus() {
  const Guard guard(mode_mutex_);
  if (gpu_timing_ == GpuTiming::activities) flush_activity_trace();
  if (gpu_timing_ != GpuTiming::events) return;
  for_each_active_gpu([](Device gpu) { backend_of(gpu).stopwatch()->flush(); });
}

/// A short kernel can be over before the thread that launched it has noted as much.
void Recorder::await_handovers(const Session& session) {
  std::uint64_t tag = 0;
  std::uint64_t past = 0;
  {
    const Guard guard(lock_);
    tag = std::max(session.first_tag, oldest_tag_);
    past = oldest_tag_ + entries_.size();
  }
  while ((tag = first_in_hand(tag, past)) < past) std::this_thread::yield();
}

std::uint64_t Recorder::first_in_hand(std::uint64_t tag, std::uint64_t past) {
  const Guard guard(lock_);
  for (; tag < past; ++tag) {
    const ProfileEntry* entry = find(tag);
    if (entry != nullptr && entry->in_hand && has_reached(Stage::done, entry->event)) break;
  }
  return tag;
}

ProfileEntry* Recorder::find(std::uint64_t tag) {
  return tag - oldest_tag_ < entries_.size() ? &entries_[tag - oldest_tag_] : nullptr;
}

void Recorder::make_room() {
  for (; entries_.size() >= capacity_; entries_.pop_front(), ++oldest_tag_) {
    if (!entries_[0].description.operation) continue;
    for (Session* session : sessions_) session->evicted += entries_[0].submitted >= session->start;
  }
}

void Recorder::begin(Observation& observation) noexcept {
  const Work& first = *observation.works[0];
  const bool goes_to_gpu = observation.stream != nullptr;
  ProfileEntry entry = entry_for(first, goes_to_gpu);
  const Device device = entry.description.device;
  const bool uses_gpu = !backend_of(device).runs_on_cpu() && does_something(first);
  const GpuTiming timing = uses_gpu ? gpu_timing() : GpuTiming::unstarted;
  entry.tight = timing != GpuTiming::events;

  bool follows_a_record = false;
  const Clock::time_point now = Clock::now();
  {
    const Guard guard(lock_);
    if (sessions_.empty()) return;
    observation.first_tag = oldest_tag_ + entries_.size();
    for (const Work* work : observation.works) {
      make_room();
      entries_.push_back(work == &first ? entry : entry_for(*work, goes_to_gpu));
      if (!work->failed) entries_.back().on_host = {now, now};
      if (!goes_to_gpu) continue;
      const std::uint64_t number = number_of(work->event);
      follows_a_record =
          std::exchange(last_numbers_[timeline_of(work->event)], number) + 1 == number;
    }
  }
  if (timing == GpuTiming::activities) {
    // A kernel must not overlap one whose end will not be known, or its wait would be counted.
    if (goes_to_gpu && !follows_a_record) observation.stream->forbid_overlap();
    observation.tagging.emplace(*observation.first_tag, observation.works.size());
  } else if (timing == GpuTiming::events && goes_to_gpu) {
    observation.stopwatch = backend_of(device).stopwatch();
    observation.stopwatch->start(*observation.stream, *observation.first_tag, *this);
  }
}

void Recorder::end(Observation& observation) noexcept {
  if (!observation.first_tag) return;
  const Clock::time_point now = Clock::now();
  const Work& first = *observation.works[0];
  if (observation.stopwatch != nullptr) {
    observation.stopwatch->stop(*observation.stream, *observation.first_tag, first.event);
  }
  const bool threw = std::uncaught_exceptions() > observation.exceptions;
  const Guard guard(lock_);
  for (std::size_t index = 0; index < observation.works.size(); ++index) {
    ProfileEntry* entry = find(*observation.first_tag + index);
    if (entry == nullptr) continue;
    // The kernels of a graph that could not be launched will come again, one by one.
    if (threw && observation.works.size() > 1) *entry = {};
    entry->in_hand = false;
    entry->launched &= !threw;
    if (!entry->on_host) continue;
    entry->on_host->end = now;
    // Here the thread's own time is the device's, or the best bound on it.
    const std::optional<Operation> operation = entry->description.operation;
    if (observation.stream == nullptr && !observation.tagging && operation &&
        !has_users_body(*operation) && !first.is<NoOperation>()) {
      entry->on_device = entry->on_host;
    }
  }
}

void Recorder::on_interval(std::uint64_t tag, Clock::time_point start, Clock::time_point end) {
  const Guard guard(lock_);
  ProfileEntry* entry = find(tag);
  if (entry == nullptr) return;
  const Interval known = entry->on_device.value_or(Interval{start, end});
  entry->on_device = {std::min(known.start, start), std::max(known.end, end)};
}

void Recorder::on_lost(std::uint64_t records) {
  const Guard guard(lock_);
  for (Session* session : sessions_) session->lost += records;
}

}  // namespace runnel::detail
