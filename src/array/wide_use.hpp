// A use of many ranges, remembered so that repeating it need not visit them.
#pragma once

#include "array/range.hpp"

namespace runnel::detail {

/// What a read or a shared write does. Uses with equal patterns need the same inputs, and do not
/// order each other.
struct UsePattern {
  Index begin, end;
  Access access;
  Device device;  ///< Where a read finds its data, or where a shared write runs.

  bool operator==(const UsePattern&) const = default;
};

struct WideUse {
  explicit WideUse(const UsePattern& repeated) : pattern(repeated) {}

  /// Whether the ranges must learn of the repeats before they serve that use.
  [[nodiscard]] bool conflicts_with(const UsePattern& use) const;
  /// Takes what the use had to follow.
  void set_inputs(const Dependencies& dependencies);
  /// Whether a repeat should visit the ranges after all. Once the inputs have ended the ranges may
  /// be able to join, and a transfer that has failed can be tried again.
  [[nodiscard]] bool has_expired();
  /// Adds the repeats to one of the ranges that they used.
  void add_repeats_to(Range& range) const;

  UsePattern pattern;
  Dependencies inputs;
  Event joined_inputs;  ///< Stands for `inputs`, once a repeat has found many.
  Range repeats;        ///< Only its readers or its sharers are used.
};

}  // namespace runnel::detail
