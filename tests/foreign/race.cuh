// A task's work, raced against its predecessor and against its successor.
#pragma once

#include <functional>

#include "foreign/gpu_tools.cuh"

namespace foreign_test {

/// Enqueues work that sets an int on the device to 2.
using Write = std::function<void(cudaStream_t, int*)>;
/// Calls its argument with the stream that the body uses.
using OnStream = std::function<void(const std::function<void(cudaStream_t)>&)>;

enum class Rival { predecessor, successor };

/// The predecessor stores 1, the task 2, and the successor reads: the result is 2 only if all were
/// in order. The earlier of the two racers is held at a gate. Without a fence the gate opens once
/// the later one has overtaken it, and with a fence once that one has had time to try.
static inline int race(const runnel::Queue& queue, runnel::Completion completion, Rival rival,
                       const OnStream& on_its_stream, const Write& write) {
  using namespace std::chrono_literals;
  load_kernels();
  const bool fenced = completion != runnel::Completion::stream;
  const Flag open, overtaken, result;
  const auto cell = device_int(0);
  on_its_stream([&](cudaStream_t stream) { write(stream, cell.get()); });
  EXPECT_CUDA(cudaDeviceSynchronize());

  const std::jthread keeper([&] {
    (void)(rival == Rival::predecessor ? overtaken : result).await(fenced ? 10ms : 1000ms);
    *open.get() = 1;
  });
  const runnel::Event first = queue.task(
      [&](runnel::Task& task) {
        if (rival == Rival::predecessor) hold<<<1, 1, 0, task.stream()>>>(open.get());
        store<<<1, 1, 0, task.stream()>>>(cell.get(), 1);
      },
      on_stream);
  if (rival == Rival::successor) first.wait();
  const runnel::Event second = queue.task(
      [&](runnel::Task&) {
        on_its_stream([&](cudaStream_t stream) {
          if (rival == Rival::successor) hold<<<1, 1, 0, stream>>>(open.get());
          write(stream, cell.get());
          if (!fenced) store<<<1, 1, 0, stream>>>(overtaken.get(), 1);
        });
      },
      {.after = first, .completion = completion});
  queue.task(
      [&](runnel::Task& task) { load<<<1, 1, 0, task.stream()>>>(cell.get(), result.get()); },
      {.after = second, .completion = runnel::Completion::stream});
  queue.wait();
  EXPECT_CUDA(cudaDeviceSynchronize());
  return *result.get();
}

/// Each race must be won under `completion`, and lost with the fence taken away.
static inline void expect_fenced(const runnel::Queue& queue, runnel::Completion completion,
                                 const OnStream& on_its_stream, const Write& write) {
  for (const Rival rival : {Rival::predecessor, Rival::successor}) {
    SCOPED_TRACE(rival == Rival::predecessor ? "against the predecessor" : "against the successor");
    EXPECT_EQ(race(queue, completion, rival, on_its_stream, write), 2);
    EXPECT_EQ(race(queue, runnel::Completion::stream, rival, on_its_stream, write), 1);
  }
}

inline OnStream always(cudaStream_t stream) {
  return [stream](const auto& use) { use(stream); };
}

}  // namespace foreign_test
