// Runs that are as long as one cares to make them.
#include <dlfcn.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <fstream>
#include <numeric>
#include <random>
#include <runnel/runnel.hpp>
#include <thread>

#include "runtime/counted_new.hpp"
#include "runtime/kernels.hpp"
#include "runtime/random_program.hpp"
#include "support/child.hpp"
#include "support/effort.hpp"
#include "support/heap_bytes.hpp"

namespace {

namespace rn = runnel;
using namespace kernels;
using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using rn::Index;

// TEST_PROGRAMS and TEST_FIRST_SEED say how many to run, and which.
void run_random_programs() {
  const auto first = static_cast<unsigned>(test_setting("TEST_FIRST_SEED", 0));
  const auto count = static_cast<unsigned>(test_setting("TEST_PROGRAMS", scaled(300)));
  for (unsigned seed = first; seed < first + count; ++seed) {
    run_random_program(seed, seed % 3 == 0);
    ASSERT_FALSE(testing::Test::HasFailure()) << "with TEST_FIRST_SEED=" << seed;
  }
}

TEST(RandomPrograms, MatchASerialRun) { run_random_programs(); }

// A program has four arrays, and several programs may share a device.
TEST(RandomProgramsDeathTest, MatchASerialRunOnDevicesThatHoldTwoArrays) {
  with_setting("RUNNEL_MEMORY_LIMIT", "10K", [] {
    alarm(0);  // The run may be made very long.
    run_random_programs();
    EXPECT_LE(rn::find_device("emulated:1").counters().peak_bytes_in_use, 10U << 10);
  });
}

/// What all the threads of a soak use at once.
struct Commons {
  const rn::Queue queue{rn::default_device(), {.order = rn::Order::dataflow}};
  const Words count{1, "count"}, zero{1, "zero"};
  std::atomic<Word> counted = 0;
  std::atomic<Index> rounds = 0;
};

class Soaker {
 public:
  Soaker(Commons& commons, unsigned seed) : commons_(commons), random_(seed) {}

  void run_until(Clock::time_point end) {
    constexpr std::array activities{&Soaker::run_program, &Soaker::count,   &Soaker::partition,
                                    &Soaker::sort,        &Soaker::shuffle, &Soaker::watch};
    do {
      (this->*activities[below(activities.size())])();
      ++commons_.rounds;
    } while (Clock::now() < end && !testing::Test::HasFailure());
  }

 private:
  int below(std::size_t bound) { return static_cast<int>(random_() % bound); }
  rn::Queue some_queue() {
    return rn::Queue(rn::default_device(), all_modes[below(all_modes.size())]);
  }

  std::vector<int> numbers(int count, int bound) {
    std::vector<int> found(count);
    for (int& number : found) number = below(bound);
    return found;
  }

  // Failures are kept for the life of the process, so each thread plans only a few a minute.
  void run_program() {
    const bool with_failures = Clock::now() >= next_failures_;
    if (with_failures) next_failures_ = Clock::now() + 10s;
    run_random_program(random_(), with_failures);
  }

  void count() {
    const Word before = commons_.counted;
    for (int i = 0; i < 20; ++i) {
      mix(commons_.queue, commons_.count, commons_.zero, Mode::add_atomically, 1);
    }
    commons_.queue.host_task([view = commons_.count.write()] { ++view[0]; });
    commons_.counted += 21;
    EXPECT_GE(sum(commons_.queue, commons_.count).get(), before + 21);
  }

  void partition() {
    const int points = 1 + below(2000);
    const int pieces = 1 + below(6);
    const std::vector<int> colors = numbers(points, pieces);
    const std::vector<int> targets = numbers(points, points);
    const rn::Array<int> color_array(colors);
    const rn::Array<int> target_array(targets);
    color_array.prefetch(rn::default_device());
    target_array.prefetch(rn::default_device());
    const rn::IndexSpace<> all = rn::Box<>(0, points);
    const rn::Relation<> links = rn::pointers(rn::Field(target_array));
    const rn::Partition<> owned = rn::partition_by_field(all, rn::Field(color_array), pieces);

    std::vector<Index> reaching(pieces);
    for (const int target : targets) ++reaching[colors[target]];
    EXPECT_EQ(rn::preimage(links, owned, all).volumes(), reaching);

    const rn::HaloPlan plan(owned, links, {.queues = {some_queue()}});
    const auto values = plan.make_arrays<Index>();
    for (const rn::HaloPiece& piece : plan.pieces()) {
      const Index own = piece.owned_count;
      piece.queue.copy(values[piece.id].slice(0, own), piece.points.slice(0, own));
    }
    plan.update(values);
    for (const rn::HaloPiece& piece : plan.pieces()) {
      const auto value = values[piece.id].host_read();
      const auto local = piece.indices.host_read();
      for (Index row = 0; row < piece.owned_count; ++row) {
        ASSERT_EQ(colors[value[row]], piece.id);
        ASSERT_EQ(value[local[row]], targets[value[row]]);
      }
    }
  }

  void sort() {
    std::vector<int> expected = numbers(below(5000), 1000);
    const rn::Array<int> array(expected);
    sort_and_scan(some_queue(), array);
    std::ranges::sort(expected);
    std::partial_sum(expected.begin(), expected.end(), expected.begin());
    EXPECT_TRUE(std::ranges::equal(array.host_read(), expected));
  }

  /// Takes values through plain memory, a task, eviction, resizing and a gather.
  void shuffle() {
    const int size = 1 + below(20'000);
    const std::vector<int> indices = numbers(size, size);
    const rn::Queue queue;
    rn::Array<int> array(size, "shuffled", static_cast<rn::Memory>(below(2)));
    const std::size_t bytes = size * sizeof(int);
    void* const plain = queue.allocate(bytes);
    queue.copy(plain, indices.data(), bytes);
    queue.task([](rn::Task&) {}, {.completion = static_cast<rn::Completion>(below(4))});
    {
      const auto access = array.host_write();
      queue.copy(access.data(), plain, bytes).wait();
    }
    queue.free(plain);
    array.prefetch(queue.device());
    array.evict(queue.device());
    array.resize(size + 1);
    const rn::Array<int> twice(size);
    rn::gather(twice, array, array.slice(0, size), {.device = queue.device()});
    const auto found = twice.host_read();
    for (int i = 0; i < size; ++i) ASSERT_EQ(found[i], indices[indices[i]]);
    if (below(100) == 0) rn::trim_memory(queue.device());
  }

  void watch() {
    struct Spy : rn::Plugin {
      void post_launch(rn::Launch& launch, rn::Event /*done*/) override {
        if (launch.name() == name) ++seen;
      }
      std::string name;
      std::atomic<int> seen = 0;
    };
    const auto spy = std::make_shared<Spy>();
    spy->name = "watched " + std::to_string(reinterpret_cast<std::uintptr_t>(this));
    std::optional<rn::Profiler> profiler;
    // CUPTI keeps a few kilobytes of each profile for good, so these are rationed like failures.
    if (Clock::now() >= next_profile_) {
      next_profile_ = Clock::now() + 4s;
      profiler.emplace();
    }
    const Words digits(1);
    rn::add_plugin(spy);
    for (const Word digit : {1, 2, 3}) append(some_queue(), digits, digit, {.name = spy->name});
    rn::remove_plugin(spy);
    EXPECT_EQ(digits.host_read()[0], 123U);
    EXPECT_EQ(spy->seen, 3);
    if (!profiler) return;
    EXPECT_EQ(std::ranges::count(profiler->finish(), spy->name, &rn::ProfileRecord::name), 3);
  }

  Commons& commons_;
  std::mt19937 random_;
  Clock::time_point next_failures_, next_profile_;
};

std::chrono::duration<double> soak_length() {
  return std::chrono::duration<double>(test_setting("TEST_SOAK_SECONDS", 2));
}

std::vector<Soaker> make_soakers(Commons& commons) {
  std::vector<Soaker> soakers;
  for (unsigned seed = 0; seed < 8; ++seed) soakers.emplace_back(commons, seed);
  return soakers;
}

// CUPTI is started, flushed and stopped, while the other threads are in the driver.
TEST(Soak, ProfilersComeAndGoWhileOtherThreadsWork) {
  const auto end = Clock::now() + std::chrono::ceil<Clock::duration>(soak_length() / 4);
  Commons commons;
  std::vector<Soaker> soakers = make_soakers(commons);
  std::vector<std::jthread> threads;
  for (Soaker& soaker : soakers) threads.emplace_back(&Soaker::run_until, &soaker, end);
  const Words digits(1);
  int profilers = 0;
  do {
    rn::Profiler profiler;
    ++profilers;
    append(commons.queue, digits, 1, {.name = "seen"});
    if (profilers % 2 == 0) {
      for (int inner = 0; inner < 10; ++inner) rn::Profiler().finish();
    }
    ASSERT_EQ(std::ranges::count(profiler.finish(), "seen", &rn::ProfileRecord::name), 1);
    std::this_thread::sleep_for(1ms);
  } while (Clock::now() < end);
  std::printf("%d profilers beside %ld rounds\n", profilers, commons.rounds.load());
}

struct Footprint {
  double heap, resident, device;  ///< In MiB.
  double from_new;                ///< The part of the heap that is not CUPTI's or the C library's.
};

Footprint measure_footprint() {
  constexpr double mebibyte = 1 << 20;
  double pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return {static_cast<double>(heap_bytes()) / mebibyte, pages * getpagesize() / mebibyte,
          static_cast<double>(rn::default_device().counters().bytes_in_use) / mebibyte,
          static_cast<double>(bytes_from_new()) / mebibyte};
}

/// CUPTI 13.0 and 13.1 leak with each launch of a thread that has made or patched a graph, in a
/// plain CUDA program too. 13.4 does not.
bool has_loaded_leaky_cupti() {
  void* const library = dlopen("libcupti.so.13", RTLD_NOW | RTLD_NOLOAD);
  if (library == nullptr) return false;
  const auto get = reinterpret_cast<int (*)(std::uint32_t*)>(dlsym(library, "cuptiGetVersion"));
  std::uint32_t version = 0;
  return get(&version) == 0 && version < 130400;
}

TEST(Soak, EightThreadsMixEverythingWithExactResultsAndLevelMemory) {
  constexpr int periods = 10;
  const auto length = soak_length();
  const auto period_length = std::chrono::ceil<Clock::duration>(length / periods);
  Commons commons;
  std::vector<Soaker> soakers = make_soakers(commons);

  std::vector<Footprint> footprints;
  for (int period = 1; period <= periods && !HasFailure(); ++period) {
    {
      const Clock::time_point end = Clock::now() + period_length;
      std::vector<std::jthread> threads;
      for (Soaker& soaker : soakers) threads.emplace_back(&Soaker::run_until, &soaker, end);
    }
    commons.queue.wait();
    ASSERT_EQ(commons.count.host_read()[0], commons.counted);
    const Footprint now = footprints.emplace_back(measure_footprint());
    const rn::DeviceCounters counters = rn::default_device().counters();
    std::printf(
        "%9ld rounds %11lu launches  MiB: heap %.1f (by new %.1f) resident %.1f device %.2f  "
        "events %lu streams %lu\n",
        commons.rounds.load(), counters.launches, now.heap, now.from_new, now.resident, now.device,
        counters.native_events_created, counters.streams_created);
    std::fflush(stdout);
  }
  if (length < 30s) return;  // Caches are still filling, and a GPU is still loading kernels.
  const Footprint& half_way = footprints[footprints.size() / 2];
  EXPECT_LE(footprints.back().device, half_way.device + 1);
  EXPECT_LE(footprints.back().from_new, half_way.from_new + 4);
  if (has_loaded_leaky_cupti()) {
    std::puts("The whole heap is not checked, since this CUPTI leaks.");
  } else {
    EXPECT_LE(footprints.back().heap, half_way.heap + 8);
  }
}

}  // namespace
