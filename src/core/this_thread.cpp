#include "core/this_thread.hpp"

#include <atomic>

namespace runnel::detail {

const void* ThreadState::make_identity() {
  static std::atomic<std::uintptr_t> next = 1;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): it is only ever compared.
  return identity_ = reinterpret_cast<const void*>(next.fetch_add(1, std::memory_order_relaxed));
}

}  // namespace runnel::detail
