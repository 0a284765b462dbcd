// Every figure is the greatest over the ranks.
#include <fmt/format.h>
#include <sys/resource.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "halo/runs.hpp"
#include "harness/case.hpp"
#include "runnel/set_operations.hpp"

namespace bench {
namespace {

namespace rn = runnel;
using rn::Index;

double over_ranks(double value, MPI_Op operation = MPI_MAX) {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, operation, MPI_COMM_WORLD);
  return value;
}

/// The time of some work and the bytes that it sends, for each of its `times`.
template <class Work>
std::string cost(const rn::mpi::Communicator& ranks, int times, const Work& work) {
  MPI_Barrier(MPI_COMM_WORLD);
  const std::uint64_t before = ranks.bytes_sent();
  const double taken = seconds(work);
  const double bytes = over_ranks(static_cast<double>(ranks.bytes_sent() - before));
  return fmt::format("{:8.3f} ms {:9.0f} B", over_ranks(taken) * 1e3 / times, bytes / times);
}

rn::Relation<> stencil(rn::Box<> rows, Index edge, Index layers) {
  constexpr int per_row = 7;
  const rn::Array<Index> table(per_row * (rows.end - rows.begin));
  const auto entries = table.host_write();
  Index* next = entries.begin();
  for (Index row = rows.begin; row < rows.end; ++row) {
    *next++ = row;
    for (const Index stride : {Index{1}, edge, edge * edge}) {
      const Index extent = stride == edge * edge ? layers : edge;
      const Index at = row / stride % extent;
      *next++ = at > 0 ? row - stride : -1;
      *next++ = at + 1 < extent ? row + stride : -1;
    }
  }
  return rn::table(table, per_row);
}

}  // namespace

double peak_megabytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return over_ranks(static_cast<double>(usage.ru_maxrss) * 1024 / 1e6);
}

void scale_halo(const rn::mpi::Communicator& ranks, Index edge) {
  const Index count = edge * edge * edge;
  const rn::Box<> rows(ranks.rank() * count, (ranks.rank() + 1) * count);
  const rn::Relation<> relation =
      rn::mpi::rows_from(rows.begin, stencil(rows, edge, edge * ranks.size()));
  const rn::Queue queue;
  rn::HaloPlan plan;
  const std::string planning = cost(ranks, 1, [&] {
    plan = rn::mpi::make_halo_plan(ranks, rn::Partition<>({rows}), relation, {.queues = {queue}});
  });

  const rn::HaloPiece& piece = plan.pieces().front();
  const rn::Array<Index> values(piece.local_count);
  queue.copy(values.slice(0, count), piece.points.slice(0, count));
  plan.update(values).wait();
  constexpr int times = 200;
  const std::string updating = cost(ranks, times, [&] {
    for (int time = 0; time < times; ++time) plan.update(values);
    queue.wait();
  });

  const int faces = (ranks.rank() > 0 ? 1 : 0) + (ranks.rank() + 1 < ranks.size() ? 1 : 0);
  require(piece.local_count == count + faces * edge * edge, "each inner face has ghosts");
  require(std::ranges::equal(values.host_read(), piece.points.host_read()),
          "the ghosts are filled");
  const double peak = peak_megabytes();
  if (ranks.rank() != 0) return;
  fmt::print("{:2} ranks  peak {:6.1f} MB  plan {}  update {}\n", ranks.size(), peak, planning,
             updating);
}

void scale_image(const rn::mpi::Communicator& ranks, Index points) {
  constexpr Index pieces = 64;
  const auto share = [&](Index all, int rank) { return all * rank / ranks.size(); };
  const rn::Box<> own(share(points, ranks.rank()), share(points, ranks.rank() + 1));
  const rn::Array<std::int32_t> colors(own.end - own.begin);
  const rn::Array<Index> targets(own.end - own.begin);
  std::mt19937_64 random(ranks.rank());
  for (auto& color : colors.host_write()) color = static_cast<std::int32_t>(random() % pieces);
  for (auto& target : targets.host_write()) target = static_cast<Index>(random() % points);

  const rn::IndexSpace<> all = rn::Box<>(0, points);
  const Index own_pieces = share(pieces, ranks.rank() + 1) - share(pieces, ranks.rank());
  rn::Partition<> sources;
  rn::Partition<> image;
  const std::string coloring = cost(ranks, 1, [&] {
    sources = rn::mpi::partition_by_field(ranks, all, rn::Field(colors, own), own_pieces);
  });
  const std::string imaging = cost(ranks, 1, [&] {
    image = rn::mpi::image(ranks, rn::pointers(rn::Field(targets, own)), sources, all);
  });

  const auto volume = [](const rn::Partition<>& partition) {
    return over_ranks(static_cast<double>(partition.offsets().back()), MPI_SUM);
  };
  const auto total = static_cast<double>(points);
  require(volume(sources) == total, "every point has a colour");
  const double distinct = -pieces * total * std::expm1(-1.0 / pieces);
  require(std::abs(volume(image) - distinct) < std::sqrt(total),
          "the image has as many points as random pointers give");
  const double peak = peak_megabytes();
  if (ranks.rank() != 0) return;
  fmt::print("{:2} ranks  peak {:6.1f} MB  by field {}  image {}\n", ranks.size(), peak, coloring,
             imaging);
}

}  // namespace bench
