#include "memory/memory_request.hpp"

#include <algorithm>
#include <utility>

namespace runnel::detail {

Event MemoryRequest::take_memory(Event user, const Labelled& cause, Dependencies& dependencies) {
  if (!has_one_pool_) {
    overwritten_ = 0;  // Its bits go by position.
    std::sort(bindings_.begin(), bindings_.end(), [](const Binding& a, const Binding& b) {
      return std::less<>()(a.allocation->pool(), b.allocation->pool());
    });
  }
  const std::uint32_t known = dependencies.size();
  for (Binding* first = bindings_.begin(); first != bindings_.end();) {
    Binding* past = std::find_if(first, bindings_.end(), [&](const Binding& binding) {
      return binding.allocation->pool() != first->allocation->pool();
    });
    const Needs needs{{first, past}, overwritten_, user, cause};
    const Event retry = first->allocation->manager()->bind(needs, dependencies, ticket_);
    if (timeline_of(retry) == nullptr) {
      first = past;
      continue;
    }
    // Two copies between two full devices could each hold the memory that the other waits for.
    for (const Binding& bound : std::span(bindings_.begin(), first)) {
      if (!bound.allocation->is_evictable()) continue;
      MemoryManager& manager = *bound.allocation->manager();
      manager.residents().unbind({&bound, 1}, user);
      // On the list that it has just joined, the request would wake itself.
      if (&manager != first->allocation->manager()) manager.waiting().note_freed_memory();
    }
    dependencies.truncate(dependencies.begin() + known);
    return retry;
  }
  return {};
}

void MemoryRequest::bind(Event user, const Labelled& cause, Dependencies& dependencies) {
  while (!is_bound()) {
    const Event retry = try_bind(user, cause, dependencies);
    note_blocking();
    await(Stage::done, retry);
  }
}

}  // namespace runnel::detail
