// The host's heap runs out at each allocation of a program in turn. Every value that the program
// then reads must be right, or its read must throw.
#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <new>
#include <numeric>
#include <runnel/runnel.hpp>
#include <vector>

#include "core/recycler.hpp"

namespace {

// Of the test's own thread.
thread_local long allocations_left = -1;
thread_local bool stays_exhausted = false, has_refused = false;

}  // namespace

void* operator new(std::size_t bytes, std::align_val_t alignment) {
  if (allocations_left == 0) {
    has_refused = true;
    if (!stays_exhausted) allocations_left = -1;
    throw std::bad_alloc();
  }
  if (allocations_left > 0) --allocations_left;
  const auto unit = static_cast<std::size_t>(alignment);
  return std::aligned_alloc(unit, (bytes / unit + 1) * unit);
}
void* operator new(std::size_t bytes) { return operator new (bytes, std::align_val_t{16}); }
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }
void operator delete(void* memory, std::align_val_t) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t, std::align_val_t) noexcept { std::free(memory); }

namespace heap_test {
namespace {

namespace rn = runnel;
using rn::Index;
using Numbers = rn::Array<long>;

enum Outcome { right, wrong, never_refused };

/// Takes all the small blocks that Runnel keeps, so that its every allocation is the heap's.
void use_up_the_arena() {
  for (std::size_t bytes = std::size_t{1} << 16; bytes >= 64; bytes /= 2) {
    for (const long before = allocations_left = 1L << 40; allocations_left == before;) {
      rn::detail::take_block(bytes);
    }
  }
  allocations_left = -1;
}

void require_out_of_memory(const rn::Error& error) {
  if (error.code() == rn::ErrorCode::out_of_memory) return;
  std::fprintf(stderr, "%s\n", error.what());
  _exit(wrong);
}

class Program {
 public:
  Program() {
    // The devices are activated now, so that the allocations that fail are those of the work.
    add(device_, 0, size, 1);
    add(host_, 0, size, 1);
    device_.depend_on(host_.mark());
    for (int task = 0; task < 2; ++task) rn::Queue(rn::Device{}).host_task([] { usleep(2000); });
    (void)numbers_.host_read();
    device_.wait();
  }

  void run() {
    rn::UserEvent gate;
    device_.depend_on(gate.event());
    allocations_left = allowance;
    for (Index part = 0; part < 12; ++part) add(device_, 4 * part, 4 * part + 9, 10);
    for (Index reader = 0; reader < 4; ++reader) {
      attempt([&] { flow_.host_task([view = numbers_.slice(reader, 50).read()] {}); });
    }
    add(host_, 7, 31, 100);
    attempt([&] { numbers_.evict(device_.device()); });
    add(flow_, 0, size, 1000);
    gate.trigger();
    attempt([&] {
      for (long& number : numbers_.slice(20, 40).host_write()) number += 5;
      for (Index i = 20; i < 40; ++i) expected_[i] += 5;
    });
    attempt([&] { numbers_.resize(size + 1); });
    for (int step = 0; step < 3; ++step) {
      attempt([&] {
        replay_([&] {
          add(device_, 1, size, 3);
          add(device_, 0, 9, 7);
        });
      });
    }
    attempt([&] { numbers_.prefetch(rn::Device{}); });
    attempt([&] {
      const auto view = numbers_.read();
      const long total =
          flow_.reduce(size, 0L, rn::Sum{}, [view](Index i) { return view[i]; }).get();
      if (total != std::accumulate(expected_.begin(), expected_.end(), 0L)) _exit(wrong);
    });
    attempt([&] { rn::when_all({flow_.mark(), host_.mark()}).wait(); });
    allocations_left = -1;
  }

  [[nodiscard]] bool is_right() const {
    for (Index i = 0; i < size; ++i) {
      try {
        const long value = numbers_.slice(i, i + 1).host_read()[0];
        if (value == expected_[i]) continue;
        std::fprintf(stderr, "element %ld is %ld, and not %ld\n", i, value, expected_[i]);
        return false;
      } catch (const rn::Error& error) {
        require_out_of_memory(error);
      }
    }
    return true;
  }

  long allowance = 0;

 private:
  static constexpr Index size = 64;

  template <class Call>
  static void attempt(Call call) try {
    call();
  } catch (const std::bad_alloc&) {
  } catch (const rn::Error& error) {
    require_out_of_memory(error);
  }

  void add(const rn::Queue& queue, Index begin, Index end, long amount) {
    attempt([&] {
      const auto view = numbers_.slice(begin, end).write();
      queue.parallel_for(end - begin, [view, amount](Index i) { view[i] += amount; });
      for (Index i = begin; i < end; ++i) expected_[i] += amount;
    });
  }

  const rn::Queue device_{rn::find_device("emulated")}, host_{rn::Device{}};
  const rn::Queue flow_{device_.device(), {.order = rn::Order::dataflow}};
  rn::Replay replay_;
  Numbers numbers_{size};
  std::vector<long> expected_ = std::vector<long>(size);
};

int status_with(long allowance, bool for_good) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    Program program;
    program.allowance = allowance;
    stays_exhausted = for_good;
    program.run();
    _exit(!program.is_right() ? wrong : has_refused ? right : never_refused);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

TEST(Heap, MayRunOutAtAnyAllocation) {
  use_up_the_arena();
  for (const bool for_good : {false, true}) {
    long allowance = 0;
    for (int status = right; status != never_refused; ++allowance) {
      status = status_with(allowance, for_good);
      ASSERT_TRUE(status == right || status == never_refused)
          << "status " << status << " after " << allowance << (for_good ? ", for good" : ", once");
    }
    EXPECT_GT(allowance, 30);
  }
}

}  // namespace
}  // namespace heap_test
