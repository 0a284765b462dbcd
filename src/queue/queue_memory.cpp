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

void* hand_over(const Block& block, std::string_view call) {
  if (moves_are_watched()) {
    report({Move::Kind::allocate, block.bytes, {block.slab->pool.device(), block.memory}}, call);
  }
  return block.memory;
}

bool take_back(Device owner, void* memory, Device borrower, std::span<const Event> uses) {
  Pool& pool = Pool::of(owner);
  // Tools must hear of it before another thread can be given the same address.
  if (const std::size_t bytes = moves_are_watched() ? pool.lent_bytes(memory, borrower) : 0) {
    report({Move::Kind::free, bytes, {owner, memory}});
  }
  return pool.take_back(memory, borrower, uses);
}

}  // namespace

void* Queue::allocate(std::size_t bytes) const {
  enter_runtime();
  if (bytes == 0) return nullptr;
  moves_are_watched();  // A bad setting is reported before any memory is taken.
  constexpr std::string_view call = "Queue::allocate";
  Pool& pool = Pool::of(state_->device());
  Block* block = pool.try_lend(bytes, state_->next_event());
  if (block == nullptr) {
    block = &allocate_or_wait(pool, bytes, call, state_->next_event());
    pool.lend(*block, pool.device());
  }
  return hand_over(*block, call);
}

void* Queue::allocate_pinned(std::size_t bytes) const {
  enter_runtime();
  if (bytes == 0) return nullptr;
  moves_are_watched();
  constexpr std::string_view call = "Queue::allocate_pinned";
  Pool& pool = Pool::of(Device{});
  Block& block = allocate_or_wait(pool, bytes, call);
  try {
    Pool::pin(block, backend_of(device()), true);
  } catch (const Error&) {
    pool.free(block);
    throw;
  }
  pool.lend(block, device());
  return hand_over(block, call);
}

void Queue::free(void* memory) const {
  if (memory == nullptr) return;
  SmallVector<Event, 8> uses;
  for (const Dependency& tail : state_->tails()) uses.push_back(tail.event);
  const Device borrower = state_->device();
  for (const Device owner : {borrower, Device{}}) {
    if (take_back(owner, memory, borrower, {uses.begin(), uses.end()})) return;
  }
  throw_error(ErrorCode::invalid_argument,
              "Queue::free: {} did not come from Queue::allocate on {}, or is free already", memory,
              borrower.id());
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
