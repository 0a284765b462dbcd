#include "array/lent_memory.hpp"

#include <bit>
#include <map>
#include <mutex>
#include <optional>

#include "core/errors.hpp"
#include "core/timeline.hpp"
#include "memory/moves.hpp"

namespace runnel::detail {
namespace {

/// Loans of about one size lie together, by address, so a search knows how far back to begin.
struct LoanKey {
  int size_class;
  std::uintptr_t begin;
  const std::string_view* name;
  auto operator<=>(const LoanKey&) const = default;
};

struct ListedLoan {
  LentMemory memory;
  std::optional<Event> returned = {};
};

struct LoanList {
  std::mutex mutex;  // Guards loans. No other lock is taken under it.
  std::map<LoanKey, ListedLoan> loans;
};

LoanKey key_of(const LentMemory& memory, const std::string_view& name) {
  return {static_cast<int>(std::bit_width(memory.bytes)),
          reinterpret_cast<std::uintptr_t>(memory.data), &name};
}

}  // namespace

SmallVector<Event, 2> list_loan(const LentMemory& memory, const std::string_view& name) {
  const LoanKey own = key_of(memory, name);
  SmallVector<Event, 2> ending;
  auto& [mutex, loans] = immortal<LoanList>();
  const std::lock_guard guard(mutex);
  for (auto group = loans.begin(); group != loans.end();) {
    const int size_class = group->first.size_class;
    const std::uintptr_t reach = std::min(own.begin, std::uintptr_t{1} << size_class);
    const auto past = loans.lower_bound({size_class, own.begin + memory.bytes, nullptr});
    for (auto at = loans.lower_bound({size_class, own.begin - reach, nullptr}); at != past; ++at) {
      const auto& [key, other] = *at;
      if (key.begin + other.memory.bytes <= own.begin) continue;
      if (!memory.writable && !other.memory.writable) continue;
      if (!other.returned) {
        throw_error(ErrorCode::invalid_argument,
                    "borrow: the memory for {} overlaps what {} has borrowed, and one may write "
                    "it; use slices of one array, or give the first back",
                    describe_array(name), describe_array(*key.name));
      }
      if (!has_reached(Stage::done, *other.returned)) ending.push_back(*other.returned);
    }
    group = loans.lower_bound({size_class + 1, 0, nullptr});
  }
  loans.emplace(own, ListedLoan{memory});
  return ending;
}

void note_loans_end(const LentMemory& memory, const std::string_view& name, Event returned) {
  auto& [mutex, loans] = immortal<LoanList>();
  const std::lock_guard guard(mutex);
  loans.at(key_of(memory, name)).returned = returned;
}

void unlist_loan(const LentMemory& memory, const std::string_view& name) noexcept {
  auto& [mutex, loans] = immortal<LoanList>();
  const std::lock_guard guard(mutex);
  loans.erase(key_of(memory, name));
}

}  // namespace runnel::detail
