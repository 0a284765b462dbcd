// Living beside other code: plugins, signals, other shared libraries and other builds of MPI.
#include <dlfcn.h>

#include <cmath>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <limits>

#include "halo/nesting_plugin.hpp"
#include "mpi/fixture.hpp"
#include "mpi/gpu_awareness.hpp"

namespace runnel::halo_test {
namespace {

TEST_F(Ranks, AHookMayExchangeInTheMidstOfAnExchange) {
  const Index first = Index{10} * ranks.rank();
  Points around;
  for (Index i = first; i < first + 10; ++i)
    around.push_back((i + 10) % (Index{10} * ranks.size()));
  const HaloPlan plan = mpi::make_halo_plan(ranks, Partition<>({Box<>(first, first + 10)}),
                                            mpi::rows_from(first, table(Array<Index>(around), 1)),
                                            {.queues = {queue}});
  for (int launch = 0; launch < 2; ++launch) {
    const auto x = fill<Index>(plan, [](Index piece, Index) { return piece; });
    const auto y = fill<Index>(plan, [](Index piece, Index) { return piece + 100; });
    with_nested_call(
        launch, [&] { plan.update(y); }, [&] { plan.update(x); });
    EXPECT_EQ(to_vector(x[0]).back(), (ranks.rank() + 1) % ranks.size());
    EXPECT_EQ(to_vector(y[0]).back(), (ranks.rank() + 1) % ranks.size() + 100);
  }
}

TEST_F(Ranks, TheHelperThreadTakesNoSignals) {
  int level = 0;
  MPI_Query_thread(&level);
  if (level != MPI_THREAD_MULTIPLE) GTEST_SKIP() << "only MPI_THREAD_MULTIPLE has a helper";
  mpi::all_reduce(ranks, queue, Array<int>(1), Sum{}).wait();
  std::string blocked;
  while (blocked.empty()) {  // The thread names itself once it runs.
    for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
      std::ifstream status(thread.path() / "status");
      std::string word;
      if (!(status >> word >> word) || word != "runnel-mpi") continue;
      while (status >> word && word != "SigBlk:") continue;
      status >> blocked;
    }
  }
  const auto blocks = [mask = std::stoull(blocked, nullptr, 16)](int signal) {
    return (mask >> (signal - 1) & 1) != 0;
  };
  for (const int signal : {SIGINT, SIGTERM, SIGUSR1, SIGALRM, SIGRTMIN})
    EXPECT_TRUE(blocks(signal));
  EXPECT_FALSE(blocks(SIGSEGV));
  sigset_t own;
  pthread_sigmask(SIG_BLOCK, nullptr, &own);
  EXPECT_EQ(sigismember(&own, SIGUSR1), 0);
}

TEST_F(Ranks, TwoLibrariesKeepTheirOwnTypesOfOneName) {
  const auto build = std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
  const HaloPlan plan = chain(ranks, 10, {.queues = {queue}});
  for (const int width : {1, 2}) {
    const auto path = build / "lib" / ("libsame_names_" + std::to_string(width) + ".so");
    void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_GLOBAL);
    ASSERT_NE(library, nullptr) << dlerror();
    using Measure = void (*)(const mpi::Communicator&, const HaloPlan&, std::uint64_t*);
    std::uint64_t sent[2] = {};
    reinterpret_cast<Measure>(dlsym(library, "measure_bytes_sent"))(ranks, plan, sent);
    EXPECT_EQ(sent[0], width * sizeof(Index));
    EXPECT_EQ(sent[1], ranks.rank() == 0 ? 0 : 10 * sizeof(Index) * width);
  }
}

TEST_F(Ranks, ExtremesAreNanIfAnyRanksValueIs) {
  constexpr double nan = std::numeric_limits<double>::quiet_NaN();
  const auto combined = [&](auto value, Index count, auto combine) {
    const Array<decltype(value)> values(std::vector(count, value));
    mpi::all_reduce(ranks, queue, values, combine);
    return to_vector(values).back();
  };
  for (int odd_rank = 0; odd_rank < ranks.size(); ++odd_rank) {
    const Indexed<double> own{ranks.rank() == odd_rank ? nan : ranks.rank(), ranks.rank()};
    for (const Index count : {1, 1000}) {
      EXPECT_TRUE(std::isnan(combined(own.value, count, Min{})));
      EXPECT_TRUE(std::isnan(combined(own.value, count, Max{})));
      EXPECT_TRUE(std::isnan(combined(own, count, ArgMin{}).value));
      EXPECT_TRUE(std::isnan(combined(own, count, ArgMax{}).value));
    }
  }
}

TEST(GpuAwareness, IsNotTakenFromAnOpenMpiThatOnlyKnowsHowItWasBuilt) {
  using detail::cuda_query_is_reliable;
  EXPECT_FALSE(cuda_query_is_reliable("Open MPI v4.1.6, package: Debian OpenMPI, ident: 4.1.6"));
  EXPECT_FALSE(cuda_query_is_reliable("Open MPI v3.1.6"));
  EXPECT_TRUE(cuda_query_is_reliable("Open MPI v5.0.11, package: Open MPI"));
  EXPECT_TRUE(cuda_query_is_reliable("Open MPI v10.0.0"));
  EXPECT_TRUE(cuda_query_is_reliable("MPICH Version:      4.1.2"));
#ifdef OMPI_MAJOR_VERSION
  char version[MPI_MAX_LIBRARY_VERSION_STRING] = {};
  int length = 0;
  MPI_Get_library_version(version, &length);
  EXPECT_NE(std::string_view(version).find("Open MPI v"), std::string_view::npos) << version;
#endif
}

}  // namespace
}  // namespace runnel::halo_test
