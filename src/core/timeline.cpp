#include "core/timeline.hpp"

#include <memory>
#include <mutex>

#include "core/process.hpp"
#include "core/small_vector.hpp"

namespace runnel::detail {
namespace {

std::atomic<Timeline*> newest_timeline = nullptr;
std::atomic<std::size_t> timeline_count = 0;

struct IdleManualTimelines {
  SpinLock lock;  // Guards timelines.
  RecycledVector<Timeline*> timelines;
};

int index_of(Stage stage) { return static_cast<int>(stage); }

}  // namespace

Timeline::Timeline(Device device, bool manual) : device_(device), manual_(manual) {}

void Timeline::publish() {
  ++timeline_count;
  while (!newest_timeline.compare_exchange_weak(older_, this)) {
  }
}

Timeline* Timeline::newest() { return newest_timeline; }
std::size_t Timeline::count() { return timeline_count; }

bool Timeline::poll_done(std::uint64_t number) {
  if (number <= completed()) return true;
  ProgressSource* device = source();
  if (device == nullptr) return false;
  device->poll(number);
  return number <= completed();
}

void Timeline::update_wanted() {
  for (int stage = 0; stage < 2; ++stage) {
    const std::uint64_t first = listeners_[stage].empty() ? never : listeners_[stage][0].number;
    wanted_[stage] = std::min(first, sleepers_want_[stage]);
    if (stage == index_of(Stage::done)) first_awaited_ = first;
  }
}

bool Timeline::listen(Stage stage, std::uint64_t number, Listener& listener) {
  {
    const std::lock_guard guard(lock_);
    std::atomic<std::uint64_t>& wanted = wanted_[index_of(stage)];
    wanted = std::min(wanted.load(), number);
    const bool reached = has_reached(stage, number);
    if (!reached) {
      auto& heap = listeners_[index_of(stage)];
      heap.push_back({number, &listener});
      std::push_heap(heap.begin(), heap.end());
    }
    update_wanted();
    if (reached) return false;
  }
  if (ProgressSource* device = source(); device != nullptr && stage == Stage::done) device->watch();
  return true;
}

void Timeline::sleep(Stage stage, std::uint64_t number, Clock::duration at_most) {
  const std::uint32_t epoch = bell_.epoch();
  {
    const std::lock_guard guard(lock_);
    std::uint64_t& want = sleepers_want_[index_of(stage)];
    want = std::min(want, number);
    update_wanted();
  }
  if (!has_reached(stage, number)) bell_.sleep(epoch, at_most);
}

void Timeline::notify() {
  SmallVector<Listener*, 16> due;
  bool wake = false;
  {
    const std::lock_guard guard(lock_);
    for (const Stage stage : {Stage::released, Stage::done}) {
      auto& heap = listeners_[index_of(stage)];
      for (; !heap.empty() && has_reached(stage, heap[0].number); heap.pop_back()) {
        due.push_back(heap[0].listener);
        std::pop_heap(heap.begin(), heap.end());
      }
      if (has_reached(stage, sleepers_want_[index_of(stage)])) wake = true;
    }
    if (wake) sleepers_want_ = {never, never};
    update_wanted();
  }
  for (Listener* listener : due) listener->resume();
  if (wake) bell_.wake_all();
}

void Timeline::fail(std::uint64_t number, const Failure& failure) {
  const std::lock_guard guard(lock_);
  const auto next = std::partition_point(failures_.begin(), failures_.end(),
                                         [&](const FailedRange& r) { return r.last < number; });
  if (next != failures_.end() && next->first <= number) return;
  if (next != failures_.begin() && next[-1].last + 1 == number && next[-1].failure == &failure) {
    next[-1].last = number;
  } else {
    failures_.insert(next, {number, number, &failure});
  }
  raise_to(last_failed_, number);
}

Timeline::FailedRange Timeline::find_failure(std::uint64_t first, std::uint64_t last) const {
  const std::lock_guard guard(lock_);
  const auto found = std::partition_point(failures_.begin(), failures_.end(),
                                          [&](const FailedRange& r) { return r.last < first; });
  return found != failures_.end() && found->first <= last && first <= last ? *found : FailedRange{};
}

void Timeline::demand(std::uint64_t number) {
  if (has_reached(Stage::released, number)) return;
  raise_to(demanded_, number);
  if (Withholder* withholder = withholder_) withholder->let_go();
}

void Timeline::set_hindrance(Hindrance::Place place, const Hindrance& hindrance) {
  const std::lock_guard guard(lock_);
  hindrances_[place] = hindrance;
}

std::optional<Hindrance> Timeline::hindrance(std::uint64_t number) const {
  const std::lock_guard guard(lock_);
  for (const Hindrance& known : hindrances_) {
    if (known.number > number || known.number <= completed()) continue;
    if (known.needs_memory || !detail::has_reached(Stage::done, known.awaited)) return known;
  }
  return std::nullopt;
}

void Timeline::drop_done_gates() {
  const auto is_done = [&](const Hindrance& gate) {
    return gate.number <= completed() || detail::has_reached(Stage::done, gate.awaited);
  };
  gate_count_ = std::remove_if(gates_.data(), gates_.data() + gate_count_, is_done) - gates_.data();
  if (gate_count_ == 0) has_gates_ = false;
}

void Timeline::add_gate(std::uint64_t number, Event gate) {
  const std::lock_guard guard(lock_);
  drop_done_gates();
  for (std::size_t i = 0; i < gate_count_; ++i) {
    if (same_event(gates_[i].awaited, gate)) return;
  }
  gate_count_ = std::min(gate_count_ + 1, gates_.size());
  gates_[gate_count_ - 1] = {number, gate};
  has_gates_ = true;
}

Timeline::Gates Timeline::gates(std::uint64_t number) {
  Gates open;
  if (!has_gates_.load(acquire)) return open;
  const std::lock_guard guard(lock_);
  drop_done_gates();
  for (std::size_t i = 0, found = 0; i < gate_count_; ++i) {
    if (gates_[i].number <= number) open[found++] = gates_[i].awaited;
  }
  return open;
}

std::string Timeline::running_label() {
  const Labelled* work = running_.exchange(nullptr);
  if (work == nullptr) return "work";
  const auto hand_back = [this](const Labelled* borrowed) { running_ = borrowed; };
  return std::unique_ptr<const Labelled, decltype(hand_back)>(work, hand_back)->label();
}

Event open_manual_event() {
  enter_runtime();
  auto& idle = immortal<IdleManualTimelines>();
  Timeline* timeline = nullptr;
  if (const std::lock_guard guard(idle.lock); !idle.timelines.empty()) {
    timeline = idle.timelines.back();
    idle.timelines.pop_back();
  }
  if (timeline == nullptr) {
    timeline = new Timeline(Device{}, true);
    timeline->publish();
  }
  return timeline->at(timeline->advance());
}

void close_manual_event(Event event, const Failure* failure) {
  Timeline& timeline = *timeline_of(event);
  if (failure != nullptr) timeline.fail(number_of(event), *failure);
  timeline.complete(number_of(event));
  timeline.set_holder(nullptr);
  auto& idle = immortal<IdleManualTimelines>();
  const std::lock_guard guard(idle.lock);
  idle.timelines.push_back(&timeline);
}

}  // namespace runnel::detail
