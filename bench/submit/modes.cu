// Submission through a launch thread, and the choice between that and the caller.
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <thread>
#include <vector>

#include "submit/counter.hpp"
#include "submit/raw_launches.hpp"

namespace bench {
namespace {

using runnel::Submission;

Measurement callers_time() {
  constexpr int burst = 200;
  Counter counter({.submission = Submission::worker});
  RawLaunches raw;
  const auto round = [&] {
    const double time = seconds([&] {
      for (int i = 0; i < burst; ++i) counter.add();
    });
    counter.confirm();
    return 1e6 * time / burst;
  };
  return alternate(201, round, [&] { return raw.burst(burst); });
}

Measurement end_to_end() {
  constexpr int length = 100'000;
  Counter counter({.submission = Submission::worker});
  RawLaunches raw;
  return alternate(
      5, [&] { return counter.chain(length); }, [&] { return raw.chain(length); });
}

/// About two microseconds of arithmetic.
void host_work() {
  volatile double value = 1;
  for (int i = 0; i < 400; ++i) value = value * 0.5 + 1;
}

Measurement automatic(bool every_core_busy) {
  cpu_set_t cores;
  sched_getaffinity(0, sizeof cores, &cores);
  std::vector<std::jthread> rivals;
  while (every_core_busy && static_cast<int>(rivals.size()) + 1 < CPU_COUNT(&cores)) {
    rivals.emplace_back([](const std::stop_token& stop) {
      while (!stop.stop_requested()) host_work();
    });
  }
  const auto round_under = [](Submission submission) -> Round {
    return [counter = std::make_shared<Counter>(runnel::QueueOptions{.submission = submission})] {
      constexpr int length = 20'000;
      return counter->timed(length, [&] {
        for (int i = 0; i < length; ++i) {
          counter->add();
          host_work();
        }
      });
    };
  };
  const Measurement all =
      alternate(5, round_under(Submission::automatic), round_under(Submission::batched),
                round_under(Submission::worker));
  const double worker = all.floor.value_or(all.baseline);
  return {all.runnel,
          std::min(all.baseline, worker),
          {},
          worker < all.baseline ? "worker is the better" : "batched is the better",
          all.spread};
}

const Registration cases({
    {"submit.worker", "us", 0.10,
     "the caller's time in bursts of 200 under Submission::worker, against <<<>>>", Needs::gpu,
     callers_time},
    {"submit.worker.end_to_end", "us", 1.0, "submit.chain under Submission::worker", Needs::gpu,
     end_to_end},
    {"submit.automatic.spare", "us", 1.10,
     "a chain with host work between launches, against the better of batched and worker",
     Needs::gpu, [] { return automatic(false); }},
    {"submit.automatic.busy", "us", 1.10, "the same, with a busy thread on every other core",
     Needs::gpu, [] { return automatic(true); }},
});

}  // namespace
}  // namespace bench
