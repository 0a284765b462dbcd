// Runnel's workers get the process's CPUs, whatever OpenMP has done to the main thread.
#include <dlfcn.h>
#include <gtest/gtest.h>
#include <sched.h>
#include <sys/wait.h>

#include <set>
#include <string>
#include <thread>

#include "support/child.hpp"

// LLVM's runtime leaks the text of its warning about a CPU that is outside the mask.
// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" const char* __lsan_default_suppressions() { return "leak:libomp"; }

namespace {

using Cpus = std::set<int>;

Cpus cpus_in(const cpu_set_t& mask) {
  Cpus cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &mask)) cpus.insert(cpu);
  }
  return cpus;
}

Cpus own_cpus() {
  cpu_set_t mask{};
  sched_getaffinity(0, sizeof mask, &mask);
  return cpus_in(mask);
}

/// What taskset or a launcher does before the program starts.
void confine_to(const Cpus& cpus) {
  cpu_set_t mask{};
  for (const int cpu : cpus) CPU_SET(cpu, &mask);
  sched_setaffinity(0, sizeof mask, &mask);
}

std::string listed(const Cpus& cpus) {
  std::string list;
  for (const int cpu : cpus) list.append(list.empty() ? "" : ",").append(std::to_string(cpu));
  return list;
}

void* load_runnel() { return dlopen(WORKER_MASK, RTLD_NOW | RTLD_LOCAL); }

/// Also checks that the first use of Runnel leaves the caller's mask alone.
Cpus worker_cpus() {
  const Cpus before = own_cpus();
  cpu_set_t mask{};
  reinterpret_cast<void (*)(cpu_set_t*)>(dlsym(load_runnel(), "get_worker_mask"))(&mask);
  EXPECT_EQ(own_cpus(), before);
  return cpus_in(mask);
}

/// The parameter is the runtime's library.
class OpenMpDeathTest : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    for (const char* name : {"OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY"}) {
      unsetenv(name);
    }
    // In a child, since a runtime reads its settings only once.
    const pid_t child = fork();
    if (child == 0) _exit(load_openmp() == nullptr ? 1 : 0);
    int status = 0;
    waitpid(child, &status, 0);
    if (status != 0) GTEST_SKIP() << "needs " << GetParam();
    if (all.size() < 2) GTEST_SKIP() << "needs two CPUs";
  }

  static void* load_openmp() { return dlopen(GetParam(), RTLD_NOW | RTLD_LOCAL); }

  /// Has OpenMP bind this thread, by a setting under which each place is one CPU.
  static void bind_by(const char* name, const std::string& value) {
    setenv("OMP_PROC_BIND", "spread", 1);
    if (name == std::string("GOMP_CPU_AFFINITY")) unsetenv("OMP_PROC_BIND");
    setenv(name, value.c_str(), 1);
    setenv("KMP_WARNINGS", "off", 1);
    reinterpret_cast<int (*)()>(dlsym(load_openmp(), "omp_get_num_places"))();
    ASSERT_EQ(own_cpus().size(), 1U);
  }

  const Cpus all = own_cpus();
};

TEST_P(OpenMpDeathTest, LoadedFirstDoesNotConfineTheWorkers) {
  in_child([&] {
    bind_by("OMP_PLACES", "threads");
    EXPECT_EQ(worker_cpus(), all);
  });
  in_child([&] {
    bind_by("GOMP_CPU_AFFINITY", listed(all));
    EXPECT_EQ(worker_cpus(), all);
  });
}

TEST_P(OpenMpDeathTest, LoadedLastDoesNotConfineTheWorkers) {
  in_child([&] {
    load_runnel();
    bind_by("OMP_PLACES", "threads");
    EXPECT_EQ(worker_cpus(), all);
  });
}

TEST_P(OpenMpDeathTest, DoesNotConfineWorkersThatAnotherThreadStarts) {
  in_child([&] {
    bind_by("OMP_PLACES", "threads");
    std::thread([&] { EXPECT_EQ(worker_cpus(), all); }).join();
  });
}

TEST_P(OpenMpDeathTest, WithOnePlaceDoesNotConfineTheWorkers) {
  in_child([&] {
    bind_by("OMP_PLACES", std::string("{").append(std::to_string(*all.rbegin())) + "}");
    EXPECT_EQ(worker_cpus(), all);
  });
}

TEST_P(OpenMpDeathTest, DoesNotWidenTheMaskThatTheProcessWasGiven) {
  const Cpus given(std::next(all.begin()), all.end());
  for (const bool lists_all : {false, true}) {
    in_child([&] {
      confine_to(given);
      lists_all ? bind_by("GOMP_CPU_AFFINITY", listed(all)) : bind_by("OMP_PLACES", "threads");
      EXPECT_EQ(worker_cpus(), given);
    });
  }
}

TEST_P(OpenMpDeathTest, ThatBindsNothingLeavesTheProgramsOwnMaskInForce) {
  in_child([&] {
    reinterpret_cast<int (*)()>(dlsym(load_openmp(), "omp_get_num_procs"))();
    const Cpus chosen{*all.rbegin()};
    confine_to(chosen);
    EXPECT_EQ(worker_cpus(), chosen);
  });
}

INSTANTIATE_TEST_SUITE_P(Runtimes, OpenMpDeathTest, testing::Values("libgomp.so.1", "libomp.so.5"));

}  // namespace
