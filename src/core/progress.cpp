#include "core/progress.hpp"

#include "core/small_vector.hpp"

namespace runnel::detail {
namespace {

int index_of(Stage stage) { return static_cast<int>(stage); }

}  // namespace

void Progress::update_wanted() {
  for (int stage = 0; stage < 2; ++stage) {
    const std::uint64_t first = listeners_[stage].empty() ? never : listeners_[stage][0].number;
    wanted_[stage] = std::min(first, sleepers_want_[stage]);
    if (stage == index_of(Stage::done)) first_awaited_ = first;
  }
}

bool Progress::add_listener(Stage stage, std::uint64_t number, Listener& listener) {
  const Guard guard(lock_);
  std::atomic<std::uint64_t>& wanted = wanted_[index_of(stage)];
  wanted = std::min(wanted.load(), number);
  const bool reached = has_reached(stage, number);
  if (!reached) {
    auto& heap = listeners_[index_of(stage)];
    heap.push_back({number, &listener});
    std::push_heap(heap.begin(), heap.end());
  }
  update_wanted();
  return !reached;
}

void Progress::sleep(Stage stage, std::uint64_t number, Clock::duration at_most) {
  const std::uint32_t epoch = bell_.epoch();
  {
    const Guard guard(lock_);
    std::uint64_t& want = sleepers_want_[index_of(stage)];
    want = std::min(want, number);
    update_wanted();
  }
  if (!has_reached(stage, number)) bell_.sleep(epoch, at_most);
}

void Progress::notify() {
  SmallVector<Listener*, 16> due;
  bool wake = false;
  {
    const Guard guard(lock_);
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

}  // namespace runnel::detail
