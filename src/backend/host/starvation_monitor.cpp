#include "backend/host/starvation_monitor.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <string_view>
#include <thread>
#include <utility>

#include "core/process.hpp"

namespace runnel::detail {
namespace {

using namespace std::chrono_literals;

bool is_asleep(int thread_id) {
  std::array<char, 64> path{};
  fmt::format_to_n(path.data(), path.size() - 1, "/proc/self/task/{}/stat", thread_id);
  const int file = open(path.data(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return false;
  std::array<char, 64> text{};
  const ssize_t length = read(file, text.data(), text.size());
  close(file);
  const std::string_view stat(text.data(), std::max<ssize_t>(length, 0));  // "id (name) state ..."
  const std::size_t name_end = stat.rfind(") ");
  return name_end != std::string_view::npos && stat.substr(name_end + 2, 1) != "R";
}

}  // namespace

StarvationMonitor::Worker::Worker(StarvationMonitor& monitor)
    : monitor_(monitor), thread_id_(gettid()) {
  const Guard guard(monitor_.mutex_);
  monitor_.threads_.push_back(this);
}

StarvationMonitor::Worker::~Worker() {
  const Guard guard(monitor_.mutex_);
  std::erase(monitor_.threads_, this);
}

void StarvationMonitor::arm() {
  if (armed_ || armed_.exchange(true)) return;
  std::call_once(started_, [this] { start_helper_thread("runnel-monitor", [this] { run(); }); });
  bell_.wake_one();
}

void StarvationMonitor::run() {
  while (true) {
    const std::uint32_t epoch = bell_.epoch();
    if (!armed_) {
      bell_.sleep(epoch);
      continue;
    }
    poll_while_queued();
    armed_ = false;
    if (pool_.has_queued()) armed_ = true;
  }
}

void StarvationMonitor::poll_while_queued() {
  Clock::time_point last_move = Clock::now();
  do {
    std::this_thread::sleep_for(
        std::clamp<Clock::duration>((Clock::now() - last_move) / 4, 1ms, 20ms));
    const Sample sample = sample_workers();
    const int awake = sample.threads - sample.asleep;
    const auto patience = 50ms * (1 + std::max(awake - cores_, 0));
    if (sample.moved) last_move = Clock::now();
    if (pool_.has_queued() &&
        ((sample.asleep > 0 && awake < cores_) || Clock::now() - last_move > patience)) {
      pool_.add_spare_worker();
      last_move = Clock::now();
    }
  } while (pool_.has_queued());
}

StarvationMonitor::Sample StarvationMonitor::sample_workers() {
  const Guard guard(mutex_);
  Sample sample;
  for (Worker* thread : threads_) {
    ++sample.threads;
    const std::uint64_t steps = thread->steps_.load(relaxed);
    if (std::exchange(thread->steps_seen_, steps) != steps) {
      sample.moved = true;
    } else if (steps % 2 == 1 && is_asleep(thread->thread_id_)) {
      ++sample.asleep;
    }
  }
  return sample;
}

}  // namespace runnel::detail
