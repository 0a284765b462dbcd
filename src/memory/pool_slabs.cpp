// A pool's dealings with the device: taking slabs, pinning them and giving them back.
#include <algorithm>

#include "core/errors.hpp"
#include "memory/pool.hpp"

namespace runnel::detail {

Block* Pool::grow(std::size_t bytes) {
  const std::size_t room = limit_ - slab_bytes_;
  if (bytes > room) return nullptr;
  const bool roomy = !is_tight() && round_up(bytes, granule) <= room;
  const std::size_t new_bytes = roomy ? round_up(bytes, granule) : bytes;
  auto* memory = static_cast<std::byte*>(kind_ == Kind::own ? backend_.allocate(new_bytes)
                                         : is_managed()     ? backend_.allocate_managed(new_bytes)
                                                            : backend_.allocate_pinned(new_bytes));
  if (memory == nullptr) {
    ceiling_ = std::min(limit_, slab_bytes_ + backend_.free_bytes());
    return nullptr;
  }
  slab_bytes_ += new_bytes;
  raise_to(ceiling_, slab_bytes_);
  counters_.bytes_reserved.fetch_add(new_bytes, relaxed);
  return new Block{{}, memory, new_bytes, new Slab{*this, memory, new_bytes, is_small(bytes)}};
}

void Pool::release_slab(Block& block) {
  const std::unique_ptr<Block> whole(&block);
  const std::unique_ptr<Slab> slab(block.slab);
  if (slab->pinned_by != nullptr) slab->pinned_by->unpin(slab->memory);
  if (kind_ == Kind::pinned) {
    backend_.free_pinned(slab->memory);
  } else {
    backend_.free(slab->memory, slab->bytes);
  }
  slab_bytes_ -= slab->bytes;
  counters_.bytes_reserved.fetch_sub(slab->bytes, relaxed);
}

std::size_t Pool::trim() {
  const Guard guard(mutex_);
  const std::size_t before = slab_bytes_;
  shelve_last_returned();
  sweep_pending();
  trim_locked(0);
  return before - slab_bytes_;
}

/// Pinned slabs outlast their blocks, so ever larger arrays would lock all the host's memory. They
/// are costly to pin again, so the pool may keep what it has once needed at one time.
void Pool::trim_host_cache(std::size_t wanted) {
  const std::size_t peak = std::max<std::size_t>(counters_.peak_bytes_in_use, in_use_ + wanted);
  if (slab_bytes_ + wanted > peak + host_cache) trim_locked(peak + host_cache - wanted);
}

std::size_t Pool::trim_locked(std::size_t kept) {
  const std::size_t before = slab_bytes_;
  std::erase_if(free_, [&](const Key& key) RUNNEL_REQUIRES(mutex_) {
    if (slab_bytes_ <= kept || key.bytes != key.block->slab->bytes) return false;
    release_slab(*key.block);
    return true;
  });
  return before - slab_bytes_;
}

bool Pool::pin(Slab& slab, Backend& backend, bool needed) {
  if (backend.runs_on_cpu() || slab.pool.is_shared()) return &slab.pool.backend_ == &backend;
  const Guard guard(slab.pinning);
  if (slab.pinned_by == &backend) return true;
  if (slab.pinned_by != nullptr && slab.pinned_by->was_reset()) slab.pinned_by = nullptr;
  if (slab.pinned_by != nullptr || (slab.pin_was_refused && !needed)) return false;
  try {
    backend.pin(slab.memory, slab.bytes);
    slab.pinned_by = &backend;
  } catch (const Error&) {
    slab.pin_was_refused = !backend.was_reset();
    if (needed) throw;
  }
  return slab.pinned_by == &backend;
}

}  // namespace runnel::detail
