// usage: mpirun -n RANKS runnel-bench-scattered [POINTS [PIECES]]
//
// Partitions across ranks with no locality at all: every point has a random colour and a random
// pointer. The problem does not depend on the number of ranks, so the points found must not either.
#include <mpi.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <runnel/mpi/partitioning.hpp>
#include <stdexcept>
#include <string>
#include <string_view>

namespace {

namespace rn = runnel;
using rn::Index;

Index count_in(std::string_view text) {
  Index count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error != std::errc{} || end != text.data() + text.size() || count < 1) {
    throw std::invalid_argument("'" + std::string(text) +
                                "' is not a count; give POINTS and PIECES as positive integers");
  }
  return count;
}

/// Values below `limit` that depend only on the point and the seed (SplitMix64).
rn::Field<Index> random_field(rn::Box<> own, Index limit, std::uint64_t seed) {
  const rn::Array<Index> array(own.end - own.begin);
  {
    const auto values = array.host_write();
    for (Index point = own.begin; point < own.end; ++point) {
      std::uint64_t bits = (2 * point + seed) * 0x9e3779b97f4a7c15;
      bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
      bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
      values[point - own.begin] = static_cast<Index>((bits ^ bits >> 31) % limit);
    }
  }
  array.prefetch(rn::default_device()).wait();
  return {array, own};
}

double over_ranks(double value, MPI_Op operation) {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, operation, MPI_COMM_WORLD);
  return value;
}

/// Prints the median of the slowest rank's times, after a call to warm up.
template <class Call>
rn::Partition<> measure(const rn::mpi::Communicator& ranks, const char* name, const Call& call) {
  const std::uint64_t before = ranks.bytes_sent();
  rn::Partition<> result = call();
  const auto megabytes = static_cast<double>(ranks.bytes_sent() - before) / 1e6;
  std::array<double, 5> seconds{};
  for (double& time : seconds) {
    result = {};
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = MPI_Wtime();
    result = call();
    time = over_ranks(MPI_Wtime() - start, MPI_MAX);
  }
  std::ranges::sort(seconds);

  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  const double found = over_ranks(static_cast<double>(result.offsets().back()), MPI_SUM);
  const double all_sent = over_ranks(megabytes, MPI_SUM);
  const double most_sent = over_ranks(megabytes, MPI_MAX);
  const double peak = over_ranks(static_cast<double>(usage.ru_maxrss) / 1024, MPI_MAX);
  if (ranks.rank() == 0) {
    std::printf("%-9s %8.1f %12.0f %10.2f %14.2f %15.0f\n", name, 1e3 * seconds[seconds.size() / 2],
                found, all_sent, most_sent, peak);
  }
  return result;
}

void run(Index points, Index pieces) {
  const rn::mpi::Communicator ranks(MPI_COMM_WORLD);
  const auto share_of = [&](Index count) {
    const auto start = [&](int rank) {
      return count / ranks.size() * rank + count % ranks.size() * rank / ranks.size();
    };
    return rn::Box<>{start(ranks.rank()), start(ranks.rank() + 1)};
  };
  const rn::IndexSpace<> all = rn::Box<>{0, points};
  const rn::Field<Index> colors = random_field(share_of(points), pieces, 1);
  const rn::Relation<> links = rn::pointers(random_field(share_of(points), points, 2));
  const Index own_pieces = share_of(pieces).end - share_of(pieces).begin;
  if (ranks.rank() == 0) {
    std::printf("%lld points, %lld pieces, %d ranks on %s\n", static_cast<long long>(points),
                static_cast<long long>(pieces), ranks.size(), rn::default_device().name().c_str());
    std::puts("                ms points found    MB sent most by a rank peak MiB a rank");
  }
  const rn::Partition<> colored = measure(ranks, "by field", [&] {
    return rn::mpi::partition_by_field(ranks, all, colors, own_pieces);
  });
  measure(ranks, "image", [&] { return rn::mpi::image(ranks, links, colored, all); });
  measure(ranks, "preimage", [&] { return rn::mpi::preimage(ranks, links, colored, all); });
}

}  // namespace

int main(int argc, char** argv) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  try {
    run(argc > 1 ? count_in(argv[1]) : 10'000'000, argc > 2 ? count_in(argv[2]) : 16);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "runnel-bench-scattered: %s\n", error.what());
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  }
  MPI_Finalize();
}
