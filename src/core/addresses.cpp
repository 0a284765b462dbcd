#include "core/addresses.hpp"

#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

namespace runnel::detail {
namespace {

constexpr std::uintptr_t first_long_value = std::uintptr_t{1} << 32;
constexpr std::uintptr_t end_of_addresses = std::uintptr_t{1} << 57;

/// Where nearly all of a process's memory lies. Each region has wide margins, for growth and for
/// pointers that lie outside their allocation.
class UsualRegions {
 public:
  UsualRegions() {
    // The dynamic loader is among the first mappings, and later ones lie next to it.
    mappings_ = around(getauxval(AT_BASE));
    stack_ = around(getauxval(AT_RANDOM));
    program_ = around(getauxval(AT_PHDR));
    // A program at a fixed address has its heap among the small numbers, so that gets no margin.
    if (getauxval(AT_PHDR) < first_long_value) low_heap_ = program_.first;
    std::uintptr_t first = end_of_addresses, past = first_long_value;
    for (const Region& region : {mappings_, stack_, program_}) {
      if (region.first + region.size <= first_long_value) continue;
      first = std::min(first, std::max(region.first, first_long_value));
      past = std::max(past, region.first + region.size);
    }
    hull_ = {first, std::max(first, past) - first};
  }

  /// One comparison, which holds for each of their addresses from 2^32 on.
  [[nodiscard]] bool span_long(std::uintptr_t value) const { return hull_.contains(value); }

  [[nodiscard]] bool contain(std::uintptr_t value) const {
    return mappings_.contains(value) || stack_.contains(value) || program_.contains(value);
  }
  [[nodiscard]] bool is_in_low_heap(std::uintptr_t value) const {
    return value >= low_heap_ && value <= reinterpret_cast<std::uintptr_t>(sbrk(0));
  }

 private:
  struct Region {
    [[nodiscard]] bool contains(std::uintptr_t value) const { return value - first < size; }
    std::uintptr_t first, size;
  };
  static Region around(std::uintptr_t anchor) { return {anchor - anchor / 64, anchor / 32}; }

  Region mappings_{}, stack_{}, program_{}, hull_{};
  std::uintptr_t low_heap_ = end_of_addresses;
};

const UsualRegions usual_regions;

/// This is a system call, so it is kept for the few values that need it.
bool is_mapped(std::uintptr_t address) {
  const int callers_errno = errno;
  const auto page = static_cast<std::uintptr_t>(getpagesize());
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  const bool is_hole =
      msync(reinterpret_cast<void*>(address / page * page), 1, MS_ASYNC) != 0 && errno == ENOMEM;
  errno = callers_errno;
  return !is_hole;
}

}  // namespace

bool may_be_address(std::uintptr_t value) {
  if (value >= end_of_addresses) return false;
  if (usual_regions.contain(value) || usual_regions.is_in_low_heap(value)) return true;
  return value >= first_long_value && is_mapped(value);
}

bool may_hold_address(std::span<const std::byte> bytes) {
  std::uintptr_t value = 0;
  const std::size_t first_aligned = -reinterpret_cast<std::uintptr_t>(bytes.data()) % sizeof value;
  for (std::size_t at = first_aligned; at + sizeof value <= bytes.size(); at += sizeof value) {
    std::memcpy(&value, &bytes[at], sizeof value);
    if (may_be_address(value)) return true;
  }
  // Most values elsewhere are halves of two numbers, so the test is a narrower one.
  for (std::size_t at = 0; at + sizeof value <= bytes.size(); ++at) {
    std::memcpy(&value, &bytes[at], sizeof value);
    if (usual_regions.span_long(value) && usual_regions.contain(value) && is_mapped(value)) {
      return true;
    }
  }
  return false;
}

}  // namespace runnel::detail
