// A queue's untracked memory.
#include "core/errors.hpp"
#include "core/process.hpp"
#include "queue/hooks.hpp"
#include "queue/queue_state.hpp"
#include "queue/submit.hpp"

namespace runnel {

using namespace detail;

void* Queue::allocate(std::size_t bytes) const {
  enter_runtime();
  if (bytes == 0) return nullptr;
  Block& block = allocate_or_wait(device(), bytes, "Queue::allocate", state_->next_event());
  Pool::of(device()).lend(block);
  return block.memory;
}

void Queue::free(void* memory) const {
  if (memory == nullptr) return;
  SmallVector<Event, 8> uses;
  for (const Dependency& tail : state_->tails()) uses.push_back(tail.event);
  Pool& pool = Pool::of(device());
  Block* block = pool.take_back(memory);
  if (block == nullptr) {
    throw_error(ErrorCode::invalid_argument,
                "Queue::free: {} did not come from Queue::allocate on {}, or is free already",
                memory, device().id());
  }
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
  auto work = std::make_unique<NamedWork>(Operation::copy, options.name);
  if (bytes > 0) {
    work->kind = Command::Kind::copy;
    work->to = to;
    work->from = from;
    work->count = static_cast<Index>(bytes);
    Backend& backend = backend_of(device());
    if (backend.copy_may_block(to) || backend.copy_may_block(from))
      work->venue = Work::Venue::worker;
  }
  work->depend_on(options.after);
  return with_hooks(
      this, device(), *work, options.name, [] {},
      [&] { return state_->submit(std::move(work), {}, device()); });
}

}  // namespace runnel
