#include "partition/primitives.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>
#include <vector>

#include "partition/host/launch.hpp"
#include "runnel/detail/host_loop.hpp"

namespace runnel::detail {
namespace {

/// Cuts a range into a block for each thread that it can keep busy.
class Blocks {
 public:
  Blocks(Count items, Count least)
      : items_(items), count_(std::clamp<Count>(items / least, 1, host_concurrency())) {}

  [[nodiscard]] Count count() const { return count_; }

  /// Calls `body(block, begin, end)` for each, side by side.
  template <class Body>
  void each(const Body& body) const {
    if (count_ == 1) return body(0, 0, items_);
    host_loop(static_cast<Index>(count_), [&](Count first, Count past) {
      for (Count i = first; i < past; ++i) body(i, items_ * i / count_, items_ * (i + 1) / count_);
    });
  }

 private:
  Count items_, count_;
};

void sort_digit(SortBuffers& buffers, Count count, unsigned shift, unsigned bits) {
  const Blocks blocks(count, 16384);
  const Count digits = Count{1} << bits;
  const Key* keys = buffers.keys;
  const auto digit = [=](Count i) { return (keys[i] >> shift) & (digits - 1); };
  std::vector<Count> places(blocks.count() * digits);
  blocks.each([&](Count block, Count begin, Count end) {
    Count* own = &places[block * digits];
    for (Count i = begin; i < end; ++i) ++own[digit(i)];
  });
  Count before = 0;
  for (Count value = 0; value < digits; ++value) {
    const Count first = before;
    for (Count block = 0; block < blocks.count(); ++block) {
      before += std::exchange(places[block * digits + value], before);
    }
    if (before - first == count) return;  // Every key has this digit.
  }
  blocks.each([&, to = buffers](Count block, Count begin, Count end) {
    Count* own = &places[block * digits];
    for (Count i = begin; i < end; ++i) {
      const Count place = own[digit(i)]++;
      to.spare_keys[place] = keys[i];
      if (to.values != nullptr) to.spare_values[place] = to.values[i];
    }
  });
  std::swap(buffers.keys, buffers.spare_keys);
  std::swap(buffers.values, buffers.spare_values);
}

class HostPrimitives final : public Primitives {
 public:
  void launch(NativeStream /*stream*/, std::size_t number, const void* kernel,
              Count count) const override {
    launch_on_host(number, kernel, count);
  }

  void fill(NativeStream /*stream*/, void* data, unsigned char byte,
            std::size_t bytes) const override {
    Blocks(bytes, 1 << 18).each([&](Count /*block*/, Count begin, Count end) {
      std::memset(static_cast<std::byte*>(data) + begin, byte, end - begin);
    });
  }

  [[nodiscard]] std::size_t scan_bytes(Count /*count*/) const override { return 0; }

  void scan(NativeStream /*stream*/, Count* numbers, Count count,
            WorkArea /*area*/) const override {
    numbers[count - 1] = 0;
    const Blocks blocks(count, 65536);
    std::vector<Count> sums(blocks.count() + 1);
    if (blocks.count() > 1) {
      blocks.each([&](Count block, Count begin, Count end) {
        sums[block + 1] = std::accumulate(numbers + begin, numbers + end, Count{0});
      });
      std::partial_sum(sums.begin(), sums.end(), sums.begin());
    }
    blocks.each([&](Count block, Count begin, Count end) {
      Count before = sums[block];
      for (Count i = begin; i < end; ++i) before += std::exchange(numbers[i], before);
    });
  }

  [[nodiscard]] std::size_t sort_bytes(Count /*count*/, BitRange /*bits*/,
                                       bool /*pairs*/) const override {
    return 0;
  }

  void sort(NativeStream /*stream*/, SortBuffers& buffers, Count count, BitRange bits,
            WorkArea /*area*/) const override {
    const unsigned digit_bits = count < 16384 ? 8 : 11;
    for (unsigned shift = bits.begin; shift < bits.end; shift += digit_bits) {
      sort_digit(buffers, count, shift, std::min(digit_bits, bits.end - shift));
    }
  }

  void sort_segments(NativeStream /*stream*/, const Segments& segments) const override {
    Blocks(segments.count, 16).each([&](Count /*block*/, Count begin, Count end) {
      for (Count i = begin; i < end; ++i) {
        std::sort(segments.keys + segments.starts[i], segments.keys + segments.starts[i + 1]);
      }
    });
  }
};

}  // namespace

const Primitives& host_primitives() {
  static constexpr HostPrimitives primitives;
  return primitives;
}

}  // namespace runnel::detail
