#include "runnel/replay.hpp"

#include <tuple>

#include "core/process.hpp"
#include "schedule/replay_state.hpp"

namespace runnel {
namespace detail {

ReplayState::~ReplayState() {
  for (auto& [scheduler, batch] : batches) {
    if (is_forked_child()) {
      std::ignore = batch.release();
    } else {
      batch->forget_graphs();
      scheduler->spare_batches().give_back(std::move(batch));
    }
  }
}

void ReplayState::flush() noexcept {
  // By index, since a body's destructor may submit to another device.
  // NOLINTNEXTLINE(modernize-loop-convert)
  for (std::size_t index = 0; index < batches.size(); ++index) batches[index].batch->flush();
}

Batch* ReplayState::batch_for(const Lane& lane) noexcept {
  if (!lane.has_stream() || lane.options().kind == StreamOptions::Kind::borrowed) {
    flush();
    return nullptr;
  }
  Scheduler& scheduler = lane.scheduler();
  for (const OfDevice& known : batches) {
    if (known.scheduler == &scheduler) return known.batch.get();
  }
  try {
    std::unique_ptr<Batch> batch = scheduler.spare_batches().take();
    if (!batch) batch = std::make_unique<Batch>(scheduler.backend());
    batches.push_back({&scheduler, std::move(batch)});
    return batches.back().batch.get();
  } catch (const std::bad_alloc&) {
    return nullptr;  // The work has its place already, and can go out on its own.
  }
}

}  // namespace detail

Replay::Replay() : state_(std::make_unique<detail::ReplayState>()) {}
Replay::Replay(Replay&& other) noexcept = default;
Replay& Replay::operator=(Replay&& other) noexcept = default;
Replay::~Replay() = default;

Replay::Recording::Recording(Replay& replay) {
  // An inner step is part of the outer one, and a second thread goes without.
  detail::ReplayState*& current = detail::this_thread_state().replay;
  if (current != nullptr || !replay.state_ || replay.state_->in_use.exchange(true)) return;
  current = state_ = replay.state_.get();
}

Replay::Recording::~Recording() {
  if (state_ == nullptr) return;
  detail::this_thread_state().replay = nullptr;
  state_->flush();
  state_->in_use = false;
}

}  // namespace runnel
