#include "backend/host/loop_board.hpp"

#include <algorithm>
#include <utility>

#include "core/float_mode.hpp"
#include "core/waiting.hpp"

namespace runnel::detail {

void run_range(RangeFunction function, const void* context, Index begin, Index end) {
  struct Marked {
    bool& in_loop_body = this_thread_state().in_loop_body;
    const bool before = std::exchange(in_loop_body, true);
    ~Marked() { in_loop_body = before; }
  } const marked;
  const FloatModeScope float_mode;
  function(context, begin, end);
}

bool SharedLoop::try_open(Index count, RangeFunction function, const void* context) {
  if (taken_.exchange(true, std::memory_order_acquire)) return false;
  chunks_left_.store(static_cast<Index>(parts_.size() * chunks_per_part),
                     std::memory_order_relaxed);
  count_ = count;
  function_ = function;
  context_ = context;
  epoch_.store(epoch_.load(std::memory_order_relaxed) + 1, std::memory_order_release);
  return true;
}

void SharedLoop::run_chunks(std::uint64_t first, std::uint64_t past) noexcept {
  const std::uint64_t chunks = parts_.size() * chunks_per_part;
  const auto count = static_cast<std::uint64_t>(count_);
  const auto start_of = [&](std::uint64_t chunk) {
    return static_cast<Index>(count / chunks * chunk + count % chunks * chunk / chunks);
  };
  const Index begin = start_of(first);
  const Index end = start_of(past);
  if (begin == end || failed_.load(std::memory_order_relaxed)) return;
  try {
    run_range(function_, context_, begin, end);
  } catch (...) {
    if (!failed_.exchange(true)) exception_ = std::current_exception();
  }
}

Index SharedLoop::run_part(int part, std::uint64_t epoch) {
  std::atomic<std::uint64_t>& taken = parts_[part].taken;
  Index finished = 0;
  for (std::uint64_t seen = taken.load(std::memory_order_relaxed); seen / 256 <= epoch;) {
    const std::uint64_t first = seen / 256 == epoch ? seen % 256 : 0;
    if (first == chunks_per_part) break;
    const std::uint64_t past = first + std::max<std::uint64_t>((chunks_per_part - first) / 2, 1);
    if (!taken.compare_exchange_weak(seen, epoch * 256 + past)) continue;
    run_chunks(part * chunks_per_part + first, part * chunks_per_part + past);
    finished += static_cast<Index>(past - first);
    seen = epoch * 256 + past;
  }
  return finished;
}

bool SharedLoop::help(int part, bool others_too) {
  const std::uint64_t epoch = epoch_.load(std::memory_order_acquire);
  if (epoch % 2 == 0) return false;
  const int parts = static_cast<int>(parts_.size());
  Index finished = 0;
  for (int step = 0; step < (others_too ? parts : 1); ++step) {
    finished += run_part((part + step) % parts, epoch);
  }
  if (finished > 0) chunks_left_ -= finished;
  return finished > 0;
}

void SharedLoop::close() {
  const std::exception_ptr exception = std::exchange(exception_, nullptr);
  if (exception) failed_ = false;
  epoch_.store(epoch_.load(std::memory_order_relaxed) + 1, std::memory_order_release);
  taken_.store(false, std::memory_order_release);
  if (exception) std::rethrow_exception(exception);
}

LoopBoard::LoopBoard(int workers) {
  for (SharedLoop& loop : loops_) loop.set_parts(workers);
}

SharedLoop* LoopBoard::post(Index count, RangeFunction function, const void* context) {
  for (SharedLoop& loop : loops_) {
    if (!loop.try_open(count, function, context)) continue;
    ++edition_;
    return &loop;
  }
  return nullptr;
}

bool LoopBoard::has_open() const {
  return std::any_of(loops_.begin(), loops_.end(), [](const SharedLoop& l) { return l.is_open(); });
}

bool LoopBoard::help(int part, bool others_too) {
  bool helped = false;
  for (SharedLoop& loop : loops_) helped |= loop.help(part, others_too);
  return helped;
}

}  // namespace runnel::detail
