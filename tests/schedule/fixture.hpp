// A scheduler that a test steps by hand, and the words in which it says what should hold.
#pragma once

#include <gtest/gtest.h>

#include "schedule/manual.hpp"

namespace schedule_test {

constexpr std::size_t mebibyte = 1 << 20;

class Stepped : public testing::Test {
 protected:
  /// Timelines last for ever, and so must all that they refer to.
  struct World {
    ManualBackend backend{64 * mebibyte};
    ManualExecutor executor;
    ManualClock clock;
    Scheduler scheduler{Internal::device(rn::DeviceKind::emulated, max_emulated_devices - 1),
                        backend, executor, clock};
  };

  void TearDown() override {
    clock.on_tick = nullptr;
    for (rn::UserEvent& gate : gates_) {
      if (!gate.event().done()) gate.trigger();
    }
    finish_all();
    for (const Timeline* timeline : backend.timelines) {
      EXPECT_EQ(timeline->completed(), timeline->submitted()) << "some work was never released";
    }
  }

  Lane& in_order_lane() { return scheduler.lanes().take({}, true, true); }
  rn::UserEvent& gate() { return gates_.emplace_back(); }

  static std::unique_ptr<Work> kernel(const rn::Events& after = {}, int which = 0) {
    static constexpr std::array<KernelCode, 4> codes{};
    auto work = std::make_unique<Work>();
    work->action = Kernel{&codes.at(which)};
    work->depend_on(after);
    return work;
  }

  /// To a Lane or a LaneSet.
  template <class Target>
  static Event submit(Target& target, std::unique_ptr<Work> work = kernel(), Batch* batch = nullptr,
                      rn::Submission submission = rn::Submission::instant) {
    const Placement placement = target.place(std::move(work));
    placement.lane->dispatch(placement, submission, batch);
    return placement.event;
  }

  /// The device ends this command, and those before it on its stream.
  static void finish(Event event) {
    ASSERT_TRUE(has_reached(Stage::released, event));
    timeline_of(event)->complete(number_of(event));
  }
  void finish_all() {
    do {
      executor.run_all();
      for (Timeline* timeline : backend.timelines) timeline->complete(timeline->released());
    } while (!executor.is_idle());
  }

  [[nodiscard]] bool is_on_stream(Event event) const { return backend.past_of(event) != nullptr; }
  /// It is on a stream, which will not start it before `earlier` has ended.
  [[nodiscard]] bool is_ordered(Event earlier, Event later) const {
    const Past* past = backend.past_of(later);
    if (past == nullptr) return false;
    const auto known = past->find(timeline_of(earlier));
    return known != past->end() && known->second >= number_of(earlier);
  }
  [[nodiscard]] bool are_concurrent(Event a, Event b) const {
    return is_on_stream(a) && is_on_stream(b) && !is_ordered(a, b) && !is_ordered(b, a);
  }
  /// No thread has it or is about to, and only an event will change that.
  [[nodiscard]] bool is_parked(Event event) const {
    return !is_on_stream(event) && static_cast<Lane*>(timeline_of(event))->owner() == Owner::event;
  }

  World& world = *immortal<std::vector<std::unique_ptr<World>>>().emplace_back(new World());
  ManualBackend& backend = world.backend;
  ManualExecutor& executor = world.executor;
  ManualClock& clock = world.clock;
  Scheduler& scheduler = world.scheduler;

 private:
  std::deque<rn::UserEvent> gates_;
};

}  // namespace schedule_test
