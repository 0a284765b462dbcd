#include "array/serial_position.hpp"

#include <atomic>
#include <span>

#include "core/sync.hpp"

namespace runnel::detail {
namespace {

/// The bound keeps a task that resubmits itself for ever at a constant size.
constexpr std::size_t most_ancestors = 15;
constexpr std::uint64_t numbers_in_block = std::uint64_t{1} << 24;

/// Even. Only a root that holds arrays moves it on, and takes the odd number between, so that other
/// submissions need no locked instruction.
alignas(cache_line) std::atomic<std::uint64_t> submission_clock = 2;

/// Unique in the process, and growing on each thread. Threads take them a block at a time.
std::uint64_t next_task_number(std::uint64_t& next) {
  static std::atomic<std::uint64_t> next_block = 0;
  if (next % numbers_in_block == 0) next = next_block.fetch_add(numbers_in_block);
  return next++;
}

}  // namespace

SerialPosition::SerialPosition(const SerialPosition* parent, bool holds_arrays,
                               ThreadState& thread) {
  const std::uint64_t number = next_task_number(thread.next_task_number);
  if (parent == nullptr) {
    root_time_ = holds_arrays ? submission_clock.fetch_add(2) + 1 : submission_clock.load();
    root_number_ = number;
  } else {
    root_time_ = parent->root_time_;
    root_number_ = parent->root_number_;
    depth_ = parent->depth_ + 1;
    const std::span ancestors(parent->lineage_.begin(), parent->lineage_.end());
    lineage_.append(ancestors.last(std::min(ancestors.size(), most_ancestors)));
  }
  lineage_.push_back(number);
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
