#include "backend/cuda/call_log.hpp"

#include <algorithm>

namespace runnel::detail {
namespace {

constexpr std::size_t most_calls = std::size_t{1} << 20;

bool was_made_before(const CallLog::Call& a, const CallLog::Call& b) {
  return static_cast<std::int32_t>(a.correlation - b.correlation) < 0;
}

}  // namespace

void CallLog::add(const Call& call) {
  const Guard guard(lock_);
  // The numbers wrap in a long run, so only those less than half the range apart can be compared.
  while (!calls_.empty() && (calls_.size() >= most_calls ||
                             call.correlation - calls_[0].correlation + (1U << 24) > 1U << 30)) {
    calls_.pop_front();
  }
  calls_.push_back(call);
  for (auto at = calls_.end() - 1; at != calls_.begin() && was_made_before(*at, at[-1]); --at) {
    std::iter_swap(at, at - 1);
  }
}

std::optional<CallLog::Call> CallLog::find(std::uint32_t correlation) {
  const Guard guard(lock_);
  // Records mostly come in the order of their calls, and a search holds up the launching thread.
  if (++last_found_ < calls_.size() && calls_[last_found_].correlation == correlation) {
    return calls_[last_found_];
  }
  const auto found =
      std::lower_bound(calls_.begin(), calls_.end(), Call{correlation}, was_made_before);
  last_found_ = found - calls_.begin();
  if (found == calls_.end() || found->correlation != correlation) return std::nullopt;
  return *found;
}

void CallLog::clear() {
  const Guard guard(lock_);
  calls_ = {};
}

}  // namespace runnel::detail
