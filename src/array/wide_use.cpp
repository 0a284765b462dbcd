#include "array/wide_use.hpp"

namespace runnel::detail {

bool WideUse::conflicts_with(const UsePattern& use) const {
  if (use.end <= pattern.begin || pattern.end <= use.begin) return false;
  if (use.access != pattern.access) return true;
  return use.access == Access::write_shared && use.device != pattern.device;
}

void WideUse::set_inputs(const Dependencies& dependencies) {
  for (const Dependency& input : dependencies) {
    if (input.is_spent()) continue;
    // Slices that one queue wrote one after the other need a single dependency.
    Dependency* const last = inputs.empty() ? nullptr : &inputs.back();
    if (last != nullptr && timeline_of(last->event) == timeline_of(input.event) &&
        last->failures_from != 0 && input.failures_from == number_of(last->event) + 1) {
      last->event = input.event;
    } else {
      inputs.push_back(input);
    }
  }
}

bool WideUse::has_expired() {
  if (inputs.empty()) return false;
  while (!inputs.empty() && inputs.back().is_spent()) inputs.truncate(&inputs.back());
  return inputs.empty() || inputs.back().failure() != nullptr;
}

void WideUse::add_repeats_to(Range& range) const {
  // Range::record() would take each for the newest on its timeline, which it need not be.
  range.readers.append(repeats.readers);
  range.sharers.append(repeats.sharers);
  range.prune_if_due();
}

}  // namespace runnel::detail
