// All the memory that arrays are borrowing. Two arrays over the same bytes would not order each
// other's uses, and each would keep copies that the other's writes leave stale.
#pragma once

#include <cstddef>
#include <string_view>

#include "core/small_vector.hpp"
#include "runnel/event.hpp"

namespace runnel::detail {

struct LentMemory {
  const void* data;
  std::size_t bytes;
  bool writable;
};

/// Throws `invalid_argument` if the memory overlaps a loan, and either is writable. Returns the
/// ends of such loans that are being given back, which the new one must follow. `name` stands for
/// the loan, and must last until it is unlisted.
SmallVector<Event, 2> list_loan(const LentMemory& memory, const std::string_view& name);
void note_loans_end(const LentMemory& memory, const std::string_view& name, Event returned);
void unlist_loan(const LentMemory& memory, const std::string_view& name) noexcept;

}  // namespace runnel::detail
