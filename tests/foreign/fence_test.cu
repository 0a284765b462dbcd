// Work that ignores the task's stream keeps its place all the same.
#include "foreign/race.cuh"
#include "support/child.hpp"
#include "support/expect_error.hpp"

namespace foreign_test {
namespace {

using namespace runnel;
using namespace std::chrono_literals;
using testing::IsSubstring;

void by_kernel(cudaStream_t stream, int* cell) { store<<<1, 1, 0, stream>>>(cell, 2); }

/// The second stream is likely to get the first one's handle.
void on_short_lived_streams(const std::function<void(cudaStream_t)>& use) {
  const auto scratch = [](cudaStream_t stream) {
    cudaLaunchHostFunc(
        stream, [](void*) {}, nullptr);
  };
  scratch(make_stream().get());
  use(make_stream().get());
}

class Fence : public testing::TestWithParam<Completion> {
 protected:
  void expect_ordered(const OnStream& stream, const Write& write) {
    const std::uint64_t before = context_fences();
    expect_fenced(queue, GetParam(), stream, write);
    EXPECT_EQ(context_fences() - before, GetParam() == Completion::observed ? 0U : 2U);
  }

  Queue queue;
  std::shared_ptr<CUstream_st> older = make_stream();
};

INSTANTIATE_TEST_SUITE_P(, Fence, testing::Values(Completion::context, Completion::observed),
                         [](const auto& test) { return test.index == 0 ? "context" : "observed"; });

TEST_P(Fence, OrdersAKernelOnAnyStream) {
  expect_ordered(always(nullptr), by_kernel);
  expect_ordered(always(cudaStreamPerThread), by_kernel);
  expect_ordered(always(older.get()), by_kernel);
}

TEST_P(Fence, OrdersAStreamThatTheBodyDestroys) {
  expect_ordered(on_short_lived_streams, by_kernel);
}

TEST_P(Fence, OrdersCopies) {
  const auto two = device_int(2);
  expect_ordered(always(older.get()), [&](cudaStream_t stream, int* cell) {
    cudaMemcpyAsync(cell, two.get(), sizeof(int), cudaMemcpyDefault, stream);
  });
  expect_ordered(always(nullptr), [&](cudaStream_t, int* cell) {
    cudaMemcpy(cell, two.get(), sizeof(int), cudaMemcpyDeviceToDevice);
  });
}

TEST_P(Fence, OrdersFills) {
  expect_ordered(always(older.get()),
                 [](cudaStream_t stream, int* cell) { cudaMemsetAsync(cell, 2, 1, stream); });
  expect_ordered(always(nullptr), [](cudaStream_t, int* cell) { cudaMemset(cell, 2, 1); });
}

TEST_P(Fence, OrdersAGraphThatTheBodyCaptures) {
  std::vector<std::shared_ptr<CUgraphExec_st>> graphs;
  expect_ordered(always(older.get()), [&](cudaStream_t stream, int* cell) {
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t executable = nullptr;
    EXPECT_CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
    by_kernel(stream, cell);
    EXPECT_CUDA(cudaStreamEndCapture(stream, &graph));
    EXPECT_CUDA(cudaGraphInstantiate(&executable, graph));
    graphs.emplace_back(executable, cudaGraphExecDestroy);
    EXPECT_CUDA(cudaGraphLaunch(executable, stream));
    EXPECT_CUDA(cudaGraphDestroy(graph));
  });
}

TEST_P(Fence, OrdersWorkOnStreamOrderedMemory) {
  expect_ordered(always(older.get()), [](cudaStream_t stream, int* cell) {
    int* temporary = nullptr;
    EXPECT_CUDA(cudaMallocAsync(&temporary, sizeof(int), stream));
    by_kernel(stream, temporary);
    load<<<1, 1, 0, stream>>>(temporary, cell);
    EXPECT_CUDA(cudaFreeAsync(temporary, stream));
  });
}

TEST_P(Fence, HoldsOnEveryKindOfQueue) {
  const auto borrowed = make_stream();
  for (const Queue& kind : {Queue(default_device(), {.order = Order::dataflow}),
                            Queue(default_device(), {.submission = Submission::worker}),
                            Queue::borrow(borrowed.get(), default_device())}) {
    queue = kind;
    expect_ordered(always(older.get()), by_kernel);
  }
  queue = Queue();
}

TEST_P(Fence, HoldsWhenTheBodyThrows) {
  load_kernels();
  const Flag open;
  const Event thrown = queue.task(
      [&](Task&) {
        hold<<<1, 1, 0, older.get()>>>(open.get());
        throw std::runtime_error("half done");
      },
      {.completion = GetParam()});
  const std::jthread opener([&] {
    std::this_thread::sleep_for(10ms);  // An unfenced task has the chance to end first.
    *open.get() = 1;
  });
  while (!thrown.done()) std::this_thread::yield();
  EXPECT_EQ(*open.get(), 1);
  EXPECT_THROW(queue.wait(), Error);
}

__global__ void add_one(int* value) { *value += 1; }

struct AddOne {
  RUNNEL_FN void operator()() const { value[0] += 1; }
  View<int> value;
};

TEST_P(Fence, PassesAStreamThatWaitsInTheMiddleOfAnother) {
  load_kernels();
  const Queue other;
  const Array<int> own(1), shared(1);
  const View<int> value = shared.write();
  for (int round = 0; round < 200; ++round) {
    queue.single(AddOne{shared.write()});
    queue.single(AddOne{own.write()});
    other.single(AddOne{shared.write()});
    (round % 2 == 0 ? queue : other)
        .task([=](Task&) { add_one<<<1, 1>>>(value.data()); }, {.completion = GetParam()});
  }
  EXPECT_EQ(shared.host_read()[0], 600);
  EXPECT_EQ(own.host_read()[0], 200);
}

TEST_P(Fence, ReusesItsEventsInALongChain) {
  constexpr int links = 20'000;
  const Array<int> count(1);
  const View<int> value = count.write();
  const std::uint64_t before = default_device().counters().native_events_created;
  for (int link = 0; link < links; ++link) {
    queue.task([=](Task&) { add_one<<<1, 1>>>(value.data()); }, {.completion = GetParam()});
  }
  EXPECT_EQ(count.host_read()[0], links);
  EXPECT_LT(default_device().counters().native_events_created - before, links / 4U);
}

TEST(Observed, SuccessorPassesAnUnrelatedKernelThatAContextFenceAwaits) {
  load_kernels();
  const Queue queue;
  const auto unrelated = make_stream(), used = make_stream();
  const auto cell = device_int(0);
  for (const Completion completion : {Completion::observed, Completion::context}) {
    const Flag open, result, was_open;
    queue.task([](Task&) {}, {.completion = completion}).wait();
    hold<<<1, 1, 0, unrelated.get()>>>(open.get());
    queue.task([&](Task&) { by_kernel(used.get(), cell.get()); }, {.completion = completion});
    const Event read = queue.task(
        [&](Task& task) {
          load<<<1, 1, 0, task.stream()>>>(cell.get(), result.get());
          load<<<1, 1, 0, task.stream()>>>(const_cast<int*>(open.get()), was_open.get());
        },
        on_stream);
    const bool observed = completion == Completion::observed;
    (void)read.wait_for(observed ? 1000ms : 20ms);  // It has the chance to pass the held kernel.
    *open.get() = 1;
    read.wait();
    EXPECT_CUDA(cudaDeviceSynchronize());
    EXPECT_EQ(*was_open.get(), observed ? 0 : 1);
    EXPECT_EQ(*result.get(), 2);
  }
}

TEST(Observed, DoesNotSeeWhatAnotherThreadLaunches) {
  load_kernels();
  const Queue queue;
  const auto stream = make_stream();
  const Flag open;
  const TaskOptions observed{.completion = Completion::observed};
  queue.task([](Task&) {}, observed).wait();
  const auto launch = [&] { hold<<<1, 1, 0, stream.get()>>>(open.get()); };
  queue.task([&](Task&) { std::thread(launch).join(); }, observed).wait();
  EXPECT_EQ(cudaStreamQuery(stream.get()), cudaErrorNotReady);
  *open.get() = 1;
  EXPECT_CUDA(cudaDeviceSynchronize());
}

TEST(Observed, FallsBackToTheContextForACallItDoesNotKnow) {
  int* managed = nullptr;
  EXPECT_CUDA(cudaMallocManaged(&managed, sizeof(int)));
  const auto stream = make_stream(), aside = make_stream();
  const OnStream after_odd_call = [&](const auto& use) {
    EXPECT_CUDA(cudaStreamAttachMemAsync(aside.get(), managed, 0, cudaMemAttachGlobal));
    use(stream.get());
  };
  const std::uint64_t before = context_fences();
  expect_fenced(Queue(), Completion::observed, after_odd_call, by_kernel);
  EXPECT_EQ(context_fences() - before, 2U);
  EXPECT_CUDA(cudaFree(managed));
}

TEST(Observed, FencesTheContextWithoutCupti) {
  with_setting("RUNNEL_CUPTI", "off", [] {
    expect_fenced(Queue(), Completion::observed, always(nullptr), by_kernel);
    EXPECT_EQ(context_fences(), 2U);
  });
}

TEST(Context, IsFencedFromTheHostForAnOldDriver) {
  with_setting("RUNNEL_CONTEXT_FENCE", "host", [] {
    load_kernels();
    const Queue queue;
    expect_fenced(queue, Completion::automatic, always(nullptr), by_kernel);
    EXPECT_EQ(context_fences(), 2U);

    const Flag open, ran;
    queue.task([&](Task& task) { hold<<<1, 1, 0, task.stream()>>>(open.get()); }, on_stream);
    queue.task([&](Task&) { *ran.get() = 1; });
    EXPECT_FALSE(ran.await(10ms));
    *open.get() = 1;
    queue.wait();
    EXPECT_EQ(*ran.get(), 1);
  });
}

TEST(Context, FailsWithARemedyDuringTheCallersCaptureAndWorksAfterIt) {
  const Queue queue;
  const auto stream = make_stream();
  EXPECT_CUDA(cudaStreamBeginCapture(stream.get(), cudaStreamCaptureModeRelaxed));
  queue.task([](Task&) {});
  EXPECT_PRED_FORMAT2(IsSubstring, "use Completion::stream",
                      message_of(ErrorCode::task_failed, [&] { queue.wait(); }));
  cudaGraph_t graph = nullptr;
  if (cudaStreamEndCapture(stream.get(), &graph) == cudaSuccess) cudaGraphDestroy(graph);
  cudaGetLastError();  // The fence may have spoilt the capture.
  EXPECT_NO_THROW(queue.task([](Task&) {}).wait());
}

// The task's own stream is made to wait for its stray work only once something follows it there.
TEST(Context, HoldsBackWhateverFollowsOnItsQueue) {
  using namespace std::chrono_literals;
  load_kernels();
  const auto stray = make_stream();
  for (const bool has_second_task : {false, true}) {
    const Queue queue;
    const Flag open, result;
    const auto cell = device_int(0);
    queue.task(
        [&](Task&) {
          hold<<<1, 1, 0, stray.get()>>>(open.get());
          store<<<1, 1, 0, stray.get()>>>(cell.get(), 2);
        },
        {.completion = Completion::context});
    if (has_second_task) {
      queue.task([&](Task& task) { load<<<1, 1, 0, task.stream()>>>(cell.get(), result.get()); },
                 {.completion = Completion::context});
    }
    queue.depend_on(Queue().task([](Task&) {}, on_stream));
    EXPECT_FALSE(queue.mark().wait_for(20ms));
    *open.get() = 1;
    queue.wait();
    EXPECT_EQ(*result.get(), has_second_task ? 2 : 0);
  }
}

TEST(Context, EndsOnItsStreamAloneAfterAPromise) {
  const Queue queue;
  const std::uint64_t before = context_fences();
  queue.task([](Task& task) { task.promise_stream_order(); }).wait();
  EXPECT_EQ(context_fences(), before);
  queue.task([](Task&) {}).wait();
  EXPECT_EQ(context_fences(), before + 1);
}

TEST(Task, BodyRunsAheadOfTheDeviceAndItsEventIsPrecise) {
  load_kernels();
  const Queue queue;
  const Flag first_open, second_open;
  const auto held_by = [&](const Flag& open) {
    return queue.task([&](Task& task) { hold<<<1, 1, 0, task.stream()>>>(open.get()); }, on_stream);
  };
  const Event first = held_by(first_open), second = held_by(second_open);
  EXPECT_FALSE(first.done());
  *first_open.get() = 1;
  EXPECT_TRUE(first.wait_for(1s));
  EXPECT_FALSE(second.done());
  *second_open.get() = 1;
  queue.wait();
}

TEST(Task, MayCaptureOnItsStreamWhileItsPredecessorIsPolled) {
  load_kernels();
  const Queue queue;
  const Flag open;
  const Event held =
      queue.task([&](Task& task) { hold<<<1, 1, 0, task.stream()>>>(open.get()); }, on_stream);
  queue.task(
      [&](Task& task) {
        cudaGraph_t graph = nullptr;
        EXPECT_CUDA(cudaStreamBeginCapture(task.stream(), cudaStreamCaptureModeGlobal));
        EXPECT_FALSE(held.done());
        EXPECT_CUDA(cudaStreamEndCapture(task.stream(), &graph));
        EXPECT_CUDA(cudaGraphDestroy(graph));
      },
      on_stream);
  *open.get() = 1;
  queue.wait();
}

TEST(Task, FailsWhenItLeavesACaptureOpenAndTheQueueRecovers) {
  const Queue queue;
  queue.task(
      [](Task& task) {
        EXPECT_CUDA(cudaStreamBeginCapture(task.stream(), cudaStreamCaptureModeRelaxed));
      },
      on_stream);
  EXPECT_PRED_FORMAT2(IsSubstring, "capture",
                      message_of(ErrorCode::task_failed, [&] { queue.wait(); }));
  const Array<int> cell(1);
  queue.fill(cell, 7);
  EXPECT_EQ(cell.host_read()[0], 7);
}

TEST(Task, FailsByNameWhenALaunchFails) {
  const Queue queue;
  const auto launch_badly = [] { store<<<1, 4096>>>(nullptr, 0); };
  queue.task([&](Task&) { launch_badly(); }, {.name = "too wide"});
  const std::string message = message_of(ErrorCode::task_failed, [&] { queue.wait(); });
  EXPECT_PRED_FORMAT2(IsSubstring, "task 'too wide'", message);
  EXPECT_PRED_FORMAT2(IsSubstring, "cudaErrorInvalid", message);
  EXPECT_CUDA(cudaGetLastError());

  launch_badly();
  EXPECT_NO_THROW(queue.task([](Task&) {}).wait());
}

}  // namespace
}  // namespace foreign_test
