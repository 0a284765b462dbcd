#include "array/serial_position.hpp"

#include <span>

namespace runnel::detail {
namespace {

/// The bound keeps a task that resubmits itself for ever at a constant size.
constexpr std::size_t most_ancestors = 15;

}  // namespace

std::uint64_t SerialPosition::take_numbers() {
  static std::atomic<std::uint64_t> next_block = 0;
  return next_block.fetch_add(numbers_in_block);
}

void SerialPosition::follow(const SerialPosition& parent) {
  root_time_ = parent.root_time_;
  root_number_ = parent.root_number_;
  depth_ = parent.depth_ + 1;
  const std::span ancestors(parent.lineage_.begin(), parent.lineage_.end());
  lineage_.append(ancestors.last(std::min(ancestors.size(), most_ancestors)));
}

bool SerialPosition::precedes(const SerialPosition& running) const {
  if (root_time_ != running.root_time_) return root_time_ < running.root_time_;
  if (root_number_ != running.root_number_) {
    const bool same_thread =
        root_number_ / numbers_in_block == running.root_number_ / numbers_in_block;
    return same_thread && root_number_ < running.root_number_;
  }
  const std::uint64_t first = std::max(oldest_depth(), running.oldest_depth());
  const std::uint64_t last = std::min(depth_, running.depth_);
  if (first > last || number_at(first) != running.number_at(first)) return false;
  for (std::uint64_t depth = first + 1; depth <= last; ++depth) {
    // These two are siblings, so one thread numbered both.
    if (number_at(depth) != running.number_at(depth)) {
      return number_at(depth) < running.number_at(depth);
    }
  }
  // One descends from the other. An ancestor that is running has submitted this line already.
  return running.depth_ < depth_;
}

}  // namespace runnel::detail
