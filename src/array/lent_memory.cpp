#include "array/lent_memory.hpp"

#include <bit>
#include <map>
#include <optional>
#include <tuple>

#include "core/errors.hpp"
#include "core/locks.hpp"
#include "core/timeline.hpp"
#include "memory/moves.hpp"

namespace runnel::detail {
namespace {

/// Loans of about one size lie together, by address, so a search knows how far back to begin.
struct LoanKey {
  int size_class;
  std::uintptr_t begin;
  const std::string_view* name;
  bool operator<(const LoanKey& other) const {
    return std::tie(size_class, begin, name) < std::tie(other.size_class, other.begin, other.name);
  }
};

struct ListedLoan {
  LentMemory memory;
  std::optional<Event> returned = {};
};

struct LoanList {
  Mutex mutex;
  std::map<LoanKey, ListedLoan> loans RUNNEL_GUARDED_BY(mutex);
};

LoanKey key_of(const LentMemory& memory, const std::string_view& name) {
  return {static_cast<int>(std::bit_width(memory.bytes)),
          reinterpret_cast<std::uintptr_t>(memory.data), &name};
}

}  // namespace

SmallVector<Event, 2> list_loan(const LentMemory& memory, const std::string_view& name) {
  const LoanKey own = key_of(memory, name);
  SmallVector<Event, 2> ending;
  auto& list = immortal<LoanList>();
  const Guard guard(list.mutex);
  for (auto group = list.loans.begin(); group != list.loans.end();) {
    const int size_class = group->first.size_class;
    const std::uintptr_t reach = std::min(own.begin, std::uintptr_t{1} << size_class);
    const auto past = list.loans.lower_bound({size_class, own.begin + memory.bytes, nullptr});
    for (auto at = list.loans.lower_bound({size_class, own.begin - reach, nullptr}); at != past;
         ++at) {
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
    group = list.loans.lower_bound({size_class + 1, 0, nullptr});
  }
  list.loans.emplace(own, ListedLoan{memory});
  return ending;
}

void note_loans_end(const LentMemory& memory, const std::string_view& name, Event returned) {
  auto& list = immortal<LoanList>();
  const Guard guard(list.mutex);
  list.loans.at(key_of(memory, name)).returned = returned;
}

void unlist_loan(const LentMemory& memory, const std::string_view& name) noexcept {
  auto& list = immortal<LoanList>();
  const Guard guard(list.mutex);
  list.loans.erase(key_of(memory, name));
}

}  // namespace runnel::detail
