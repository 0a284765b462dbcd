#include "queue/plain_pointers.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <memory>

#include "core/addresses.hpp"

namespace runnel::detail {
namespace {

/// nvcc's lambdas point to a copy of themselves on the heap, which only the host uses. These are
/// the places of such pointers in a payload, counted in words.
struct PrivatePointers {
  std::uint8_t is_known, count;
  std::array<std::uint16_t, 3> words;
};

/// A payload that is made only to be looked at.
class Sample {
 public:
  explicit Sample(const ErasedBody& erased)
      : type_(erased.type), room_(type_.bytes + type_.alignment), payload_(room_.data()) {
    std::size_t space = room_.size();
    type_.construct(std::align(type_.alignment, type_.bytes, payload_, space), erased.parts);
  }
  Sample(const Sample&) = delete;
  Sample& operator=(const Sample&) = delete;
  ~Sample() { type_.destroy(payload_); }

  [[nodiscard]] void* word(std::size_t index) const {
    void* value = nullptr;
    std::memcpy(&value, static_cast<void**>(payload_) + index, sizeof value);
    return value;
  }

 private:
  const BodyType& type_;
  RecycledVector<std::byte> room_;
  void* payload_;
};

/// A captured pointer is the same in every copy of the body, and a private one is not.
PrivatePointers find_private_pointers(const ErasedBody& erased, Backend& backend) {
  PrivatePointers found{1, 0, {}};
  const Sample one(erased);
  const Sample other(erased);
  const std::size_t words = std::min<std::size_t>(erased.type.bytes / sizeof(void*), 0xffff);
  for (std::size_t index = 0; index < words && found.count < found.words.size(); ++index) {
    void* const pointer = one.word(index);
    if (pointer == other.word(index)) continue;
    // A class may hand each copy a slot of memory that the device can write.
    if (backend.runs_on_cpu() || backend.copy_may_block(pointer)) {
      found.words[found.count++] = static_cast<std::uint16_t>(index);
    }
  }
  return found;
}

bool has_address(std::span<const std::byte> payload, std::size_t domain_bytes,
                 const Capture::Views& views, const PrivatePointers& ignored) {
  struct Gap {
    std::size_t begin, end;
  };
  SmallVector<Gap, 20> gaps;
  for (const RawView* view : views) {
    const auto at =
        reinterpret_cast<std::uintptr_t>(view) - reinterpret_cast<std::uintptr_t>(payload.data());
    if (at < payload.size()) gaps.push_back({at, at + sizeof(RawView) + view->shape_bytes});
  }
  for (const std::size_t word : std::span(ignored.words).first(ignored.count)) {
    gaps.push_back({word * sizeof(void*), (word + 1) * sizeof(void*)});
  }
  if (!std::ranges::is_sorted(gaps, {}, &Gap::begin)) std::ranges::sort(gaps, {}, &Gap::begin);
  std::size_t at = domain_bytes;
  for (const Gap& gap : gaps) {
    if (gap.begin > at && may_hold_address(payload.subspan(at, gap.begin - at))) return true;
    at = std::max(at, gap.end);
  }
  return at < payload.size() && may_hold_address(payload.subspan(at));
}

}  // namespace

bool may_have_plain_pointer(const ErasedBody& erased, const void* payload,
                            const Capture::Views& views, Backend& backend) {
  const std::span bytes(static_cast<const std::byte*>(payload), erased.type.bytes);
  const std::atomic_ref noted(erased.type.history->private_pointers);
  auto ignored = std::bit_cast<PrivatePointers>(noted.load(std::memory_order_relaxed));
  if (!has_address(bytes, erased.type.domain_bytes, views, ignored)) return false;
  if (ignored.is_known != 0) return true;
  ignored = find_private_pointers(erased, backend);
  noted.store(std::bit_cast<std::uint64_t>(ignored), std::memory_order_relaxed);
  return has_address(bytes, erased.type.domain_bytes, views, ignored);
}

}  // namespace runnel::detail
