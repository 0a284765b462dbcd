// Counts the calls to the heap that submitting makes.
#include <cstdlib>
#include <new>
#include <runnel/runnel.hpp>

#include "runtime/every_mode.hpp"

namespace {

thread_local long allocations = 0;

void* counted(std::size_t bytes, std::size_t alignment) {
  ++allocations;
  void* memory = nullptr;
  if (posix_memalign(&memory, alignment, bytes == 0 ? 1 : bytes) != 0) throw std::bad_alloc();
  return memory;
}

}  // namespace

void* operator new(std::size_t bytes) { return counted(bytes, alignof(std::max_align_t)); }
void* operator new(std::size_t bytes, const std::nothrow_t&) noexcept {
  return operator new(bytes);
}
void* operator new(std::size_t bytes, std::align_val_t alignment) {
  return counted(bytes, static_cast<std::size_t>(alignment));
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }
void operator delete(void* memory, std::align_val_t) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t, std::align_val_t) noexcept { std::free(memory); }

namespace {

namespace rn = runnel;
using namespace kernels;

TEST(Heap, TheCountSeesTheLibrarysAllocations) {
  const long before = allocations;
  const auto listed = rn::devices();
  EXPECT_GT(allocations, before);
}

TEST(Heap, IsNotCalledOnTheFastPath) {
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
  // The first rounds load kernels, take memory, and start the threads that this takes.
  long fewest = -1;
  for (int round = 0; round < 5 && fewest != 0; ++round) {
    const long before = allocations;
    submit_some();
    fewest = allocations - before;
    queue.wait();
  }
  EXPECT_EQ(fewest, 0);
}

}  // namespace
