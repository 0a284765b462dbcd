// The cost of a launch on the calling thread.
#include <array>
#include <runnel/replay.hpp>
#include <thread>
#include <vector>

#include "submit/counter.hpp"
#include "submit/raw_launches.hpp"

namespace bench {
namespace {

namespace rn = runnel;
using Count = std::uint64_t;

constexpr int chain_length = 100'000;
constexpr int rounds = 5;

struct AddArrays {
  RUNNEL_FN void operator()() const { counter[0] += 1 + a[0] + b[0] + c[0]; }

  rn::View<Count> counter;
  rn::View<const Count> a, b, c;
};

void submit_functor(const rn::Queue& queue, const AddArrays& body) { queue.single(body); }

void submit_lambda(const rn::Queue& queue, const AddArrays& body) {
  const auto& counter = body.counter;
  const auto &a = body.a, &b = body.b, &c = body.c;
  queue.single([=] RUNNEL_FN() { counter[0] += 1 + a[0] + b[0] + c[0]; });
}

Measurement chain() {
  Counter counter;
  RawLaunches raw;
  return alternate(
      rounds, [&] { return counter.chain(chain_length); }, [&] { return raw.chain(chain_length); },
      [&] { return raw.overlapped_chain(chain_length); });
}

Measurement chain_with_arrays(rn::Order order, void (*submit)(const rn::Queue&, const AddArrays&)) {
  const rn::Queue queue(gpu(), {.order = order});
  const rn::Array<Count> counter(1), a(1), b(1), c(1);
  const AddArrays body{counter.write(), a.read(), b.read(), c.read()};
  Count expected = 0;
  RawLaunches raw;
  const auto round = [&] {
    const double time = seconds([&] {
      for (int i = 0; i < chain_length; ++i) submit(queue, body);
      queue.wait();
    });
    expected += chain_length;
    require(counter.host_read()[0] == expected, "Runnel's counter is right");
    return 1e6 * time / chain_length;
  };
  return alternate(rounds, round, [&] { return raw.chain_with_arrays(chain_length); });
}

Measurement replay() {
  constexpr int steps = 2000;
  Counter counter;
  rn::Replay replay;
  RawLaunches raw;
  const auto submit = [&] {
    for (int step = 0; step < steps; ++step) {
      replay([&] {
        for (int i = 0; i < RawLaunches::step_length; ++i) counter.add(step);
      });
    }
  };
  return alternate(
      rounds, [&] { return counter.timed(steps * RawLaunches::step_length, submit); },
      [&] { return raw.steps(steps); }, [&] { return raw.graph_steps(steps); });
}

Measurement round_trip() {
  constexpr int trips = 5000;
  Counter counter;
  RawLaunches raw;
  const auto submit = [&] {
    for (int i = 0; i < trips; ++i) {
      counter.add();
      counter.queue.wait();
    }
  };
  return alternate(
      rounds, [&] { return counter.timed(trips, submit); }, [&] { return raw.round_trips(trips); });
}

template <class Launcher>
Round from_four_threads(std::array<Launcher, 4>& launchers) {
  return [&launchers] {
    constexpr int each = 10'000;
    const double time = seconds([&] {
      std::vector<std::jthread> threads;
      for (Launcher& launcher : launchers) threads.emplace_back([&] { launcher.chain(each); });
    });
    return 1e6 * time / (4 * each);
  };
}

Measurement threads() {
  std::array<Counter, 4> counters{Counter(), Counter(), Counter(), Counter()};
  std::array<RawLaunches, 4> raw;
  return alternate(rounds, from_four_threads(counters), from_four_threads(raw));
}

const Registration cases({
    {"submit.chain", "us", 0.95,
     "100,000 dependent one-thread kernels, end to end, against <<<>>> on one stream; by hand is "
     "programmatic dependent launch",
     Needs::gpu, chain},
    {"submit.chain_arrays", "us", 1.0, "submit.chain with four tracked arrays in a functor",
     Needs::gpu, [] { return chain_with_arrays(rn::Order::in_order, submit_functor); }},
    {"submit.chain_lambda", "us", 1.0, "submit.chain_arrays with a RUNNEL_FN lambda made each time",
     Needs::gpu, [] { return chain_with_arrays(rn::Order::in_order, submit_lambda); }},
    {"submit.dataflow", "us", 1.05, "submit.chain_arrays on a dataflow queue", Needs::gpu,
     [] { return chain_with_arrays(rn::Order::dataflow, submit_functor); }},
    {"submit.replay", "us", 0.40,
     "steps of 20 kernels whose arguments all change, end to end, against <<<>>>; by hand is a "
     "patched graph with programmatic edges",
     Needs::gpu, replay},
    {"submit.round_trip", "us", 1.05, "one kernel and a wait, against <<<>>> and a stream wait",
     Needs::gpu, round_trip},
    {"submit.threads", "us", 1.05, "four threads with a queue each, against a stream each",
     Needs::gpu, threads},
});

}  // namespace
}  // namespace bench
