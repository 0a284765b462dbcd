// What holds for tasks on every device.
#include <gtest/gtest.h>

#include <numeric>
#include <stdexcept>
#include <vector>

#include "runnel/queue.hpp"
#include "runnel/replay.hpp"
#include "support/child.hpp"
#include "support/expect_error.hpp"

namespace foreign_test {
namespace {

using namespace runnel;
using testing::IsSubstring;

bool on_gpu() { return default_device().is_gpu(); }

TEST(Task, KnowsItsDeviceAndCountsAsALaunch) {
  const Queue queue;
  const std::uint64_t launches = queue.device().counters().launches;
  int runs = 0;
  queue.task([&](Task& task) {
    ++runs;
    EXPECT_EQ(task.device(), queue.device());
    EXPECT_EQ(task.stream() != nullptr, on_gpu());
  });
  queue.wait();
  EXPECT_EQ(runs, 1);
  EXPECT_EQ(queue.device().counters().launches, launches + 1);
}

TEST(Task, BodiesOfOneQueueRunInOrder) {
  for (const Submission submission : {Submission::instant, Submission::worker}) {
    const Queue queue(default_device(), {.submission = submission});
    UserEvent gate;
    std::vector<int> seen, expected(400);
    std::iota(expected.begin(), expected.end(), 0);
    for (const int turn : expected) {
      if (turn == 100) queue.depend_on(gate.event());
      if (turn == 200) gate.trigger();
      queue.task([&seen, turn](Task&) { seen.push_back(turn); },
                 {.completion = static_cast<Completion>(turn % 4)});
    }
    queue.wait();
    EXPECT_EQ(seen, expected);
  }
}

TEST(Task, UsesItsViewsDirectlyOffAGpu) {
  if (on_gpu()) GTEST_SKIP() << "the views hold device pointers";
  const Queue queue(default_device(), {.order = Order::dataflow});
  const Array<int> digits(1);
  const View<int> value = digits.write();
  for (int digit = 1; digit <= 6; digit += 2) {
    queue.task([=](Task&) { value[0] = value[0] * 10 + digit; });
    queue.host_task([=] { value[0] = value[0] * 10 + digit + 1; });
  }
  EXPECT_EQ(digits.host_read()[0], 123456);
}

TEST(Task, AnExceptionFailsItByNameAndSkipsWhatFollows) {
  const Queue queue;
  const Array<int> result(1);
  bool ran = false;
  queue.task([out = result.overwrite()](Task&) { throw Error(ErrorCode::unsupported, "no luck"); },
             {.name = "solve"});
  queue.task([&](Task&) { ran = true; });
  EXPECT_EQ(message_of(ErrorCode::task_failed, [&] { queue.wait(); }),
            "task 'solve' failed: no luck");
  EXPECT_FALSE(ran);
  EXPECT_THROW((void)result.host_read(), Error);
  queue.task([&](Task&) { ran = true; }).wait();
  EXPECT_TRUE(ran);
}

TEST(Task, MaySubmitButCannotWaitForItself) {
  const Queue queue, other;
  int ran = 0;
  queue
      .task([&](Task&) {
        other.task([&](Task&) { ++ran; }).wait();
        queue.task([&](Task&) { ++ran; });
        EXPECT_PRED_FORMAT2(IsSubstring, "would never end",
                            message_of(ErrorCode::invalid_state, [&] { queue.wait(); }));
      })
      .wait();
  queue.wait();
  EXPECT_EQ(ran, 2);
}

TEST(Task, IsNeverReplayed) {
  const Queue queue;
  const std::uint64_t replayed = queue.device().counters().replayed_launches;
  Replay replay;
  int ran = 0;
  for (int step = 0; step < 5; ++step) {
    replay([&] {
      for (int task = 0; task < 3; ++task) queue.task([&](Task&) { ++ran; });
    });
  }
  queue.wait();
  EXPECT_EQ(ran, 15);
  EXPECT_EQ(queue.device().counters().replayed_launches, replayed);
}

TEST(Task, RefusesWhatMakesNoSense) {
  const auto nothing = [](Task&) {};
  EXPECT_EQ(message_of(ErrorCode::invalid_argument,
                       [&] { Queue().task(nothing, {.completion = static_cast<Completion>(9)}); }),
            "task: 9 is not a Completion");
  with_setting("RUNNEL_CHECK", "stream", [&] {
    EXPECT_PRED_FORMAT2(IsSubstring, "streams, sync",
                        message_of(ErrorCode::invalid_argument, [&] { Queue().task(nothing); }));
  });
}

}  // namespace
}  // namespace foreign_test
