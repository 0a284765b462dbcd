// The few things that partitioning needs a processor to do. All else is written once, over these.
#pragma once

#include <cstddef>

#include "runnel/config.hpp"
#include "runnel/detail/set_table.hpp"

namespace runnel::detail {

/// Keys to sort, with values or without, and as much room again. A sort may swap the two.
struct SortBuffers {
  Key* keys;
  Key* spare_keys;
  Count* values = nullptr;
  Count* spare_values = nullptr;
};

/// The bits of a key that a sort looks at.
struct BitRange {
  unsigned begin, end;
};

struct WorkArea {
  void* data;
  std::size_t bytes;
};

/// Consecutive segments of a list, in each of which the keys differ only in their lowest bits.
struct Segments {
  static constexpr Count longest_allowed = 3456;
  static constexpr unsigned most_bits = 32;

  Key* keys;
  const std::uint32_t* starts;  ///< Of each, and then the end.
  Count count, longest;
  unsigned bits;
};

/// On a GPU each call is only enqueued on the stream. Counts for scans and sorts are below 2^31.
class Primitives {
 public:
  /// Runs the kernel with this number in AllKernels, for `count` items.
  virtual void launch(NativeStream stream, std::size_t number, const void* kernel,
                      Count count) const = 0;
  virtual void fill(NativeStream stream, void* data, unsigned char byte,
                    std::size_t bytes) const = 0;

  [[nodiscard]] virtual std::size_t scan_bytes(Count count) const = 0;
  /// Replaces each number by the sum of those before it, modulo 2^64. The last need not be set.
  virtual void scan(NativeStream stream, Count* numbers, Count count, WorkArea area) const = 0;

  [[nodiscard]] virtual std::size_t sort_bytes(Count count, BitRange bits, bool pairs) const = 0;
  /// Stable.
  virtual void sort(NativeStream stream, SortBuffers& buffers, Count count, BitRange bits,
                    WorkArea area) const = 0;
  /// Sorts each in place.
  virtual void sort_segments(NativeStream stream, const Segments& segments) const = 0;

 protected:
  ~Primitives() = default;
};

/// These also serve emulated devices.
const Primitives& host_primitives();
const Primitives& gpu_primitives();

}  // namespace runnel::detail
