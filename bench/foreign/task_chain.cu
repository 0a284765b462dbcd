// Chains of tasks around one foreign kernel, and the price of profiling.
#include "harness/case.hpp"
#include "harness/cuda_check.hpp"
#include "runnel/runnel.hpp"

namespace bench {
namespace {

constexpr int chain_length = 100'000;
constexpr int rounds = 5;

__global__ void add_one(int* counter) { *counter += 1; }

/// Microseconds for each link, end to end.
template <class Link, class Wait>
double time_chain(int* counter, Link link, Wait wait) {
  const int before = read_back(counter);
  const double taken = seconds([&] {
    for (int index = 0; index < chain_length; ++index) link();
    wait();
  });
  require(read_back(counter) - before == chain_length, "each kernel ran once, after the last");
  return taken * 1e6 / chain_length;
}

Round raw_chain(int* counter, cudaStream_t stream) {
  return [=] {
    return time_chain(
        counter, [=] { add_one<<<1, 1, 0, stream>>>(counter); },
        [=] { check(cudaStreamSynchronize(stream)); });
  };
}

/// CUPTI slows plain launches too, so the baseline has all its rounds before CUPTI is loaded.
Measurement baseline_first(const Round& runnel, const Round& baseline) {
  const auto typical = [](const Round& round) {
    round();
    std::vector<double> figures(rounds);
    for (double& figure : figures) figure = round();
    return median(figures);
  };
  const double plain = typical(baseline);
  return {typical(runnel), plain};
}

Measurement task_chain(runnel::Completion completion) {
  const auto counter = device_memory<int>(1);
  const OwnedStream stream = make_stream();
  const runnel::Queue queue(gpu());
  const auto body = [count = counter.get()](runnel::Task& task) {
    add_one<<<1, 1, 0, task.stream()>>>(count);
  };
  const Round tasks = [&] {
    return time_chain(
        counter.get(), [&] { queue.task(body, {.completion = completion}); },
        [&] { queue.wait(); });
  };
  const Round raw = raw_chain(counter.get(), stream.get());
  if (completion != runnel::Completion::observed) return alternate(rounds, tasks, raw);
  const Measurement measured = baseline_first(tasks, raw);
  require(queue.device().counters().device_wide_waits == 0, "CUPTI was there to observe");
  return measured;
}

struct AddOne {
  RUNNEL_FN void operator()() const { *counter += 1; }
  int* counter;
};

Measurement profiled_chain() {
  const auto counter = device_memory<int>(1);
  const OwnedStream stream = make_stream();
  const runnel::Queue queue(gpu());
  std::vector<double> finishing;
  const Round profiled = [&] {
    runnel::Profiler profiler;
    const double figure = time_chain(
        counter.get(), [&] { queue.single(AddOne{counter.get()}); }, [&] { queue.wait(); });
    std::vector<runnel::ProfileRecord> records;
    finishing.push_back(seconds([&] { records = profiler.finish(); }) * 1e6 / chain_length);
    require(records.size() == chain_length && profiler.dropped() == 0 && records[0].tight,
            "each kernel has a record with CUPTI's times");
    return figure;
  };
  Measurement measured = baseline_first(profiled, raw_chain(counter.get(), stream.get()));
  measured.note = "finish() then takes " + std::to_string(median(finishing)) + " us a record";
  return measured;
}

const Registration cases({
    {"task.stream", "us", 1.10,
     "100,000 tasks that each launch one kernel on the task's stream, end to end; <<<>>>",
     Needs::gpu, [] { return task_chain(runnel::Completion::stream); }},
    {"task.observed", "us", 1.40,
     "the same under Completion::observed; <<<>>> before CUPTI is loaded", Needs::gpu,
     [] { return task_chain(runnel::Completion::observed); }},
    {"task.context", "us", 1.40, "the same under Completion::context; <<<>>>", Needs::gpu,
     [] { return task_chain(runnel::Completion::context); }},
    {"profile.chain", "us", 1.6,
     "100,000 dependent kernels under a Profiler, end to end; <<<>>> before CUPTI is loaded",
     Needs::gpu, profiled_chain},
});

}  // namespace
}  // namespace bench
