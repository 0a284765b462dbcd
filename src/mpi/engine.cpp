#include "mpi/engine.hpp"

#include <pthread.h>

#include <chrono>
#include <utility>

#include "core/polling_thread.hpp"
#include "core/signals.hpp"
#include "core/watchdog.hpp"
#include "mpi/calls.hpp"
#include "mpi/communicator_state.hpp"
#include "profile/kokkos/mpi_finalize.hpp"

namespace runnel::detail {
namespace {

using namespace std::chrono_literals;

constexpr auto helper_pause = 50us;
constexpr int polls_between_pauses = 4;
/// Waking the helper thread costs more than a small exchange, so it polls this often before it goes
/// to sleep.
constexpr int idle_pauses_before_sleep = 200;
/// A submitter pauses once a channel has this many pending operations, since each takes timelines,
/// which are never freed.
constexpr std::uint64_t longest_backlog = 512;
constexpr auto longest_stall = 100ms;
/// Checking for held messages takes timelines' locks, so only a wait of some length does it.
constexpr unsigned polls_per_holding_check = 64;

thread_local bool holds_engine_lock = false;

}  // namespace

Engine::Lock::Lock(Engine& engine) : held_(engine.mutex_) {
  engine.mutex_.lock();
  holds_engine_lock = true;
}

Engine::Lock::Lock(Engine& engine, std::adopt_lock_t /*tag*/) : held_(engine.mutex_) {
  holds_engine_lock = true;
}

Engine::Lock::~Lock() {
  holds_engine_lock = false;
  held_.unlock();
}

Engine& Engine::instance() {
  static auto* const engine = new Engine();  // Waits may call it until the process ends.
  return *engine;
}

Engine::Engine() : main_thread_(std::this_thread::get_id()) {
  int level = MPI_THREAD_SINGLE;
  int is_main = 0;
  MPI_Query_thread(&level);
  MPI_Is_thread_main(&is_main);
  multiple_ = level == MPI_THREAD_MULTIPLE;
  if (!multiple_ && is_main == 0) {
    throw Error(ErrorCode::invalid_state,
                "Communicator: below MPI_THREAD_MULTIPLE, only MPI's main thread may make one");
  }

  // MPI_Finalize begins by deleting the attributes of MPI_COMM_SELF.
  const auto on_finalize = [](MPI_Comm, int, void* engine, void*) {
    static_cast<Engine*>(engine)->finish();
    finalize_kokkos_tool();
    return static_cast<int>(MPI_SUCCESS);
  };
  int key = MPI_KEYVAL_INVALID;
  check_mpi(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_finalize, &key, nullptr),
            "MPI_Comm_create_keyval");
  check_mpi(MPI_Comm_set_attr(MPI_COMM_SELF, key, this), "MPI_Comm_set_attr");
  pthread_atfork(nullptr, nullptr, [] { instance().forked_ = true; });
  set_progress_hook([]() noexcept { return instance().progress(); });
  set_outside_finisher([]() noexcept { instance().finish(); });
}

bool Engine::may_call_mpi() const {
  return !finished_ && !forked_ && (multiple_ || std::this_thread::get_id() == main_thread_);
}

void Engine::require_running() const {
  if (!finishing_) return;
  throw Error(ErrorCode::invalid_state,
              "an exchange or an all-reduce was submitted after MPI_Finalize; finalise MPI last");
}

void Engine::prepare_to_activate() {
  if (channels_.size() == channels_.capacity()) channels_.reserve(2 * channels_.size() + 1);
  if (multiple_ && !helper_.joinable()) {
    const SignalsBlocked blocked;
    helper_ = std::thread([this] { help(); });
  }
}

void Engine::activate(const std::shared_ptr<Channel>& channel) noexcept {
  if (!channel->busy_) channels_.push_back(channel);
  channel->busy_ = true;
  ++channel->submitted_;
  busy_ = true;
  if (std::exchange(helper_asleep_, false)) wake_helper_.notify_one();
}

void Engine::pause_for_backlog(Channel& channel) {
  const std::uint64_t submitted = channel.submitted_;
  std::uint64_t ended = channel.ended_;
  if (submitted <= ended + longest_backlog || ended == channel.stalled_at_) return;
  auto moved = std::chrono::steady_clock::now();
  while (ended + longest_backlog / 2 < submitted) {
    progress();
    std::this_thread::yield();
    const auto now = std::chrono::steady_clock::now();
    if (const std::uint64_t latest = channel.ended_; std::exchange(ended, latest) != latest) {
      moved = now;
    } else if (now - moved > longest_stall) {
      channel.stalled_at_ = ended;
      return;
    }
  }
}

void Engine::advance_all() {
  if (notice_poll_is_due_ && notice_poll_is_due_.exchange(false)) {
    std::erase_if(communicators_, [](const auto& ranks) { return !ranks->poll_notices(); });
  }
  std::erase_if(channels_, [](const std::shared_ptr<Channel>& channel) {
    channel->busy_ = channel->advance();
    if (channel->is_posted()) channel->is_postponed_ = false;
    return !channel->busy_;
  });
  busy_ = !channels_.empty();
}

PollRate Engine::progress() noexcept {
  if (holds_engine_lock || !may_call_mpi()) return PollRate::none;
  if ((busy_ || notice_poll_is_due_) && mutex_.try_lock()) {
    const Lock lock(*this, std::adopt_lock);
    if (!finished_) {
      advance_all();
      if (!multiple_ && ++polls_ % polls_per_holding_check == 0) report_holding();
    }
  }
  if (busy_ && std::this_thread::get_id() == main_thread_) return PollRate::constant;
  // Below MPI_THREAD_MULTIPLE the main thread must keep polling, since another thread may submit an
  // operation that only the main thread can send.
  return multiple_ ? PollRate::none : PollRate::occasional;
}

void Engine::progress_and_unpack() noexcept {
  const ResumedLoops unpacking;
  progress();
}

void Engine::help() {
  pthread_setname_np(pthread_self(), "runnel-mpi");
  for (int idle_pauses = 0; !finished_;) {
    for (int poll = 0; poll < polls_between_pauses; ++poll) progress();
    idle_pauses = busy_ ? 0 : idle_pauses + 1;
    std::this_thread::sleep_for(helper_pause);
    if (idle_pauses < idle_pauses_before_sleep) continue;
    const Guard guard(mutex_);
    helper_asleep_ = !busy_;
    while (helper_asleep_ && !finished_) wake_helper_.wait(mutex_);
    idle_pauses = 0;
  }
}

void Engine::keep(std::shared_ptr<CommunicatorState> ranks) {
  const Lock lock(*this);
  communicators_.push_back(std::move(ranks));
}

void Engine::poll_notices() noexcept {
  notice_poll_is_due_ = true;
  if (holds_engine_lock || !may_call_mpi()) return;
  const Lock lock(*this);
  if (!finished_) advance_all();
}

// Runs as MPI_Finalize begins. Each communicator sends a departure notice with the calls that this
// rank has made, so every pending operation on any rank either completes or fails.
void Engine::finish() noexcept {
  if (finished_) return;
  const auto never_released = std::make_exception_ptr(
      Error(ErrorCode::invalid_state,
            "MPI_Finalize was called while an exchange or all-reduce was behind an open user event "
            "or array access; end that first"));
  for (Watchdog watchdog; !finished_; std::this_thread::yield()) {
    watchdog.check("pending exchanges and all-reduces, and other ranks, in MPI_Finalize");
    const Lock lock(*this);
    finishing_ = true;
    notice_poll_is_due_ = true;
    advance_all();
    for (const std::shared_ptr<Channel>& channel : channels_) {
      if (needs_this_thread(*channel)) channel->communicator().abandon(never_released);
    }
    finished_ = channels_.empty() && communicators_.empty();
  }
  wake_helper_.notify_one();
  if (helper_.joinable()) helper_.join();
  const Lock lock(*this);
  combiners_.free_all();
}

void Engine::keep_forever(std::shared_ptr<const void> thing) {
  const Guard lock(kept_forever_mutex_);
  kept_forever_.push_back(std::move(thing));
}

bool drop_done(std::vector<Event>& events, std::optional<Event>* failed) {
  for (; !events.empty() && events.back().done(); events.pop_back()) {
    if (failed != nullptr && !*failed && peek_at_failure(events.back())) *failed = events.back();
  }
  return events.empty();
}

}  // namespace runnel::detail
