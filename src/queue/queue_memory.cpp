// A queue's untracked memory.
#include "core/errors.hpp"
#include "core/process.hpp"
#include "memory/moves.hpp"
#include "queue/conditions.hpp"
#include "queue/hooks.hpp"
#include "queue/queue_state.hpp"
#include "queue/submit.hpp"

namespace runnel {

using namespace detail;

namespace {

/// A copy that counts its bytes when it goes out.
class RawCopy final : public NamedWork {
 public:
  RawCopy(const Room& room, Device device) : NamedWork(room, Operation::copy), device_(device) {}

 private:
  void after_binding() override {
    const Copy& copy = as<Copy>();
    const Move move{Move::Kind::copy, copy.bytes, spot_of(copy.to), spot_of(copy.from)};
    count_transfer(move.to.device, move.from.device, move.bytes);
    if (moves_are_reported()) report(move, label());
  }

  [[nodiscard]] Spot spot_of(const void* address) const {
    return {!is_host(device_) && backend_of(device_).holds(address) ? device_ : Device{}, address};
  }

  const Device device_;
};

void* hand_over(const Block& block, std::string_view call) {
  if (moves_are_reported()) {
    report({Move::Kind::allocate, block.bytes, {block.slab->pool.site(), block.memory}}, call);
  }
  return block.memory;
}

bool take_back(Pool& pool, void* memory, Device queue_device, std::span<const Event> uses) {
  // Tools must hear of it before another thread can be given the same address.
  if (const std::size_t bytes =
          moves_are_reported() ? pool.listed_bytes(memory, queue_device) : 0) {
    report({Move::Kind::free, bytes, {pool.site(), memory}});
  }
  return pool.free_listed(memory, queue_device, uses);
}

}  // namespace

void* Queue::allocate(std::size_t bytes) const {
  enter_runtime();
  if (bytes == 0) return nullptr;
  moves_are_reported();  // A bad setting is reported before any memory is taken.
  constexpr std::string_view call = "Queue::allocate";
  MemoryManager& memory = state_->scheduler().memory();
  Pool& pool = memory.pool();
  Block* block = pool.try_allocate_listed(bytes, state_->next_event());
  if (block == nullptr) {
    block = &memory.allocate(bytes, call, state_->next_event());
    pool.list_address(*block, pool.device());
  }
  return hand_over(*block, call);
}

void* Queue::allocate_pinned(std::size_t bytes) const {
  enter_runtime();
  if (bytes == 0) return nullptr;
  moves_are_reported();
  constexpr std::string_view call = "Queue::allocate_pinned";
  const bool is_from_gpu = backend_of(device()).capabilities().allocates_pinned;
  MemoryManager& memory = scheduler_of(is_from_gpu ? device() : Device{}).memory();
  Pool& pool = is_from_gpu ? memory.pinned_pool() : memory.pool();
  Block& block = memory.allocate_from(pool, bytes, call);
  try {
    Pool::pin(*block.slab, backend_of(device()), true);
  } catch (const Error&) {
    pool.free(block);
    throw;
  }
  pool.list_address(block, device());
  return hand_over(block, call);
}

void Queue::free(void* memory) const {
  if (memory == nullptr) return;
  SmallVector<Event, 8> uses;
  for (const Dependency& tail : state_->tails()) uses.push_back(tail.event);
  const Device queue_device = state_->device();
  const auto is_from = [&](Pool& pool) {
    return take_back(pool, memory, queue_device, {uses.begin(), uses.end()});
  };
  MemoryManager& own = state_->scheduler().memory();
  if (is_from(own.pool()) || is_from(scheduler_of(Device{}).memory().pool()) ||
      is_from(own.pinned_pool()))
    return;
  throw_error(ErrorCode::invalid_argument,
              "Queue::free: {} did not come from Queue::allocate on {}, or is free already", memory,
              queue_device.id());
}

Event Queue::copy(void* to, const void* from, std::size_t bytes,
                  const LaunchOptions& options) const {
  check_may_submit(Operation::copy);
  refuse_condition("a copy of plain memory", options);
  if (bytes > 0 && (to == nullptr || from == nullptr)) {
    throw_error(ErrorCode::invalid_argument, "copy: a pointer is null, with {} bytes to copy",
                bytes);
  }
  const auto target = reinterpret_cast<std::uintptr_t>(to);
  const auto source = reinterpret_cast<std::uintptr_t>(from);
  if (std::max(target, source) - std::min(target, source) < bytes) {
    throw_error(ErrorCode::invalid_argument, "copy: the {} bytes at {} and at {} overlap", bytes,
                to, from);
  }
  auto work = NamedWork::make<RawCopy>(options.name, 0, 1, device());
  if (bytes > 0) {
    work->action = Copy{to, from, bytes};
    work->has_own_preparation = true;
    Backend& backend = backend_of(device());
    if (backend.copy_may_block(to) || backend.copy_may_block(from)) {
      work->route = Work::Route::worker;
    }
  }
  work->depend_on(options.after);
  return with_hooks(
      this, device(), *work, options.name, [] {},
      [&] { return state_->submit(std::move(work), {}, device()); });
}

}  // namespace runnel
