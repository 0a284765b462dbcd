// The use that submitting and profiling make of the heap.
#include <runnel/runnel.hpp>

#include "runtime/counted_new.hpp"
#include "runtime/every_mode.hpp"

namespace {

namespace rn = runnel;
using namespace kernels;

TEST(Heap, TheCountSeesTheLibrarysAllocations) {
  if (!new_is_counted) GTEST_SKIP() << "operator new is the sanitizer's";
  const long before = calls_to_new();
  const auto listed = rn::devices();
  EXPECT_GT(calls_to_new(), before);
}

TEST(Heap, TheCountOfBytesFollowsNewAndDelete) {
  if (!new_is_counted) GTEST_SKIP() << "operator new is the sanitizer's";
  constexpr std::size_t bytes = std::size_t{256} << 20;  // Far more than other threads move.
  const std::size_t middle = bytes_from_new() + bytes / 2;
  void* const memory = ::operator new(bytes);
  EXPECT_GT(bytes_from_new(), middle);
  ::operator delete(memory);
  EXPECT_LT(bytes_from_new(), middle);
}

TEST(Heap, IsNotCalledOnTheFastPath) {
  if (!new_is_counted) GTEST_SKIP() << "operator new is the sanitizer's";
  const rn::Queue queue;
  const Words to(64);
  const Words from(64);
  const Words total(1);
  const auto submit_some = [&] {
    for (Word i = 0; i < 200; ++i) {
      const rn::Event event =
          append(queue, total, i, {.name = "a name too long for a short string"});
      mix(queue, to.slice(0, 32), from, Mode::update, 1, {.after = event});
      sum_into(queue, total, to);
      const rn::Future<Word> future = sum(queue, to);
      queue.copy(from, to);
    }
  };
  // The first rounds load kernels, take memory, start threads and build graphs.
  long fewest = -1;
  for (int round = 0; round < 200 && fewest != 0; ++round) {
    const long before = calls_to_new();
    submit_some();
    fewest = calls_to_new() - before;
    queue.wait();
  }
  EXPECT_EQ(fewest, 0);
}

TEST(Heap, AProfileTooLargeForItStillEndsTheRecording) {
  if (!new_is_counted) GTEST_SKIP() << "operator new is the sanitizer's";
  const rn::Queue queue;
  const auto run_some = [&] {
    for (int i = 0; i < 10'000; ++i) queue.host_task([] {});
    queue.wait();
  };
  {
    rn::Profiler profiler;
    run_some();
    limit_new(1 << 20);
    EXPECT_THROW(profiler.finish(), std::bad_alloc);
    limit_new();
  }
  const std::size_t before = bytes_from_new();
  run_some();
  EXPECT_LT(bytes_from_new(), before + (1 << 20));
}

}  // namespace
