// A program that meets most of what a device can be asked, and a way to run it once for each place
// at which a fault can strike.
#pragma once

#include <gtest/gtest.h>
#include <sys/wait.h>

#include <array>
#include <functional>
#include <runnel/runnel.hpp>
#include <thread>

#include "core/waiting.hpp"
#include "support/child.hpp"
#include "support/effort.hpp"

namespace faults {

namespace rn = runnel;
using namespace std::chrono_literals;
using Numbers = rn::Array<int>;

/// Each stage throws an Error, or else expects the right answer. `Compiler` makes the kernels.
template <class Compiler>
class Program {
 public:
  Program(rn::Device device, rn::Device other) : device_(device), other_(other) {}

  [[nodiscard]] std::vector<std::function<void()>> stages() const {
    return {
        [this] { drop_a_loan(); },  // First, so that it has to make its own lanes.
        [this] { use_queue({}); },
        [this] { use_queue({.order = rn::Order::dataflow, .submission = rn::Submission::worker}); },
        [this] { overwrite_behind_a_slow_writer(); },
        [this] { replay(); },
        [this] { move_around(); },
        [this] { borrow(); },
        [this] { use_plain_memory(); },
        [this] { profile(); }};
  }

 private:
  static constexpr int size = 300;

  template <class Body>
  static rn::Event launch(const rn::Queue& queue, rn::Index count, const Body& body,
                          const rn::LaunchOptions& options = {}) {
    return queue.parallel_for<Body, Compiler>(count, body, options);
  }
  static rn::Event add(const rn::Queue& queue, const Numbers& array, int term,
                       const rn::LaunchOptions& options = {}) {
    const auto body = [=, values = array.write()](rn::Index i) { values[i] += term; };
    return launch(queue, array.size(), body, options);
  }
  static void expect_all(const Numbers& array, int value) {
    EXPECT_EQ(std::ranges::count(array.host_read(), value), array.size());
  }

  void use_queue(const rn::QueueOptions& options) const {
    const rn::Queue queue(device_, options);
    const Numbers array(size);
    rn::UserEvent gate;
    add(queue, array, 1, {.after = gate.event()});
    queue.host_task([values = array.write()] {
      for (int i = 0; i < size; ++i) values[i] *= 10;
    });
    queue.task([values = array.read()](rn::Task&) {});
    add(queue, array, 2);
    gate.trigger();
    expect_all(array, 12);
  }

  /// The last writer follows the first only through the second, which may fail.
  void overwrite_behind_a_slow_writer() const {
    const Numbers array(size);
    const rn::Event slow = launch(rn::Queue(device_), 1, [values = array.overwrite()](rn::Index) {
      std::this_thread::sleep_for(3ms);
      for (int i = 0; i < size; ++i) values[i] = 1;
    });
    const rn::Queue second(device_);
    add(second, array, 1);
    launch(rn::Queue(device_), size, [values = array.overwrite()](rn::Index i) { values[i] = 7; });
    slow.wait();
    expect_all(array, 7);
  }

  void replay() const {
    const std::array queues{rn::Queue(device_), rn::Queue(device_)};
    const Numbers array(size);
    rn::Replay replay;
    for (int step = 1; step <= 4; ++step) {
      replay([&] {
        for (const int turn : {0, 0, 1}) add(queues[turn], array, step);
      });
    }
    expect_all(array, 30);
  }

  void move_around() const {
    for (const rn::Memory memory : {rn::Memory::mirrored, rn::Memory::managed}) {
      Numbers array(size, "moved", memory);
      add(rn::Queue(device_), array, 1);
      array.evict(device_);
      add(rn::Queue(other_), array.slice(0, 100), 2);
      add(rn::Queue(device_), array.slice(100, size), 2);
      array.resize(200);
      expect_all(array, 3);
    }
  }

  void borrow() const {
    std::vector<int> own(size, 5);
    const Numbers array = Numbers::borrow(own.data(), size, rn::Device{}, {});
    const rn::Queue queue = rn::Queue::borrow(nullptr, device_);
    add(queue, array, 1);
    array.device_read(queue);
    array.give_back().wait();
    EXPECT_EQ(std::ranges::count(own, 6), size);
  }

  /// No error can be thrown there, but the memory must be out of use afterwards.
  void drop_a_loan() const {
    const rn::Queue queue(other_);
    const auto free = [&](void* memory) { queue.free(memory); };
    const std::unique_ptr<void, decltype(free)> plain(queue.allocate(sizeof(int)), free);
    rn::Event written;
    {
      const auto array = Numbers::borrow(static_cast<int*>(plain.get()), 1, other_, queue.mark());
      written = rn::Queue(rn::Device{}).host_task([values = array.overwrite()] {
        std::this_thread::sleep_for(1ms);
        values[0] = 1;
      });
    }
    EXPECT_TRUE(written.done());
  }

  void use_plain_memory() const {
    const rn::Queue queue(device_);
    const auto free = [&](void* memory) { queue.free(memory); };
    const std::unique_ptr<void, decltype(free)> plain(queue.allocate(64), free);
    const std::unique_ptr<void, decltype(free)> pinned(queue.allocate_pinned(64), free);
    static constexpr std::array<char, 64> pageable{'x'};
    queue.copy(plain.get(), pageable.data(), 64);
    queue.copy(pinned.get(), plain.get(), 64).wait();
    EXPECT_EQ(*static_cast<char*>(pinned.get()), 'x');
  }

  void profile() const {
    rn::Profiler profiler;
    const Numbers array(size);
    add(rn::Queue(device_), array, 4, {.name = "add"});
    expect_all(array, 4);
    EXPECT_EQ(std::ranges::count(profiler.finish(), "add", &rn::ProfileRecord::name), 1);
  }

  rn::Device device_, other_;
};

struct Trial {
  std::vector<std::function<void()>> stages;
  std::function<bool()> has_struck;
  std::string_view words;  ///< Every error names the fault, or the lack of memory.
  bool lasts;              ///< If not, a stage that begins after the fault must succeed.
};

inline void expect_no_memory_in_use(rn::Device device) {
  // Work that a stage left behind holds its arrays for a moment.
  for (int turn = 0; turn < 50'000 && device.counters().bytes_in_use > 0; ++turn) {
    std::this_thread::sleep_for(100us);
  }
  EXPECT_EQ(device.counters().bytes_in_use, 0U) << "on " << device.id();
}

constexpr int not_struck = 3;

/// Ends the process, with `not_struck` if the program was too short for the fault.
[[noreturn]] inline void run(const Trial& trial, std::initializer_list<rn::Device> devices) {
  for (const auto& stage : trial.stages) {
    const bool is_over = trial.has_struck() && !trial.lasts;
    std::fprintf(stderr, "stage %td%s\n", &stage - trial.stages.data(),
                 trial.has_struck() ? ", after the fault" : "");
    try {
      stage();
    } catch (const rn::Error& error) {
      std::fprintf(stderr, "%s\n", error.what());
      // A GPU is given up if it will not say whether its work has ended.
      const bool is_lost = error.code() == rn::ErrorCode::device_lost;
      EXPECT_TRUE(trial.has_struck() && (!is_over || is_lost));
      EXPECT_NE(std::string_view(error.what()).find(trial.words), std::string_view::npos);
    }
  }
  for (const rn::Device device : devices) expect_no_memory_in_use(device);
  // A stage ends at its first error, and other work of it may have failed too.
  rn::detail::await_runnable_work(0s);
  rn::detail::Failure::report_unseen();
  leave_child(trial.has_struck() ? 0 : not_struck);
}

/// Calls `child(n)` in a fresh process for n = 1, 2 and so on, until it is `not_struck`, and
/// returns that n. With a TEST_EFFORT below 1, it leaves some out. TEST_FIRST_SEED is the first n.
template <class Child>
int for_every_place(const Child& child) {
  const int stride = std::max(1, 100 / scaled(100));
  int n = static_cast<int>(test_setting("TEST_FIRST_SEED", 1));
  for (bool struck = true; struck && !testing::Test::HasFailure(); n += stride) {
    const auto ends_well = [&](int status) {
      struck = status == 0;
      return struck || (WIFEXITED(status) && WEXITSTATUS(status) == not_struck);
    };
    EXPECT_EXIT((alarm(30), child(n)), ends_well, "") << "with a fault at " << n;
  }
  std::printf("Tried faults up to place %d\n", n - stride);
  return n - stride;
}

}  // namespace faults
