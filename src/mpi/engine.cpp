#include "mpi/engine.hpp"

#include <pthread.h>

#include <chrono>
#include <utility>

#include "core/watchdog.hpp"
#include "mpi/calls.hpp"

namespace runnel::detail {
namespace {

using namespace std::chrono_literals;

constexpr auto helper_nap = 50us;
constexpr int polls_between_naps = 4;
/// Waking the helper costs a submission more than a small exchange does, so it stays up a while.
constexpr int idle_naps_before_sleep = 200;
/// Each pending operation holds timelines, which are never freed.
constexpr std::uint64_t longest_backlog = 512;
constexpr auto longest_stall = 100ms;

}  // namespace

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
    return static_cast<int>(MPI_SUCCESS);
  };
  int key = MPI_KEYVAL_INVALID;
  check_mpi(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_finalize, &key, nullptr),
            "MPI_Comm_create_keyval");
  check_mpi(MPI_Comm_set_attr(MPI_COMM_SELF, key, this), "MPI_Comm_set_attr");
  pthread_atfork(nullptr, nullptr, [] { instance().forked_ = true; });
  set_attendant([]() noexcept { return instance().attend(); });
}

bool Engine::may_call_mpi() const {
  return !finished_ && !forked_ && (multiple_ || std::this_thread::get_id() == main_thread_);
}

void Engine::require_running() const {
  if (!finished_) return;
  throw Error(ErrorCode::invalid_state,
              "an exchange or an all-reduce was submitted after MPI_Finalize; finalise MPI last");
}

void Engine::enlist(const std::shared_ptr<Channel>& channel) {
  if (!channel->busy_) channels_.push_back(channel);
  channel->busy_ = true;
  ++channel->submitted_;
  busy_ = true;
  if (multiple_ && !helper_.joinable()) helper_ = std::thread([this] { help(); });
  if (std::exchange(helper_asleep_, false)) wake_helper_.notify_one();
}

void Engine::pause_for_backlog(Channel& channel) {
  const std::uint64_t submitted = channel.submitted_;
  std::uint64_t ended = channel.ended_;
  if (submitted <= ended + longest_backlog || ended == channel.stalled_at_) return;
  auto moved = std::chrono::steady_clock::now();
  while (ended + longest_backlog / 2 < submitted) {
    attend();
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

Attention Engine::attend() noexcept {
  thread_local bool attending = false;  // A channel asks about events, which calls this again.
  if (attending || !may_call_mpi()) return Attention::none;
  if (busy_ && mutex_.try_lock()) {
    const std::lock_guard lock(mutex_, std::adopt_lock);
    attending = true;
    std::erase_if(channels_, [](const std::shared_ptr<Channel>& channel) {
      return !(channel->busy_ = channel->advance());
    });
    attending = false;
    busy_ = !channels_.empty();
  }
  if (busy_ && std::this_thread::get_id() == main_thread_) return Attention::constant;
  // Another thread may submit what only this one can send.
  return multiple_ ? Attention::none : Attention::occasional;
}

void Engine::help() {
  pthread_setname_np(pthread_self(), "runnel-mpi");
  for (int idle_naps = 0; !finished_;) {
    for (int poll = 0; poll < polls_between_naps; ++poll) attend();
    idle_naps = busy_ ? 0 : idle_naps + 1;
    std::this_thread::sleep_for(helper_nap);
    if (idle_naps < idle_naps_before_sleep) continue;
    std::unique_lock lock(mutex_);
    helper_asleep_ = !busy_;
    wake_helper_.wait(lock, [&] { return !helper_asleep_ || finished_; });
    idle_naps = 0;
  }
}

void Engine::finish() {
  for (Watchdog watchdog; !finished_;) {
    attend();
    watchdog.check("exchanges or all-reduces that were pending at MPI_Finalize");
    std::this_thread::yield();
    const std::lock_guard lock(mutex_);
    finished_ = channels_.empty();
  }
  wake_helper_.notify_one();
  if (helper_.joinable()) helper_.join();
}

void Engine::strand(std::shared_ptr<const void> thing) {
  const std::lock_guard lock(stranded_mutex_);
  stranded_.push_back(std::move(thing));
}

bool drop_done(std::vector<Event>& events, std::exception_ptr* failure) {
  for (; !events.empty() && events.back().done(); events.pop_back()) {
    if (failure == nullptr || *failure) continue;
    try {
      events.back().wait();
    } catch (...) {
      *failure = std::current_exception();
    }
  }
  return events.empty();
}

}  // namespace runnel::detail
