#include "array/task_order.hpp"

#include <utility>

#include "core/errors.hpp"
#include "core/this_thread.hpp"

namespace runnel::detail {
namespace {

/// Even. Only a task that holds arrays moves it on, and takes the odd number between, so that other
/// submissions need no locked instruction.
alignas(cache_line) std::atomic<std::uint64_t> submission_clock = 2;

}  // namespace

/// The array's lock guards `overtaken` and the links in the array's list.
struct HeldArray : Recycled {
  struct Elements {
    Index begin, end;
    [[nodiscard]] bool meets(Elements other) const {
      return begin < other.end && other.begin < end;
    }
  };

  HeldArray(const TaskOrder& holder, const Work& holders_work, const RawArray& handle)
      : task(holder),
        work(holders_work),
        array(*Internal::state(handle)),
        elements{Internal::first(handle), Internal::first(handle) + handle.size()} {}

  void link_after(HeldArray* before) {
    earlier = before;
    later = std::exchange(earlier == nullptr ? array.first_held : earlier->later, this);
    (later == nullptr ? array.last_held : later->earlier) = this;
  }
  void unlink() {
    if (!std::exchange(is_linked, false)) return;
    (earlier == nullptr ? array.first_held : earlier->later) = later;
    (later == nullptr ? array.last_held : later->earlier) = earlier;
  }
  void overtake(Elements written) {
    overtaken.erase_if([&](Elements known) {
      if (known.end < written.begin || written.end < known.begin) return false;
      written = {std::min(known.begin, written.begin), std::max(known.end, written.end)};
      return true;
    });
    overtaken.push_back(written);
    if (written.begin <= elements.begin && elements.end <= written.end) unlink();
  }

  const TaskOrder& task;
  const Work& work;
  ArrayState& array;
  const Elements elements;
  HeldArray* next_of_task = nullptr;

  SmallVector<Elements, 1> overtaken;  // Disjoint.
  bool is_linked = true;
  HeldArray* earlier = nullptr;  // The list is in the order of the tasks' roots.
  HeldArray* later = nullptr;
};

TaskOrder::TaskOrder(bool holds_arrays)
    : own_(holds_arrays ? submission_clock.fetch_add(2) + 1 : submission_clock.load()),
      root_(own_) {
  if (const TaskOrder* parent = this_thread_state().task) {
    parent_ = parent->own_;
    root_ = parent->root_;
  }
}

TaskOrder::~TaskOrder() {
  while (held_ != nullptr) {
    const std::unique_ptr<HeldArray> held(std::exchange(held_, held_->next_of_task));
    {
      const std::lock_guard guard(held->array.lock);
      held->unlink();
    }
    held->array.release();
  }
}

void TaskOrder::hold(const RawArray& array, const Work& work) {
  array.check_current(Access::write);
  auto* held = new HeldArray(*this, work, array);
  held->next_of_task = std::exchange(held_, held);
  held->array.retain();
  const std::lock_guard guard(held->array.lock);
  HeldArray* before = held->array.last_held;
  while (before != nullptr && before->task.root_ > root_) before = before->earlier;
  held->link_after(before);
}

bool TaskOrder::precedes(const TaskOrder* writer) const {
  if (writer == nullptr) return true;
  if (writer->root_ != root_) return writer->root_ > root_;
  return writer->own_ == parent_ || (writer->parent_ == parent_ && writer->own_ > own_);
}

void TaskOrder::note_write(ArrayState& array, Index begin, Index end, const Work& writer) {
  const TaskOrder* const author = this_thread_state().task;
  for (HeldArray* next = array.first_held; next != nullptr;) {
    HeldArray& held = *std::exchange(next, next->later);
    if (author != nullptr && author->root_ < held.task.root_) break;
    if (&held.work != &writer && held.elements.meets({begin, end}) && held.task.precedes(author)) {
      held.overtake({begin, end});
    }
  }
}

void TaskOrder::check_turn(const ArrayState& array, Index begin, Index end) {
  const TaskOrder* const task = this_thread_state().task;
  if (task == nullptr) return;
  for (const HeldArray* held = task->held_; held != nullptr; held = held->next_of_task) {
    if (&held->array != &array) continue;
    for (const HeldArray::Elements written : held->overtaken) {
      if (!written.meets({begin, end})) continue;
      throw_error(ErrorCode::invalid_state,
                  "a task holds {} by value, and work that was submitted after the task writes it "
                  "first; capture a view, from read() or write(), which keeps the task's place",
                  describe_array(array.name()));
    }
  }
}

}  // namespace runnel::detail
