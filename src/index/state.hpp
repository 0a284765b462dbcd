// What IndexSpace and Partition share with the work that computes them.
#pragma once

#include <optional>

#include "index/sets.hpp"
#include "runnel/detail/raw_sets.hpp"
#include "runnel/partition_options.hpp"

namespace runnel::detail {

struct SetState {
  /// These are set before the state is handed to the caller.
  Event ready;
  Device planned;
  bool given = false;  ///< The value was known from the start.

  /// These are written once, before `ready` is done.
  Sets value;
  PartitionReport report{PartitionPath::host, "the sets were given, not computed", 0, 0};
};

RawSets given_sets(Sets value);

/// The sets must be ready and must not have failed, as in a job that came after them.
Sets value_of(const RawSets& sets);
/// Waits for the sets, and throws their failure.
Sets await_value(const RawSets& sets);
/// The value, if it is there without waiting.
std::optional<Sets> peek_value(const RawSets& sets);

inline Device planned_device(const RawSets& sets) {
  return sets.state ? sets.state->planned : Device{};
}

}  // namespace runnel::detail
