// RUNNEL_CHECK on a GPU.
#include "foreign/gpu_tools.cuh"
#include "support/child.hpp"
#include "support/expect_error.hpp"

namespace foreign_test {
namespace {

using namespace runnel;
using testing::IsSubstring;

template <class Body>
std::string breach_in(const Body& body, Completion completion = Completion::stream) {
  const Event event = Queue().task(body, {.name = "liar", .completion = completion});
  return message_of(ErrorCode::task_failed, [&] { event.wait(); });
}

struct Nothing {
  RUNNEL_FN void operator()() const {}
};

TEST(CheckStreams, NamesTheTaskTheWorkAndTheStream) {
  with_setting("RUNNEL_CHECK", "streams", [] {
    const auto cell = device_int(0);
    const auto side = make_stream();
    std::string message = breach_in([&](Task&) { store<<<1, 1>>>(cell.get(), 1); });
    for (const char* part :
         {"task 'liar'", "store(", "the legacy default stream", "start before"}) {
      EXPECT_PRED_FORMAT2(IsSubstring, part, message);
    }
    message = breach_in([&](Task& task) {
      follow(side.get(), task.stream());
      cudaMemsetAsync(cell.get(), 0, sizeof(int), side.get());
    });
    for (const char* part : {"cuMemset", "stream 0x", "outlast"}) {
      EXPECT_PRED_FORMAT2(IsSubstring, part, message);
    }
    message = breach_in(
        [&](Task& task) {
          store<<<1, 1, 0, cudaStreamPerThread>>>(cell.get(), 1);
          task.promise_stream_order();
        },
        Completion::context);
    EXPECT_PRED_FORMAT2(IsSubstring, "the per-thread default stream may outlast", message);
  });
}

TEST(CheckStreams, IsSilentForKeptPromises) {
  with_setting("RUNNEL_CHECK", "streams", [] {
    const Queue queue, other;
    const auto cell = device_int(0);
    const auto side = make_stream();
    queue.task(
        [&](Task& task) {
          follow(side.get(), task.stream());
          store<<<1, 1, 0, side.get()>>>(cell.get(), 1);
          follow(task.stream(), side.get());
        },
        on_stream);
    queue.task(
        [&](Task& task) {
          int value = 0;
          cudaStreamSynchronize(task.stream());
          cudaMemcpy(&value, cell.get(), sizeof value, cudaMemcpyDefault);
          EXPECT_EQ(value, 1);
        },
        on_stream);
    queue.task([&](Task&) { other.single(Nothing{}); }, on_stream);
    queue.task([&](Task&) { store<<<1, 1>>>(cell.get(), 2); });
    EXPECT_NO_THROW(queue.wait());
  });
}

TEST(CheckStreams, NamesTheCallThatAnObservedTaskFallsBackFor) {
  const auto test = [] {
    int* managed = nullptr;
    EXPECT_CUDA(cudaMallocManaged(&managed, sizeof(int)));
    const auto attach = [&](Task& task) { cudaStreamAttachMemAsync(task.stream(), managed); };
    Queue().task(attach, {.completion = Completion::observed}).wait();
    EXPECT_CUDA(cudaFree(managed));
  };
  with_setting("RUNNEL_CHECK", "streams", test, "calls cuStreamAttachMemAsync");
}

struct StoreThrough {
  RUNNEL_FN void operator()() const { *place = 1; }
  volatile int* place;
};

TEST(CheckSync, NamesTheOperationThatFaulted) {
  with_setting("RUNNEL_CHECK", "sync", [] {
    const Queue queue;
    EXPECT_TRUE(queue.single(Nothing{}, {.name = "innocent"}).done());
    queue.single(StoreThrough{nullptr}, {.name = "wild"});
    queue.single(Nothing{}, {.name = "bystander"});
    EXPECT_PRED_FORMAT2(IsSubstring, "single 'wild'",
                        message_of(ErrorCode::device_lost, [&] { queue.wait(); }));
  });
}

}  // namespace
}  // namespace foreign_test
