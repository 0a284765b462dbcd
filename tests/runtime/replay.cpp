#include <atomic>
#include <future>
#include <runnel/runnel.hpp>
#include <thread>

#include "runtime/every_mode.hpp"
#include "support/expect_error.hpp"

namespace {

namespace rn = runnel;
using namespace kernels;

class Replay : public EveryMode {
 protected:
  void SetUp() override { queue.fill(digits, 0).wait(); }

  /// Appends on a queue, and to the expected value.
  rn::Event step_on(const rn::Queue& on, Word digit) {
    expected = expected * 10 + digit;
    return append(on, digits, digit);
  }

  void expect_replayed(std::uint64_t least) const {
    const std::uint64_t replayed = queue.device().counters().replayed_launches - replayed_before;
    if (queue.device().kind() == rn::DeviceKind::host) {
      EXPECT_EQ(replayed, 0U);
    } else {
      EXPECT_GE(replayed, least);
    }
  }

  rn::Replay replay;
  Word expected = 0;
  const std::uint64_t replayed_before = queue.device().counters().replayed_launches;
};
INSTANTIATE_TEST_SUITE_P(, Replay, EveryMode::modes(), EveryMode::name);

TEST_P(Replay, PatchesChangedArgumentsAndKeepsSeveralShapes) {
  for (Word step = 0; step < 100; ++step) {
    replay([&] {
      for (Word k = 0; k < (step % 10 == 9 ? 6 : 4); ++k) step_on(queue, step + k);
    });
    ASSERT_EQ(digits.host_read()[0], expected);
  }
  // A launch thread that still has the lane can spoil a step. One shape alone gives at most 360.
  expect_replayed(83 * 4 + 7 * 6);
}

TEST_P(Replay, HoldsReductionsFillsCopiesAndChangingSizes) {
  const Words ones(3000);
  const Words copy(3000);
  queue.fill(ones, 0);
  queue.fill(copy, 0);
  queue.wait();
  for (Word step = 0; step < 50; ++step) {
    const rn::Index length = step * 60;
    rn::Future<Word> total;
    replay([&] {
      queue.fill(ones.slice(0, length + 1), step);
      queue.copy(copy.slice(0, length + 1), ones.slice(0, length + 1));
      total = sum(queue, copy.slice(0, length + 1));
    });
    ASSERT_EQ(total.get(), step * (length + 1));
    queue.wait();
  }
  expect_replayed(40 * 3);
}

TEST_P(Replay, SpansSeveralQueues) {
  const rn::Queue other = make_queue();
  for (Word step = 0; step < 100; ++step) {
    replay([&] {
      for (Word k = 0; k < 6; ++k) step_on(k % 2 == 0 ? queue : other, step + k);
    });
    if (step % 8 == 0) {
      ASSERT_EQ(digits.host_read()[0], expected);
    }
  }
  EXPECT_EQ(digits.host_read()[0], expected);
  expect_replayed(80 * 6);
}

TEST_P(Replay, LetsWorkGoWhenAnyThreadNeedsIt) {
  for (Word step = 0; step < 24; ++step) {
    replay([&] {
      step_on(queue, 1);
      const rn::Event held = step_on(queue, 2);
      if (step % 4 == 0) {
        std::jthread([&] { held.wait(); }).join();
      } else if (step % 4 == 1) {
        while (!held.done()) std::this_thread::yield();
      } else if (step % 4 == 2) {
        std::jthread([&] { step_on(queue, 3).wait(); }).join();
      } else {
        make_queue().host_task([] {}, {.after = held}).wait();
      }
      EXPECT_TRUE(held.done());
      step_on(queue, 4);
    });
    ASSERT_EQ(digits.host_read()[0], expected);
  }
}

/// Counts in pinned memory, so that the host can watch without a call that would let held work go.
class Tally {
 public:
  explicit Tally(const rn::Queue& queue) : queue_(queue) {
    add();
    const auto access = count.host_write();
    cell_ = access.data();
  }

  rn::Event add() {
    ++added_;
    return mix(queue_, count, zero_, Mode::add_atomically, 1);
  }

  [[nodiscard]] bool catches_up() const {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(20);
    const auto is_level = [&] { return std::atomic_ref(*cell_) == added_; };
    while (!is_level() && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
    return is_level();
  }

  const Words count{1, "count", rn::Memory::pinned};

 private:
  const rn::Queue queue_;
  const Words zero_{1};
  Word* cell_ = nullptr;
  Word added_ = 0;
};

TEST_P(Replay, StartsHeldWorkThoughNobodyWaitsForIt) {
  Tally tally(queue);
  replay([&] { tally.add(); });
  EXPECT_TRUE(tally.catches_up()) << "when the step is left";
  const auto thrower = [&] {
    tally.add();
    throw std::runtime_error("stop");
  };
  EXPECT_THROW(replay(thrower), std::runtime_error);
  EXPECT_TRUE(tally.catches_up()) << "when the step throws";

  const rn::Queue other = make_queue();
  const auto expect_start = [&](const char* when, const auto& call) {
    queue.wait();
    replay([&] {
      call(tally.add());
      EXPECT_TRUE(tally.catches_up()) << when;
    });
  };
  expect_start("when polled once", [](rn::Event held) { (void)held.done(); });
  expect_start("when its data is opened",
               [&](rn::Event) { std::thread([&] { tally.count.host_read(); }).join(); });
  expect_start("when another thread's kernel depends on it", [&](rn::Event held) {
    std::thread([&] { append(other, digits, 1, {.after = held}); }).join();
  });
  expect_start("at a host task", [&](rn::Event) { queue.host_task([] {}); });
  expect_start("at a task", [&](rn::Event) { other.task([](rn::Task&) {}); });
  other.wait();
}

TEST_P(Replay, SendsWhatItHasWhenTheStepThrows) {
  const auto step = [&] {
    replay([&] { step_on(queue, 1); });  // An inner step is part of the outer one.
    step_on(queue, 2);
    throw std::runtime_error("stop");
  };
  for (int repeat = 0; repeat < 3; ++repeat) EXPECT_THROW(replay(step), std::runtime_error);
  EXPECT_EQ(digits.host_read()[0], 121212U);
}

TEST_P(Replay, DoesNotHideAFailure) {
  for (int step = 0; step < 6; ++step) {
    rn::UserEvent input;
    if (step == 4) {
      input.fail(std::make_exception_ptr(std::runtime_error("no input")));
    } else {
      input.trigger();
    }
    replay([&] {
      append(queue, digits, 1);
      append(queue, digits, 2, {.after = input.event()});
      append(queue, digits, 3);
    });
  }
  EXPECT_TRUE(throws_error(rn::ErrorCode::task_failed, "no input", [&] { digits.host_read(); }));
}

TEST(ReplayedEvents, DoNotWaitForWhatOnlyLaterWorkNeeds) {
  const rn::Queue queue(rn::find_device("emulated"));
  const rn::Queue other(queue.device());
  rn::Replay replay;
  for (int step = 0; step < 4; ++step) {
    std::promise<void> finish;
    const rn::Event slow = other.single([until = finish.get_future().share()] { until.wait(); });
    rn::Event first;
    replay([&] {
      first = queue.single([] {});
      queue.single([] {}, {.after = slow});
    });
    EXPECT_TRUE(first.wait_for(std::chrono::seconds(20)));
    finish.set_value();
    queue.wait();
  }
}

}  // namespace
