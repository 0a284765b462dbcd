// Loops that idle threads may help with.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <exception>
#include <vector>

#include "core/sync.hpp"
#include "runnel/detail/host_loop.hpp"

namespace runnel::detail {

/// Calls `function`, with this thread marked as being in a loop's body.
void run_range(RangeFunction function, const void* context, Index begin, Index end);

/// A loop is cut into one part for each worker, so that repeated loops find their data in the same
/// core's cache, and each part into chunks, so that others can take over from a slow or absent one.
class SharedLoop {
 public:
  void set_parts(int parts) { parts_ = std::vector<Part>(parts); }

  /// Takes this object for a loop, if it is free.
  bool try_open(Index count, RangeFunction function, const void* context);
  [[nodiscard]] bool is_open() const { return epoch_.load(std::memory_order_acquire) % 2 == 1; }
  /// Runs the chunks that no thread has taken yet: of one part, or with `others_too` of all parts.
  /// Safe at any time.
  bool help(int part, bool others_too);
  [[nodiscard]] bool is_finished() const { return chunks_left_.load() == 0; }
  /// Frees the object once the loop is finished, and rethrows its first exception.
  void close();

 private:
  static constexpr std::uint64_t chunks_per_part = 16;

  struct alignas(cache_line) Part {
    /// The epoch in which chunks were last taken, times 256, plus their number. Every loop takes
    /// all chunks, so a late helper fails and no one has to reset this.
    std::atomic<std::uint64_t> taken = 0;
  };

  Index run_part(int part, std::uint64_t epoch);
  void run_chunks(std::uint64_t first, std::uint64_t past) noexcept;

  // Odd while open. The fields beside it are read only by a thread that has taken a chunk.
  alignas(cache_line) std::atomic<std::uint64_t> epoch_ = 0;
  Index count_ = 0;
  RangeFunction function_ = nullptr;
  const void* context_ = nullptr;
  std::vector<Part> parts_;
  std::atomic<bool> failed_ = false;  // Whoever sets it writes exception_.

  alignas(cache_line) std::atomic<Index> chunks_left_ = 0;  // At zero, no helper is in the body.
  alignas(cache_line) std::atomic<bool> taken_ = false;     // Whoever sets it opens and closes.
  std::exception_ptr exception_;
};

class LoopBoard {
 public:
  explicit LoopBoard(int workers);

  /// Null if so many loops are running that the cores are busy anyway.
  SharedLoop* post(Index count, RangeFunction function, const void* context);
  /// Changes whenever a loop is posted.
  [[nodiscard]] std::uint64_t edition() const { return edition_.load(); }
  [[nodiscard]] bool has_open() const;
  /// Returns whether there was anything to do.
  bool help(int part, bool others_too);

 private:
  alignas(cache_line) std::atomic<std::uint64_t> edition_ = 0;
  std::array<SharedLoop, 8> loops_;
};

}  // namespace runnel::detail
