#include "runnel/replay.hpp"

#include "core/process.hpp"
#include "schedule/batch.hpp"

namespace runnel {
namespace detail {

struct ReplayState {
  ReplayState() = default;
  ReplayState(const ReplayState&) = delete;
  ReplayState& operator=(const ReplayState&) = delete;
  ~ReplayState() {
    if (is_forked_child()) return;
    for (Batch* batch : batches) batch->give_back();
  }

  std::atomic<bool> in_use = false;  // Whoever sets it has the batches.
  RecycledVector<Batch*> batches;
};

namespace {
thread_local ReplayState* recording = nullptr;
}  // namespace

bool is_recording() { return recording != nullptr; }

void let_recorded_work_go() noexcept {
  // By index, since a body's destructor may submit to another device.
  for (std::size_t index = 0; recording != nullptr && index < recording->batches.size(); ++index) {
    recording->batches[index]->let_go();
  }
}

Batch* recording_batch(Device device) {
  ReplayState* state = recording;
  if (state == nullptr) return nullptr;
  for (Batch* batch : state->batches) {
    if (batch->device() == device) return batch;
  }
  try {
    return state->batches.emplace_back(&Batch::take(device));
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
  if (detail::recording != nullptr || !replay.state_ || replay.state_->in_use.exchange(true))
    return;
  detail::recording = state_ = replay.state_.get();
}

Replay::Recording::~Recording() {
  if (state_ == nullptr) return;
  detail::recording = nullptr;
  for (detail::Batch* batch : state_->batches) batch->let_go();
  state_->in_use = false;
}

}  // namespace runnel
