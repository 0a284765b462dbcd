#include "backend/cuda/clock_map.hpp"

#include <algorithm>
#include <cmath>

namespace runnel::detail {

void ClockMap::sample(const std::function<std::uint64_t()>& read_other) {
  constexpr int readings = 4;  // The thread may be interrupted in one, so the quickest is kept.
  constexpr std::size_t most_samples = 1024;
  Sample best{};
  Clock::duration quickest = Clock::duration::max();
  for (int reading = 0; reading < readings; ++reading) {
    const Clock::time_point before = Clock::now();
    const std::uint64_t other = read_other();
    const Clock::duration taken = Clock::now() - before;
    if (other == 0 || taken >= quickest) continue;
    best = {other, before + taken / 2};
    quickest = taken;
  }
  if (best.other == 0) return;

  const Guard guard(mutex_);
  if (!samples_.empty() && samples_.back().own >= best.own) return;  // Another thread was quicker.
  // The other clock may have been set back.
  while (!samples_.empty() && samples_.back().other >= best.other) samples_.pop_back();
  if (samples_.size() == most_samples) samples_.erase(samples_.begin() + 1);
  samples_.push_back(best);
}

void ClockMap::clear() {
  const Guard guard(mutex_);
  samples_.clear();
}

Clock::time_point ClockMap::convert(std::uint64_t timestamp) {
  const Guard guard(mutex_);
  if (samples_.empty()) return {};
  Sample from = samples_.front();
  double rate = 1;
  if (samples_.size() > 1) {
    const auto to = std::partition_point(samples_.begin() + 1, samples_.end() - 1,
                                         [&](const Sample& s) { return s.other < timestamp; });
    from = to[-1];
    rate = std::chrono::duration<double, std::nano>(to->own - from.own).count() /
           static_cast<double>(to->other - from.other);
  }
  const auto ticks = static_cast<double>(static_cast<std::int64_t>(timestamp - from.other));
  return from.own + std::chrono::nanoseconds(std::llround(ticks * rate));
}

}  // namespace runnel::detail
