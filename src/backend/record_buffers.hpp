#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/sync.hpp"

namespace runnel::detail {

/// Memory into which a GPU's tracer writes its records. Each thread that launches asks for a buffer
/// of its own, so they are small until one has filled. Any thread may call it.
class RecordBuffers {
 public:
  static constexpr std::size_t small_bytes = std::size_t{32} << 10;
  static constexpr std::size_t large_bytes = std::size_t{1} << 20;
  static constexpr std::size_t most_bytes = std::size_t{128} << 20;

  ~RecordBuffers() { shrink(); }

  /// Empty if `most_bytes` are out already.
  std::span<std::uint8_t> take();
  void give_back(std::span<std::uint8_t> buffer, std::size_t used_bytes);
  /// Frees the spare buffers, and begins again with small ones.
  void shrink();

 private:
  SpinLock lock_;
  // Large ones, whose pages are costly to touch anew.
  std::vector<std::uint8_t*> spare_ RUNNEL_GUARDED_BY(lock_);
  std::size_t bytes_out_ RUNNEL_GUARDED_BY(lock_) = 0;
  bool has_filled_ RUNNEL_GUARDED_BY(lock_) = false;
};

}  // namespace runnel::detail
