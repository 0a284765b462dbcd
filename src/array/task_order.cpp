#include "array/task_order.hpp"

#include <utility>

#include "core/errors.hpp"
#include "core/this_thread.hpp"

namespace runnel::detail {

/// The array's lock guards `overtaken` and the links in the array's list.
struct HeldArray : Recycled {
  struct Elements {
    Index begin, end;
    [[nodiscard]] bool meets(Elements other) const {
      return begin < other.end && other.begin < end;
    }
  };
  struct Write {
    Elements elements;
    bool is_shared;
  };

  HeldArray(const TaskOrder& holder, const Work& holders_work, const RawArray& handle)
      : task(holder),
        work(holders_work),
        array(*Internal::state(handle)),
        elements{Internal::first(handle), Internal::first(handle) + handle.size()} {}

  void link_after(HeldArray* before) RUNNEL_REQUIRES(array.lock) {
    earlier = before;
    later = std::exchange(earlier == nullptr ? array.first_held : earlier->later, this);
    (later == nullptr ? array.last_held : later->earlier) = this;
  }
  void unlink() RUNNEL_REQUIRES(array.lock) {
    if (!std::exchange(is_linked, false)) return;
    (earlier == nullptr ? array.first_held : earlier->later) = later;
    (later == nullptr ? array.last_held : later->earlier) = earlier;
  }
  void overtake(Write write) {
    array.lock.assume_held();
    Elements& written = write.elements;
    overtaken.erase_if([&](Write other) {
      const Elements known = other.elements;
      if (other.is_shared != write.is_shared) return false;
      if (known.end < written.begin || written.end < known.begin) return false;
      written = {std::min(known.begin, written.begin), std::max(known.end, written.end)};
      return true;
    });
    overtaken.push_back(write);
    const bool covers_all = written.begin <= elements.begin && elements.end <= written.end;
    if (covers_all && !write.is_shared) unlink();
  }

  const TaskOrder& task;
  const Work& work;
  ArrayState& array;
  const Elements elements;
  HeldArray* next_of_task = nullptr;

  SmallVector<Write, 1> overtaken;  // Later writes. Those of one kind are disjoint.
  bool is_linked = true;
  HeldArray* earlier = nullptr;  // The list is in the order of the tasks' roots.
  HeldArray* later = nullptr;
};

template <class Visit>
void TaskOrder::for_each_running_hold(const ArrayState& array, Visit visit) {
  const TaskOrder* const task = this_thread_state().task;
  if (task == nullptr) return;
  for (const HeldArray* held = task->held_; held != nullptr; held = held->next_of_task) {
    if (&held->array == &array) visit(*held);
  }
}

TaskOrder::~TaskOrder() {
  while (held_ != nullptr) {
    const std::unique_ptr<HeldArray> held(std::exchange(held_, held_->next_of_task));
    {
      const Guard guard(held->array.lock);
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
  const Guard guard(held->array.lock);
  HeldArray* before = held->array.last_held;
  while (before != nullptr && before->task.position_.root_time() > position_.root_time()) {
    before = before->earlier;
  }
  held->link_after(before);
  // A write that comes after the parent comes after its children too.
  for_each_running_hold(held->array, [&](const HeldArray& parents) {
    for (const HeldArray::Write write : parents.overtaken) held->overtake(write);
  });
}

bool TaskOrder::running_task_holds(const ArrayState& array) {
  bool holds = false;
  for_each_running_hold(array, [&](const HeldArray& /*held*/) { holds = true; });
  return holds;
}

void TaskOrder::note_write(const Use& write, const Work& writer) {
  write.array->lock.assume_held();
  const TaskOrder* const author = this_thread_state().task;
  const HeldArray::Elements written{write.begin, write.end};
  for (HeldArray* next = write.array->first_held; next != nullptr;) {
    HeldArray& held = *std::exchange(next, next->later);
    const SerialPosition& holder = held.task.position_;
    if (author != nullptr && author->position_.root_time() < holder.root_time()) break;
    if (&held.work == &writer || !held.elements.meets(written)) continue;
    if (author == nullptr || holder.precedes(author->position_)) {
      held.overtake({written, write.access == Access::write_shared});
    }
  }
}

void TaskOrder::check_turn(const Use& use) {
  for_each_running_hold(*use.array, [&](const HeldArray& held) {
    for (const HeldArray::Write write : held.overtaken) {
      if (!write.elements.meets({use.begin, use.end})) continue;
      if (write.is_shared && use.access == Access::write_shared) continue;
      throw_error(ErrorCode::invalid_state,
                  "a task holds {} by value, and work that was submitted after the task writes it "
                  "first; capture a view, from read() or write(), which keeps the task's place",
                  describe_array(use.array->name()));
    }
  });
}

}  // namespace runnel::detail
