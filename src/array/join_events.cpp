#include "array/join_events.hpp"

#include "schedule/scheduler.hpp"

namespace runnel::detail {
namespace {

/// A reader's failure harms no later use.
Dependency as_dependency(Event reader) { return Dependency::after(reader); }
Dependency as_dependency(const Dependency& writer) { return writer; }

Event place_join(const Dependencies& inputs, Placements& joins) {
  auto join = std::make_unique<Work>();
  join->dependencies = inputs;
  // On the inputs' own device, later work can wait for them without the host.
  Device device = timeline_of(inputs[0].event)->device();
  for (const Dependency& input : inputs) {
    if (timeline_of(input.event)->device() != device) device = {};
  }
  joins.push_back(scheduler_of(device).housekeeping().place(std::move(join)));
  return joins.back().event;
}

/// `list` is one of the range's. The events of open accesses stay in it, for Range::replace().
template <class List>
void join_if_long(const ArrayState& array, Range& range, List& list, Placements& joins) {
  if (list.size() <= longest_event_list) return;
  range.prune();
  const auto is_joinable = [&](const auto& use) {
    array.lock.assume_held();
    return std::ranges::none_of(array.open_accesses, [&](const ArrayState::OpenAccess& open) {
      return same_event(open.closed, as_dependency(use).event);
    });
  };
  Dependencies inputs;
  for (const auto& use : list) {
    if (is_joinable(use)) inputs.push_back(as_dependency(use));
  }
  if (inputs.size() <= longest_event_list / 2) return;
  const Event joined = place_join(inputs, joins);
  list.erase_if(is_joinable);
  if constexpr (std::is_same_v<List, decltype(range.readers)>) {
    list.push_back(joined);
  } else {
    list.push_back(Dependency::on(joined));
  }
}

}  // namespace

void join_before_split(ArrayState& array, Index begin, Index end, Access access,
                       Placements& joins) {
  // A body that drops the last handle to a loan waits for all uses but its own, which a join would
  // hide. So only the lists that this use follows anyway are joined there.
  const bool is_owned = array.loan() == nullptr;
  for (const Index edge : {begin, end}) {
    Range* const range = array.ranges.split_by(edge);
    if (range == nullptr) continue;
    join_if_long(array, *range, range->writers, joins);
    if (is_owned || access != Access::read) join_if_long(array, *range, range->readers, joins);
    if (is_owned || access != Access::write_shared) {
      join_if_long(array, *range, range->sharers, joins);
    }
  }
}

void join_before_use(const ArrayState& array, Range& range, Access access, Placements& joins) {
  join_if_long(array, range, range.writers, joins);
  if (access != Access::read) join_if_long(array, range, range.readers, joins);
}

void follow_inputs(const ArrayState& array, WideUse& repeated, Work& user, Placements& joins) {
  join_if_long(array, repeated.repeats, repeated.repeats.readers, joins);
  join_if_long(array, repeated.repeats, repeated.repeats.sharers, joins);
  if (repeated.inputs.size() <= longest_event_list) {
    for (const Dependency& input : repeated.inputs) user.depend(input);
    return;
  }
  if (timeline_of(repeated.joined_inputs) == nullptr) {
    repeated.joined_inputs = place_join(repeated.inputs, joins);
  }
  user.depend(Dependency::on(repeated.joined_inputs));
}

}  // namespace runnel::detail
