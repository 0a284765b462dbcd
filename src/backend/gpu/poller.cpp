#include "backend/gpu/poller.hpp"

#include <algorithm>

#include "core/process.hpp"

namespace runnel::detail {

using namespace std::chrono_literals;

void Poller::add(Timeline& timeline) {
  std::call_once(started_, [this] { start_helper_thread("runnel-poller", [this] { run(); }); });
  {
    const Guard guard(lock_);
    arrivals_.push_back(&timeline);
  }
  if (asleep_) bell_.wake_one();
}

bool Poller::poll(RecycledVector<Timeline*>& awaited_timelines) {
  bool changed = false;
  if (const Guard guard(lock_); !arrivals_.empty()) {
    awaited_timelines.insert(awaited_timelines.end(), arrivals_.begin(), arrivals_.end());
    arrivals_.clear();
    changed = true;
  }
  if (changed) {
    std::sort(awaited_timelines.begin(), awaited_timelines.end());
    awaited_timelines.erase(std::unique(awaited_timelines.begin(), awaited_timelines.end()),
                            awaited_timelines.end());
  }
  std::erase_if(awaited_timelines, [&](Timeline* timeline) {
    const std::uint64_t awaited = timeline->first_awaited();
    if (awaited == Timeline::never) return true;
    changed |= timeline->poll_done(awaited);
    return false;
  });
  return changed;
}

void Poller::run() {
  RecycledVector<Timeline*> awaited_timelines;
  Clock::time_point last_change = Clock::now();
  while (true) {
    const Clock::duration quiet = Clock::now() - last_change;
    const bool drowsy = quiet > 200us;
    const std::uint32_t epoch = bell_.epoch();
    asleep_ = drowsy;
    if (poll(awaited_timelines)) {
      last_change = Clock::now();
    } else if (!drowsy) {
      // Each query takes a lock in the driver that launching threads need too.
      for (int spin = 0; spin < 16; ++spin) cpu_relax();
    } else if (awaited_timelines.empty()) {
      bell_.sleep(epoch);
    } else {
      // Waking to ask the driver is costly in a virtual machine, so a long wait does it seldom.
      bell_.sleep(epoch, std::min<Clock::duration>(quiet / 64, 32ms));
    }
  }
}

}  // namespace runnel::detail
