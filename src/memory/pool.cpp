#include "memory/pool.hpp"

#include <algorithm>
#include <limits>

#include "core/errors.hpp"
#include "core/known_settings.hpp"

namespace runnel::detail {
namespace {

std::size_t limit_for(bool limited) {
  constexpr std::size_t none = std::numeric_limits<std::size_t>::max() / 32;
  return limited ? std::min(setting::memory_limit().value_or(none), none) : none;
}

/// Pinned memory is the host's, whoever allocates it.
Counters& counters_for(Pool::Kind kind, Backend& backend) {
  const bool is_hosts = kind == Pool::Kind::pinned && backend.capabilities().allocates_pinned;
  return (is_hosts ? backend_of(Device{}) : backend).counters();
}

void absorb_next(Block& block) {
  const std::unique_ptr<Block> next(block.after);
  block.bytes += next->bytes;
  block.after = next->after;
  if (block.after != nullptr) block.after->before = &block;
}

}  // namespace

Pool::Pool(Device device, Backend& backend, Kind kind, WaitList& waiting)
    : device_(device),
      kind_(kind),
      backend_(backend),
      counters_(counters_for(kind, backend)),
      waiting_(waiting),
      limit_(limit_for(!is_host(device) && !is_shared())),
      ceiling_(std::min(limit_, backend.memory_bytes())) {}

/// Under a tight limit each block has a slab to itself, so that whatever adds up to the limit fits.
bool Pool::is_tight() const { return limit_ < 64 * granule; }

/// A lasting block must not keep a far larger slab from going back to the device.
bool Pool::suits(const Block& block, std::size_t bytes) const {
  return block.slab->bytes <= (is_tight() ? bytes : std::max(16 * bytes, 32 * granule));
}

void Pool::check_not_reset() const {
  if (!backend_.was_reset()) return;
  throw_error(ErrorCode::device_lost,
              "the {}memory of {} is lost, since the program has reset that GPU's context; call "
              "{}DeviceReset only after the last use of the device and of its arrays",
              is_managed()  ? "managed "
              : is_shared() ? "pinned "
                            : "",
              device_.id(), vendor::id);
}

Block* Pool::try_allocate(std::size_t bytes, Event user) {
  if (is_shared()) check_not_reset();  // The host may be the first to use it.
  const Guard guard(mutex_);
  return allocate_locked(bytes, user);
}

Block* Pool::try_allocate_cached(std::size_t bytes) {
  bytes = round_up(bytes, alignment);
  const Guard guard(mutex_);
  Block* block = find_free(bytes, false);
  if (block == nullptr) {
    sweep_pending();
    block = find_free(bytes, false);
  }
  if (block != nullptr) hand_out(*block, bytes);
  return block;
}

Block* Pool::allocate_locked(std::size_t bytes, Event user) {
  if (bytes > limit_) return nullptr;
  bytes = round_up(std::max<std::size_t>(bytes, 1), alignment);
  shelve_last_returned();
  Block* block = find_pending(bytes, user, false);
  if (block == nullptr) block = find_free(bytes, false);
  if (block == nullptr) {
    sweep_pending();
    block = find_free(bytes, false);
  }
  if (block == nullptr && (is_host(device_) || kind_ == Kind::pinned)) trim_host_cache(bytes);
  if (block == nullptr) block = grow(bytes);
  if (block == nullptr && trim_locked(0) > 0) block = grow(bytes);
  if (block == nullptr) block = find_free(bytes, true);
  if (block == nullptr) block = find_pending(bytes, user, true);
  if (block != nullptr) hand_out(*block, bytes);
  return block;
}

Block* Pool::find_pending(std::size_t bytes, Event user, bool any_slab) {
  constexpr int most_candidates = 16;
  auto candidate = pending_.lower_bound({is_small(bytes), bytes, nullptr});
  for (int tried = 0; candidate != pending_.end() && tried < most_candidates;
       ++candidate, ++tried) {
    Block& block = *candidate->block;
    if (candidate->small != is_small(bytes)) break;
    if (!(any_slab || suits(block, bytes)) || !is_ordered_before(block, user)) continue;
    pending_.erase(candidate);
    return &block;
  }
  return nullptr;
}

Block* Pool::find_free(std::size_t bytes, bool any_slab) {
  for (const bool small : {is_small(bytes), !is_small(bytes)}) {
    auto candidate = free_.lower_bound({small, bytes, nullptr});
    for (; candidate != free_.end() && candidate->small == small; ++candidate) {
      Block* block = candidate->block;
      if (!any_slab && !suits(*block, bytes)) continue;
      free_.erase(candidate);
      return block;
    }
    if (!any_slab) break;
  }
  return nullptr;
}

void Pool::hand_out(Block& block, std::size_t bytes) {
  count_as_used(block, bytes);
  if (block.bytes > bytes) {
    auto* rest = new Block{{},     block.memory + bytes, block.bytes - bytes,   block.slab,
                           &block, block.after,          Block::State::pending, block.uses};
    if (rest->after != nullptr) rest->after->before = rest;
    block.after = rest;
    block.bytes = bytes;
    shelve(*rest);
  }
}

void Pool::count_as_used(Block& block, std::size_t bytes) {
  block.state = Block::State::in_use;
  block.is_evicted = false;
  in_use_.store(in_use_ + bytes, relaxed);
  counters_.allocations.fetch_add(1, relaxed);
  raise_to<std::uint64_t>(counters_.peak_bytes_in_use,
                          counters_.bytes_in_use.fetch_add(bytes, relaxed) + bytes);
}

void Pool::keep_until(Block& block, Event use) {
  const Guard guard(mutex_);
  forget_done(block.uses);
  keep_latest(block.uses, use);
}

void Pool::free(Block& block, std::span<const Event> uses, bool is_evicted) noexcept {
  {
    const Guard guard(mutex_);
    count_as_unused(block, uses);
    block.is_evicted = is_evicted;
    shelve(block);
  }
  waiting_.note_freed_memory();
}

void Pool::give_back_unused(Block& block) noexcept {
  const Guard guard(mutex_);
  count_as_unused(block, {});
  shelve(block);
}

void Pool::count_as_unused(Block& block, std::span<const Event> uses) {
  block.state = Block::State::pending;
  in_use_.store(in_use_ - block.bytes, relaxed);
  counters_.bytes_in_use.fetch_sub(block.bytes, relaxed);
  forget_done(block.uses);
  for (const Event use : uses) keep_latest(block.uses, use);
}

void Pool::shelve(Block& block) {
  if (block.uses.empty()) return make_free(&block);
  pending_.insert(key_of(block));
}

void Pool::sweep_pending() {
  for (auto entry = pending_.begin(); entry != pending_.end();) {
    Block* block = entry->block;
    block->uses.erase_if(poll_done);
    if (block->uses.empty()) {
      entry = pending_.erase(entry);
      make_free(block);
    } else {
      ++entry;
    }
  }
}

void Pool::make_free(Block* block) {
  const auto is_free = [](const Block* b) {
    return b != nullptr && b->state == Block::State::free;
  };
  if (is_free(block->after)) {
    free_.erase(key_of(*block->after));
    absorb_next(*block);
  }
  if (is_free(block->before)) {
    block = block->before;
    free_.erase(key_of(*block));
    absorb_next(*block);
  }
  block->state = Block::State::free;
  // The host's memory is the whole program's, so only so much of it is kept. Giving back a pinned
  // slab would call the driver.
  if (is_host(device_) && block->bytes == block->slab->bytes && block->slab->pinned_by == nullptr &&
      slab_bytes_ - in_use_ > host_cache) {
    return release_slab(*block);
  }
  free_.insert(key_of(*block));
}

Pool::PendingBytes Pool::survey_pending(Event user, EventList& holders) {
  const Guard guard(mutex_);
  shelve_last_returned();
  const auto is_released = [](Event use) { return has_reached(Stage::released, use); };
  PendingBytes bytes;
  for (const Key& key : pending_) {
    const Block& block = *key.block;
    const bool drains = block.is_evicted || std::ranges::all_of(block.uses, is_released);
    (drains ? bytes.draining : bytes.held) += block.bytes;
    if (any_is_at_or_after(block.uses, user)) continue;
    for (const Event use : block.uses) keep_earliest(holders, use);
  }
  return bytes;
}

std::size_t Pool::available_bytes() {
  const std::size_t free = backend_.free_bytes();
  const Guard guard(mutex_);
  return slab_bytes_ - in_use_ + std::min(free, limit_ - slab_bytes_);
}

}  // namespace runnel::detail
