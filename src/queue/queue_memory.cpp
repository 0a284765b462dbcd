// A queue's untracked memory.
#include "core/errors.hpp"
#include "core/process.hpp"
#include "memory/moves.hpp"
#include "queue/hooks.hpp"
#include "queue/queue_state.hpp"
#include "queue/submit.hpp"

namespace runnel {

using namespace detail;

namespace {

/// A copy that counts its bytes when it goes out.
class RawCopy final : public NamedWork {
 public:
  RawCopy(Device device, std::string_view name)
      : NamedWork(Operation::copy, name), device_(device) {}

  bool prepare(bool /*may_block*/) override {
    if (kind != Kind::copy || std::exchange(counted_, true)) return true;
    const Move move{Move::Kind::copy, static_cast<std::size_t>(count), spot_of(to), spot_of(from)};
    count_transfer(move.to.device, move.from.device, move.bytes);
    if (moves_are_watched()) report(move, label());
    return true;
  }

 private:
  [[nodiscard]] Spot spot_of(const void* address) const {
    return {!is_host(device_) && backend_of(device_).holds(address) ? device_ : Device{}, address};
  }

  const Device device_;
  bool counted_ = false;
};

void* lend(Block& block, Device borrower, std::string_view call) {
  Pool& pool = block.slab->pool;
  pool.lend(block, borrower);
  if (moves_are_watched()) {
    report({Move::Kind::allocate, block.bytes, {pool.device(), block.memory}}, call);
  }
  return block.memory;
}

}  // namespace

void* Queue::allocate(std::size_t bytes) const {
  enter_runtime();
  if (bytes == 0) return nullptr;
  moves_are_watched();  // A bad setting is reported before any memory is taken.
  constexpr std::string_view call = "Queue::allocate";
  Pool& pool = Pool::of(device());
  return lend(allocate_or_wait(pool, bytes, call, state_->next_event()), device(), call);
}

void* Queue::allocate_pinned(std::size_t bytes) const {
  enter_runtime();
  if (bytes == 0) return nullptr;
  moves_are_watched();
  constexpr std::string_view call = "Queue::allocate_pinned";
  Pool& pool = Pool::of(Device{});
  Block& block = allocate_or_wait(pool, bytes, call);
  if (!Pool::pin(block, backend_of(device()))) {
    pool.free(block);
    throw_error(ErrorCode::out_of_memory, "{}: {} bytes could not be page-locked for {}", call,
                bytes, device().id());
  }
  return lend(block, device(), call);
}

void Queue::free(void* memory) const {
  if (memory == nullptr) return;
  SmallVector<Event, 8> uses;
  for (const Dependency& tail : state_->tails()) uses.push_back(tail.event);
  Block* block = Pool::of(device()).take_back(memory, device());
  if (block == nullptr) block = Pool::of(Device{}).take_back(memory, device());
  if (block == nullptr) {
    throw_error(ErrorCode::invalid_argument,
                "Queue::free: {} did not come from Queue::allocate on {}, or is free already",
                memory, device().id());
  }
  Pool& pool = block->slab->pool;
  if (moves_are_watched()) report({Move::Kind::free, block->bytes, {pool.device(), memory}});
  pool.free(*block, {uses.begin(), uses.end()});
}

Event Queue::copy(void* to, const void* from, std::size_t bytes,
                  const LaunchOptions& options) const {
  check_may_submit(Operation::copy);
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
  auto work = std::make_unique<RawCopy>(device(), options.name);
  if (bytes > 0) {
    work->kind = Command::Kind::copy;
    work->to = to;
    work->from = from;
    work->count = static_cast<Index>(bytes);
    Backend& backend = backend_of(device());
    if (backend.copy_may_block(to) || backend.copy_may_block(from)) {
      work->venue = Work::Venue::worker;
    }
  }
  work->depend_on(options.after);
  return with_hooks(
      this, device(), *work, options.name, [] {},
      [&] { return state_->submit(std::move(work), {}, device()); });
}

}  // namespace runnel
