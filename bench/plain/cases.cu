// Code as a newcomer writes it: lambdas, fresh views, a default queue, no Replay and no setting.
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <runnel/queue.hpp>
#include <runnel/task.hpp>
#include <utility>

#include "harness/case.hpp"
#include "plain/by_hand.hpp"

namespace bench::plain {

namespace rn = runnel;
using Arrays = std::vector<rn::Array<Word>>;

template <int Which>
void submit_loop(const rn::Queue& queue, const Arrays& arrays, Word step) {
  auto to = arrays[Which % 3].write();
  auto next = arrays[(Which + 1) % 3].read();
  auto last = arrays[(Which + 2) % 3].read();
  queue.parallel_for(points, [=] RUNNEL_FN(rn::Index index) {
    const int i = static_cast<int>(index);
    to[i] = update(Which, to[i], next[i], last[following(i)], i, step);
  });
}

void submit_foreign(const rn::Queue& queue, const Arrays& arrays, int which, Word step) {
  auto to = arrays[which % 3].write();
  auto next = arrays[(which + 1) % 3].read();
  auto last = arrays[(which + 2) % 3].read();
  queue.task([=](rn::Task& task) {
    launch_loop(which, to.data(), next.data(), last.data(), step, task.stream());
  });
}

void submit_many(const rn::Queue& queue, const Arrays& arrays) {
  auto to = arrays[0].write();
  auto a = arrays[1].read(), b = arrays[2].read(), c = arrays[3].read(), d = arrays[4].read();
  auto e = arrays[5].read(), f = arrays[6].read(), g = arrays[7].read(), h = arrays[8].read();
  auto j = arrays[9].read(), k = arrays[10].read(), l = arrays[11].read();
  queue.parallel_for(points, [=] RUNNEL_FN(rn::Index i) {
    to[i] += 1 + a[i] + b[i] + c[i] + d[i] + e[i] + f[i] + g[i] + h[i] + j[i] + k[i] + l[i];
  });
}

void submit_slow(const rn::Queue& queue, const Arrays& arrays, std::uint64_t nanoseconds) {
  auto to = arrays[0].write();
  queue.single([=] RUNNEL_FN() {
    take_time(nanoseconds);
    ++to[0];
  });
}

namespace {

constexpr int rounds = 9;

template <int... Which>
auto list_submitters(std::integer_sequence<int, Which...> /*all*/) {
  return std::array{submit_loop<Which>...};
}

/// As ByHand.
class WithRunnel {
 public:
  explicit WithRunnel(int count) {
    for (int index = 0; index < count; ++index) arrays.emplace_back(points);
  }

  template <class Work>
  double timed(Work work) {
    for (const auto& array : arrays) queue.fill(array, 0);
    queue.wait();
    sum_of_reads_ = 0;
    return seconds([&] {
      work();
      queue.wait();
    });
  }

  double launch(const Program& program) {
    const auto submitters = list_submitters(std::make_integer_sequence<int, loops>());
    return timed([&] {
      for (Word step = 0; step < program.steps.size(); ++step) {
        bool is_foreign = program.has_foreign_kernel;
        for (const int which : program.steps[step]) {
          std::exchange(is_foreign, false) ? submit_foreign(queue, arrays, which, step)
                                           : submitters[which](queue, arrays, step);
        }
        if (program.reads) sum_of_reads_ += arrays[0].slice(0, 1).host_read()[0];
      }
    });
  }

  [[nodiscard]] Outcome outcome() const {
    Outcome outcome{{}, sum_of_reads_};
    for (int index = 0; index < 3; ++index) {
      const auto values = arrays[index].host_read();
      outcome.arrays[index].assign(values.begin(), values.end());
    }
    return outcome;
  }

  const rn::Queue queue{gpu()};
  Arrays arrays;

 private:
  Word sum_of_reads_ = 0;
};

Outcome run_serially(const Program& program) {
  Outcome outcome;
  outcome.arrays.fill(std::vector<Word>(points));
  for (Word step = 0; step < program.steps.size(); ++step) {
    for (const int which : program.steps[step]) {
      Word* to = outcome.arrays[which % 3].data();
      const Word* next = outcome.arrays[(which + 1) % 3].data();
      const Word* last = outcome.arrays[(which + 2) % 3].data();
      for (int i = 0; i < points; ++i) {
        to[i] = update(which, to[i], next[i], last[following(i)], i, step);
      }
    }
    if (program.reads) outcome.sum_of_reads += outcome.arrays[0][0];
  }
  return outcome;
}

/// A round of `run`, in microseconds for each of so many kernels.
template <class Side, class Run>
Round checked(const Side& side, const Outcome& expected, std::size_t kernels, Run run) {
  return [&side, &expected, kernels, run] {
    const double time = run();
    require(side.outcome() == expected, "the arrays are as a serial run leaves them");
    return 1e6 * time / static_cast<double>(kernels);
  };
}

Measurement steps(Program program, bool shuffles = false) {
  std::mt19937 random(1);
  program.steps.resize(2000);
  for (auto& order : program.steps) {
    std::iota(order.begin(), order.end(), 0);
    if (shuffles) std::ranges::shuffle(order, random);
  }
  const Outcome expected = run_serially(program);
  const std::size_t kernels = program.steps.size() * loops;
  WithRunnel ours(3);
  ByHand theirs;
  const Round as_graphs =
      checked(theirs, expected, kernels, [&] { return theirs.launch_as_graphs(program); });
  return alternate(rounds, checked(ours, expected, kernels, [&] { return ours.launch(program); }),
                   checked(theirs, expected, kernels, [&] { return theirs.launch(program); }),
                   program.has_foreign_kernel ? nullptr : as_graphs);
}

/// The process starts again on one core, as it would under a launcher that binds it.
Measurement one_core() {
  cpu_set_t cores;
  require(sched_getaffinity(0, sizeof cores, &cores) == 0, "the affinity mask can be read");
  if (CPU_COUNT(&cores) == 1) return steps({});
  CPU_ZERO(&cores);
  CPU_SET(sched_getcpu(), &cores);
  require(sched_setaffinity(0, sizeof cores, &cores) == 0, "the affinity mask can be set");
  execl("/proc/self/exe", "runnel-bench", "--run-here", "plain.one_core", nullptr);
  throw std::runtime_error("the benchmark cannot start itself again");
}

Measurement twelve_arrays() {
  constexpr int times = 20'000;
  Outcome expected = run_serially({});
  std::ranges::fill(expected.arrays[0], times);
  WithRunnel ours(many_arrays);
  ByHand theirs;
  const auto submit = [&] {
    for (int time = 0; time < times; ++time) submit_many(ours.queue, ours.arrays);
  };
  return alternate(rounds, checked(ours, expected, times, [&] { return ours.timed(submit); }),
                   checked(theirs, expected, times, [&] { return theirs.add_many_arrays(times); }));
}

Measurement lone_launch() {
  constexpr int times = 500;
  static constexpr std::chrono::nanoseconds length = std::chrono::microseconds(100);
  const auto own_work = [] {
    const auto end = std::chrono::steady_clock::now() + length;
    while (std::chrono::steady_clock::now() < end) continue;
  };
  Outcome expected = run_serially({});
  expected.arrays[0][0] = times;
  WithRunnel ours(3);
  ByHand theirs;
  const auto submit = [&] {
    for (int time = 0; time < times; ++time) {
      submit_slow(ours.queue, ours.arrays, length.count());
      own_work();
      ours.queue.wait();
    }
  };
  const auto by_hand = [&] { return theirs.launch_alone(times, length.count(), own_work); };
  return alternate(rounds, checked(ours, expected, times, [&] { return ours.timed(submit); }),
                   checked(theirs, expected, times, by_hand));
}

const Registration cases({
    {"plain.steps", "us", 0.45,
     "each kernel of a repeated step of twelve lambdas over 4,096 points, against <<<>>>; by hand "
     "is a patched graph with programmatic edges",
     Needs::gpu, [] { return steps({}); }},
    {"plain.one_core", "us", 0.60, "plain.steps in a process that is confined to one core",
     Needs::gpu, one_core},
    {"plain.irregular", "us", 0.65, "plain.steps with each step's loops in random order",
     Needs::gpu, [] { return steps({}, true); }},
    {"plain.host_reads", "us", 0.75, "plain.steps with one value read by the host after each step",
     Needs::gpu, [] { return steps({.reads = true}); }},
    {"plain.with_task", "us", 0.70, "plain.steps with one loop of each step launched by a task",
     Needs::gpu, [] { return steps({.has_foreign_kernel = true}); }},
    {"plain.twelve_arrays", "us", 0.70, "a repeated lambda that captures twelve views", Needs::gpu,
     twelve_arrays},
    {"plain.lone_launch", "us", 1.05,
     "a kernel of 100 us, 100 us of the caller's own work, and a wait", Needs::gpu, lone_launch},
});

}  // namespace
}  // namespace bench::plain
