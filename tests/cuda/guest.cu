// Sharing a process with CUDA code of the user's own.
#include <cuda.h>
#include <dlfcn.h>
#include <gtest/gtest.h>

#include <fstream>
#include <runnel/partitioning.hpp>
#include <runnel/queue.hpp>
#include <runnel/replay.hpp>
#include <sstream>
#include <thread>
#include <vector>

#include "cuda/gate.cuh"
#include "support/child.hpp"
#include "support/expect_error.hpp"

namespace {

namespace rn = runnel;

template <class Function>
Function* from_driver(const char* name) {
  return reinterpret_cast<Function*>(dlsym(dlopen("libcuda.so.1", RTLD_NOW), name));
}

CUcontext current_context() {
  CUcontext context = nullptr;
  from_driver<decltype(cuCtxGetCurrent)>("cuCtxGetCurrent")(&context);
  return context;
}

bool has_primary_context() {
  unsigned flags = 0;
  int active = 0;
  from_driver<decltype(cuDevicePrimaryCtxGetState)>("cuDevicePrimaryCtxGetState")(0, &flags,
                                                                                  &active);
  return active != 0;
}

__global__ void append_slowly(int* value, int digit) {
  for (int nap = 0; nap < 5; ++nap) __nanosleep(500'000);
  *value = *value * 10 + digit;
}

struct Append {
  RUNNEL_FN void operator()() const { *value = *value * 10 + digit; }
  int* value;
  int digit;
};

struct One {
  RUNNEL_FN int operator()(rn::Index /*i*/) const { return 1; }
};

/// Loads a kernel, allocates, transfers, parks and polls.
void use_every_path() {
  const rn::Queue queue;
  const rn::Array<int> values(3'000'000);
  queue.fill(values, 4);
  queue.host_task([view = values.write()] { view[7] += 1; });
  const rn::Array<int> copy(values.size());
  queue.copy(copy, values);
  EXPECT_EQ(copy.host_read()[7], 5);
  EXPECT_EQ(queue.reduce(100'000, 0, rn::Sum{}, One{}).get(), 100'000);
}

void query_then_use() {
  for (const rn::Device& device : rn::devices()) {
    EXPECT_FALSE(device.name().empty() || device.memory_bytes() == 0 ||
                 device.counters().launches > 0);
  }
  rn::Queue(rn::Device{}).fill(rn::Array<int>(10), 1).wait();
  EXPECT_FALSE(has_primary_context() || rn::default_device().is_active());
  use_every_path();
  EXPECT_TRUE(has_primary_context() && rn::default_device().is_active());
  EXPECT_EQ(current_context(), nullptr);
}

TEST(GuestDeathTest, QueriesMakeNoContextAndUseLeavesNoneCurrent) {
  in_child(query_then_use, "^$");
}

void fault() {
  const rn::Queue queue, other;
  const rn::Array<int> values(10);
  rn::UserEvent gate;
  queue.fill(values, 0);
  const rn::Event parked = other.fill(rn::Array<int>(1), 1, {.after = gate.event()});
  queue.single(Append{nullptr, 1});
  const rn::Event behind = queue.fill(values, 1);
  const rn::Event on_host = rn::Queue(rn::Device{}).host_task([] {}, {.after = behind});
  const auto is_lost = [](auto call) {
    return throws_error(rn::ErrorCode::device_lost, "cuda:0", call);
  };
  EXPECT_TRUE(is_lost([&] { on_host.wait(); }));
  EXPECT_TRUE(is_lost([&] { values.host_read(); }));
  gate.trigger();
  EXPECT_TRUE(is_lost([&] { parked.wait(); }));
  EXPECT_EQ(rn::Queue(rn::Device{}).reduce(10, 0, rn::Sum{}, One{}).get(), 10);
}

TEST(GuestDeathTest, AFaultWakesEveryWaiterAndTheHostGoesOn) { in_child(fault); }

void fault_under_sleeping_waiters() {
  const rn::Queue queue, other;
  const rn::Array<int> values(10);
  rn::UserEvent gate;
  const rn::Event wild = queue.single(Append{nullptr, 1}, {.after = gate.event()});
  queue.fill(values, 1);
  const rn::Future<int> total = other.reduce(10, 0, rn::Sum{}, One{}, {.after = wild});
  std::vector<std::jthread> waiters;
  const auto expect_loss = [&](auto call) {
    waiters.emplace_back(
        [call] { EXPECT_TRUE(throws_error(rn::ErrorCode::device_lost, "cuda:0", call)); });
  };
  expect_loss([&] { wild.wait(); });
  expect_loss([&] { queue.wait(); });
  expect_loss([&] { values.host_read(); });
  expect_loss([&] { (void)total.get(); });
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  gate.trigger();
}

TEST(GuestDeathTest, AFaultWakesThreadsThatAreAsleepAlready) {
  in_child(fault_under_sleeping_waiters);
}

bool has_loaded_cupti() {
  std::ostringstream maps;
  maps << std::ifstream("/proc/self/maps").rdbuf();
  return maps.str().find("libcupti") != std::string::npos;
}

TEST(GuestDeathTest, CuptiIsLoadedOnlyWhenAskedFor) {
  in_child([] {
    use_every_path();
    rn::Queue().task([](rn::Task&) {}).wait();
    EXPECT_FALSE(has_loaded_cupti());
    rn::Queue().task([](rn::Task&) {}, {.completion = rn::Completion::observed}).wait();
    EXPECT_TRUE(has_loaded_cupti());
  });
}

class Guest : public testing::Test {
 protected:
  Guest() {
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    cudaMallocHost(&value, sizeof *value);
    *value = 0;
  }
  ~Guest() override {
    EXPECT_EQ(cudaDeviceSynchronize(), cudaSuccess);
    cudaFreeHost(value);
    cudaStreamDestroy(stream);
  }

  cudaStream_t stream = nullptr;
  int* value = nullptr;
};

TEST_F(Guest, KeepsTheCallersContextCurrent) {
  const CUcontext before = current_context();
  use_every_path();
  EXPECT_NE(before, nullptr);
  EXPECT_EQ(current_context(), before);
}

TEST_F(Guest, ABorrowedStreamKeepsProgramOrder) {
  for (cudaStream_t native : {stream, cudaStream_t{}, cudaStreamPerThread}) {
    *value = 0;
    const rn::Queue queue = rn::Queue::borrow(native, rn::default_device());
    append_slowly<<<1, 1, 0, native>>>(value, 1);
    queue.single(Append{value, 2});
    append_slowly<<<1, 1, 0, native>>>(value, 3);
    queue.host_task(Append{value, 4});
    append_slowly<<<1, 1, 0, native>>>(value, 5);
    const rn::Event elsewhere = rn::Queue().single(Append{value, 6}, {.after = queue.mark()});
    queue.depend_on(elsewhere);
    append_slowly<<<1, 1, 0, native>>>(value, 7);
    queue.wait();
    EXPECT_EQ(*value, 1234567);
  }
}

TEST_F(Guest, ABorrowedQueueIsInstantWhateverTheSetting) {
  setenv("RUNNEL_SUBMISSION", "worker", 1);
  const rn::Queue queue = rn::Queue::borrow(stream, rn::default_device());
  unsetenv("RUNNEL_SUBMISSION");
  std::thread::id launcher;
  queue.task([&](rn::Task&) { launcher = std::this_thread::get_id(); });
  EXPECT_EQ(launcher, std::this_thread::get_id());
  queue.wait();
}

TEST_F(Guest, AnImportedEventStandsForItsWorkAtThatTime) {
  cudaEvent_t native = nullptr;
  cudaEventCreateWithFlags(&native, cudaEventDisableTiming);
  append_slowly<<<1, 1, 0, stream>>>(value, 1);
  cudaEventRecord(native, stream);
  const rn::Event imported = rn::import_event(native, rn::default_device());
  cudaEventDestroy(native);
  rn::Queue().single(Append{value, 2}, {.after = imported}).wait();
  EXPECT_EQ(*value, 12);
}

TEST_F(Guest, LeavesTheCallersGraphCaptureValid) {
  const rn::Queue borrowed = rn::Queue::borrow(stream, rn::default_device());
  ASSERT_EQ(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), cudaSuccess);
  append_slowly<<<1, 1, 0, stream>>>(value, 1);
  use_every_path();
  EXPECT_TRUE(throws_error(rn::ErrorCode::unsupported, "captured", [&] {
    borrowed.single(Append{value, 2});
  }));
  cudaGraph_t graph = nullptr;
  EXPECT_EQ(cudaStreamEndCapture(stream, &graph), cudaSuccess);
  cudaGraphDestroy(graph);
}

TEST_F(Guest, ReplaysPartitionsAndRunsStreamTasksDuringACaptureWithoutAContextFence) {
  const rn::Queue queue(rn::default_device(), {.submission = rn::Submission::worker});
  const rn::DeviceCounters before = queue.device().counters();
  ASSERT_EQ(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), cudaSuccess);
  append_slowly<<<1, 1, 0, stream>>>(value, 1);
  const rn::Array<int> colors(1000), copy(1000);
  rn::Replay replay;
  for (int step = 0; step < 10; ++step) {
    replay([&] {
      queue.fill(copy, step % 2);
      queue.copy(colors, copy);
    });
    queue.wait();
  }
  queue.task([](rn::Task&) {}, {.completion = rn::Completion::stream}).wait();
  const rn::IndexSpace<> all = rn::Box<>(0, 1000);
  EXPECT_TRUE(rn::partition_by_field(all, rn::Field<int>(colors), 2)[1] == all);
  cudaGraph_t graph = nullptr;
  EXPECT_EQ(cudaStreamEndCapture(stream, &graph), cudaSuccess);
  cudaGraphDestroy(graph);
  const rn::DeviceCounters after = queue.device().counters();
  EXPECT_GT(after.replayed_launches, before.replayed_launches);
  EXPECT_EQ(after.device_wide_waits, before.device_wide_waits);
}

}  // namespace
