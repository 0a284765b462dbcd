// Moving a replica's data to the host when its device is full, and back.
//
// An array's ranges describe it as it will be once all submitted work has run. If all that work has
// been released, eviction is one more step in that order: what only the device has is written back
// to the host's replica, and the ranges say so. Otherwise submitted work counts on the device's
// copy as it is now. The ranges then stay as they are, and the next operation that binds the
// replica gets the same bytes back.
#include <algorithm>
#include <string>
#include <utility>

#include "array/array_state.hpp"
#include "core/host_memory.hpp"
#include "schedule/scheduler.hpp"

namespace runnel::detail {
namespace {

MemoryManager& host_memory() { return scheduler_of(Device{}).memory(); }

/// A copy between blocks of a device and of the host. It holds neither, so its maker keeps both
/// from being reused until it is done.
class Relocation final : public Work {
 public:
  /// `host_slab` is null for borrowed memory.
  Relocation(const Move& move, Slab* host_slab)
      : device_(is_host(move.to.device) ? move.from.device : move.to.device),
        is_eviction_(is_host(move.to.device)),
        array_name_(move.to.array.value_or("")),
        host_slab_(host_slab),
        untouched_bytes_(is_eviction_ ? move.bytes : 0) {
    action = Copy{const_cast<void*>(move.to.address), move.from.address, move.bytes};
    has_own_preparation = host_slab != nullptr;
    const void* on_host = is_eviction_ ? move.to.address : move.from.address;
    if (host_slab == nullptr && backend_of(device_).copy_may_block(on_host)) route = Route::worker;
    untouched_on_host_ += untouched_bytes_;
  }
  /// By now the copy has run, or the memory is pinned.
  ~Relocation() override { untouched_on_host_ -= untouched_bytes_; }

  [[nodiscard]] std::string label() const override {
    return (is_eviction_ ? "evicting " : "restoring ") + describe_array(array_name_);
  }
  [[nodiscard]] Description describe() const override {
    return {device_, Operation::copy, label(), is<Copy>() ? as<Copy>().bytes : 0, array_name_};
  }

  /// The caller holds locks, so a helper thread releases it.
  static Event submit(const Move& move, const Block& on_host, Dependency contents,
                      Event after = {}) {
    auto work = std::make_unique<Relocation>(move, on_host.slab);
    work->depend(Dependency::after(after));
    work->depend(contents);
    for (const Event former : on_host.uses) work->depend(Dependency::after(former));
    const Device device = work->device_;
    const std::string cause = moves_are_reported() ? "want of memory on " + device.id() : "";
    const Placement placement = scheduler_of(device).housekeeping().place(std::move(work));
    placement.lane->dispatch_to_helper(placement);
    count_transfer(move.to.device, move.from.device, move.bytes);
    if (!cause.empty()) report(move, cause);
    return placement.event;
  }

 private:
  void after_binding() override { Pool::pin(*host_slab_, backend_of(device_), false); }

  const Device device_;
  const bool is_eviction_;
  const std::string array_name_;
  Slab* const host_slab_;
  const std::size_t untouched_bytes_;
  std::atomic<std::size_t>& untouched_on_host_ = host_memory().untouched_bytes();
};

/// Null if the host has no room. The kernel grants more memory than it has, and kills a process
/// that then uses it, so the pool's own refusal would come too late.
Block* try_allocate_on_host(std::size_t bytes) {
  constexpr std::size_t left_for_the_program = std::size_t{64} << 20;
  Pool& pool = host_memory().pool();
  if (Block* cached = pool.try_allocate_cached(bytes)) return cached;
  const std::size_t needed = bytes + host_memory().untouched_bytes() + left_for_the_program;
  const bool has_room =
      needed <= host_memory_left() || (pool.trim() > 0 && needed <= host_memory_left());
  return has_room ? pool.try_allocate(bytes) : nullptr;
}

bool are_all_uses_released(ArrayState& array) RUNNEL_REQUIRES(array.lock) {
  const auto is_released = [](Event use) { return has_reached(Stage::released, use); };
  return std::ranges::all_of(array.last_uses(), is_released);
}

/// Whether the host has the range now, and no submitted work changes it.
bool is_settled_on_host(const Range& range) {
  const auto is_spent = [](const Dependency& writer) { return writer.is_spent(); };
  return range.is_valid_on(Device{}) && is_spent(Dependency::on(range.arrival_on(Device{}))) &&
         std::ranges::all_of(range.writers, is_spent) &&
         std::ranges::all_of(range.sharers, is_spent);
}

}  // namespace

/// The array is locked, and has no work that is not released.
bool Replica::write_back(const Block& block, Dependency contents, Event& last_copy) {
  array_.lock.assume_held();
  const auto is_at_risk = [&](const auto& entry) { return entry.second.depends_on_copy(device_); };
  const RangeMap::Span all = array_.ranges.all();
  for (auto first = all.first; (first = std::find_if(first, all.past, is_at_risk)) != all.past;) {
    const RangeMap::Span run{first, std::find_if_not(first, all.past, is_at_risk)};
    Replica& host = array_.replica_on(Device{});
    if (host.block() == nullptr) {
      Block* taken = try_allocate_on_host(bytes());
      if (taken == nullptr) return false;
      if (host.try_install(*taken)) {
        host.report_block(Move::Kind::allocate, *taken, nullptr);
      } else {
        host_memory().pool().free(*taken);
      }
    }
    const Index begin = run.first->first;
    const std::size_t offset = array_.bytes_of(begin);
    const Move move{Move::Kind::copy,
                    array_.bytes_of(run.elements()),
                    host.spot(offset),
                    {device_, block.memory + offset, name()},
                    begin,
                    begin + run.elements()};
    last_copy = Relocation::submit(move, *host.block(), contents, last_copy);
    for (auto& [element, range] : run) {
      range.begin_use(Access::read, device_);
      range.note_arrival(Device{}, last_copy);
      // The copy cannot be tried again, so if it fails, the data has failed.
      range.writers.push_back(Dependency::on(last_copy));
    }
    first = run.past;
  }
  for (auto& [element, range] : all) range.valid &= ~bit_of(device_);
  return true;
}

bool Replica::save(const Block& block, Dependency contents, Event& last_copy) noexcept try {
  {
    const Guard guard(array_.lock);
    if (timeline_of(dropped_by_) == nullptr && are_all_uses_released(array_))
      return write_back(block, contents, last_copy);
    const RangeMap::Span all = array_.ranges.all();
    if (std::all_of(all.first, all.past,
                    [](const auto& entry) { return is_settled_on_host(entry.second); })) {
      saved_ = {Saved::in_host_replica};
      return true;
    }
  }
  Block* spare = try_allocate_on_host(bytes());
  if (spare == nullptr) return false;
  saved_ = {Saved::in_own_block, spare};
  const Spot on_host{Device{}, spare->memory, name()};
  if (moves_are_reported()) report({Move::Kind::allocate, bytes(), on_host});
  const Move move{Move::Kind::copy, bytes(), on_host, {device_, block.memory, name()}};
  last_copy = saved_.copy = Relocation::submit(move, *spare, contents, last_copy);
  return true;
} catch (const std::exception&) {
  discard_saved({});
  return false;
}

Event Replica::restore(const Block* block) {
  Event copy;
  if (block != nullptr && has_saved_contents()) {
    const auto start_from = [&](const Block& source) {
      const Move move{Move::Kind::copy,
                      bytes(),
                      {device_, block->memory, name()},
                      {Device{}, source.memory, name()}};
      copy = Relocation::submit(move, source, Dependency::on(saved_.copy));
    };
    if (saved_.where == Saved::in_own_block) {
      start_from(*saved_.block);
    } else {
      // A write on the host may have come since, but only to ranges that the device no longer has.
      const Guard guard(array_.lock);
      start_from(*array_.replica_on(Device{}).block());
      for (auto& [element, range] : array_.ranges.all()) range.readers.push_back(copy);
    }
  }
  discard_saved(copy);
  return copy;
}

std::byte* Replica::read_saved(Work& reader) {
  if (!is_evictable() || block() != nullptr) return nullptr;
  return manager()->with_allocations_fixed([&]() -> std::byte* {
    if (saved_.where != Saved::in_own_block) return nullptr;
    reader.depend(Dependency::on(saved_.copy));
    keep_latest(saved_.readers, reader.event);
    return saved_.block->memory;
  });
}

void Replica::discard_saved(Event last_use) noexcept {
  Saved saved = std::exchange(saved_, {});
  if (saved.block == nullptr) return;
  if (moves_are_reported()) {
    report({Move::Kind::free, bytes(), {Device{}, saved.block->memory, name()}});
  }
  keep_latest(saved.readers, saved.copy);
  keep_latest(saved.readers, last_use);
  saved.block->slab->pool.free(*saved.block, {saved.readers.begin(), saved.readers.end()});
}

bool Replica::is_about_to_be_freed(EventList& holders) {
  const Guard guard(array_.lock);
  if (timeline_of(dropped_by_) != nullptr) {
    holders.push_back(dropped_by_);
    return true;
  }
  if (array_.has_handles()) return false;
  holders.append(array_.last_uses());
  return true;
}

}  // namespace runnel::detail
