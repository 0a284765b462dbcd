// Making a migration and moving one array, against the same by hand.
#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "halo/runs.hpp"
#include "harness/case.hpp"

namespace bench {
namespace {

using runnel::Index;

struct Particle {
  bool operator==(const Particle&) const = default;
  double values[4];
};
using Particles = std::vector<Particle>;

/// It keeps its buffers from step to step, and leaves the elements in a Migration's order.
class MigrationByHand {
 public:
  MigrationByHand(int rank, int ranks) : rank_(rank), ranks_(ranks) {}

  void to_any_ranks(const Particles& from, const std::vector<int>& destinations) {
    pack(from, destinations, -1);
    MPI_Alltoall(sent_.data(), 1, MPI_INT, received_.data(), 1, MPI_INT, MPI_COMM_WORLD);
    make_room();
    MPI_Alltoallv(packed_.data(), sent_.data(), sent_at_.data(), MPI_BYTE, arrived.data(),
                  received_.data(), received_at_.data(), MPI_BYTE, MPI_COMM_WORLD);
  }

  /// Between two ranks. What stays is copied while the rest travels.
  void to_neighbor(const Particles& from, const std::vector<int>& destinations) {
    const int peer = 1 - rank_;
    pack(from, destinations, rank_);
    MPI_Sendrecv(&sent_[peer], 1, MPI_INT, peer, 0, &received_[peer], 1, MPI_INT, peer, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    received_[rank_] = static_cast<int>(from.size()) * bytes - sent_[peer];
    make_room();
    MPI_Request requests[2];
    MPI_Irecv(arrived.data() + received_at_[peer] / bytes, received_[peer], MPI_BYTE, peer, 0,
              MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(packed_.data(), sent_[peer], MPI_BYTE, peer, 0, MPI_COMM_WORLD, &requests[1]);
    Particle* next = arrived.data() + received_at_[rank_] / bytes;
    for (std::size_t i = 0; i < from.size(); ++i) {
      if (destinations[i] == rank_) *next++ = from[i];
    }
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  }

  Particles arrived;

 private:
  static constexpr int bytes = sizeof(Particle);

  void pack(const Particles& from, const std::vector<int>& destinations, int left_out) {
    sent_.assign(ranks_, 0);
    for (const int to : destinations) sent_[to] += to == left_out ? 0 : bytes;
    std::exclusive_scan(sent_.begin(), sent_.end(), sent_at_.begin(), 0);
    packed_.resize((sent_at_.back() + sent_.back()) / bytes);
    std::vector<int> next = sent_at_;
    for (std::size_t i = 0; i < from.size(); ++i) {
      if (destinations[i] == left_out) continue;
      packed_[next[destinations[i]] / bytes] = from[i];
      next[destinations[i]] += bytes;
    }
  }
  void make_room() {
    std::exclusive_scan(received_.begin(), received_.end(), received_at_.begin(), 0);
    arrived.resize((received_at_.back() + received_.back()) / bytes);
  }

  int rank_, ranks_;
  std::vector<int> sent_, sent_at_ = std::vector<int>(ranks_), received_ = sent_at_,
                          received_at_ = sent_at_;
  Particles packed_;
};

double added_megabytes(const std::function<void()>& work) {
  const double before = peak_megabytes();
  work();
  return peak_megabytes() - before;
}

}  // namespace

void time_migration(const runnel::mpi::Communicator& ranks, Index count, MigrationRun run) {
  const bool are_few = run == MigrationRun::few;
  require(ranks.size() == 2, "there are two ranks");
  std::mt19937 random(ranks.rank());
  Particles particles(count);
  std::vector<int> destinations(count);
  for (Index i = 0; i < count; ++i) {
    particles[i] = {{1.0 * ranks.rank(), static_cast<double>(i), 2, 3}};
    destinations[i] = random() % (are_few ? 100 : 2) == 0 ? 1 - ranks.rank() : ranks.rank();
  }

  const runnel::Queue queue;
  const runnel::Array<Particle> array(particles);
  const runnel::Array<int> where(destinations);
  runnel::Array<Particle> arrived;
  const auto with_plan = [&] {
    arrived = runnel::mpi::Migration(ranks, queue, where)(array);
    queue.wait();
  };
  MigrationByHand by_hand(ranks.rank(), ranks.size());
  const auto without = [&] {
    are_few ? by_hand.to_neighbor(particles, destinations)
            : by_hand.to_any_ranks(particles, destinations);
  };
  // Each side keeps what it has taken, so the second adds to the peak of the first.
  const Measurement measured =
      run == MigrationRun::bulk_memory
          ? Measurement{added_megabytes(with_plan), added_megabytes(without)}
          : alternate(9, together(with_plan, 5, 1e3), together(without, 5, 1e3));
  const auto found = arrived.host_read();
  require(std::ranges::equal(found, by_hand.arrived), "both bring the same elements");
  require(std::ranges::any_of(found,
                              [&](const Particle& one) { return one.values[0] != ranks.rank(); }),
          "some elements have moved");
  if (ranks.rank() == 0) fmt::print("{} {}\n", measured.runnel, measured.baseline);
}

}  // namespace bench
