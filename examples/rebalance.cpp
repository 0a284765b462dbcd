// Particles that cost more to move where they are hot, across ranks. As they drift through the hot
// spot, some ranks' load grows, and the particles are then dealt out again.
//   mpirun -n 4 example-rebalance

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <exception>
#include <random>
#include <runnel/mpi.hpp>
#include <runnel/runnel.hpp>
#include <vector>

namespace rn = runnel;
using rn::Index;

constexpr Index particles_each = 20'000;
constexpr int steps = 24;
constexpr double worst_imbalance = 1.2;

class Cloud {
 public:
  /// Each rank starts with one strip of the unit square.
  explicit Cloud(const rn::mpi::Communicator& ranks) : ranks_(ranks) {
    std::mt19937_64 random(ranks.rank());
    std::uniform_real_distribution<double> uniform;
    const auto place = places_.host_write();
    const auto id = ids_.host_write();
    for (Index i = 0; i < particles_each; ++i) {
      place(i, 0) = (ranks.rank() + uniform(random)) / ranks.size();
      place(i, 1) = uniform(random);
      id[i] = ranks.rank() * particles_each + i;
    }
  }

  /// Turns the cloud about its middle, and notes what each particle costs.
  void drift() const {
    const double cosine = std::cos(0.15), sine = std::sin(0.15);
    const auto place = places_.write();
    const auto cost = costs_.overwrite();
    queue_.parallel_for(costs_.size(), [=] RUNNEL_FN(Index i) {
      const double x = place(i, 0) - 0.5, y = place(i, 1) - 0.5;
      place(i, 0) = 0.5 + cosine * x - sine * y;
      place(i, 1) = 0.5 + sine * x + cosine * y;
      cost[i] = place(i, 0) > 0.6 && place(i, 1) > 0.6 ? 8 : 1;
    });
  }

  /// The busiest rank's load over the mean.
  [[nodiscard]] double imbalance() const {
    const rn::Array<double> loads(ranks_.size(), "loads");
    const auto cost = costs_.read();
    queue_.reduce_into(loads.slice(ranks_.rank(), ranks_.rank() + 1), costs_.size(), 0.0, rn::Sum{},
                       [=] RUNNEL_FN(Index i) { return cost[i]; });
    rn::mpi::all_reduce(ranks_, queue_, loads, rn::Sum{});
    double total = 0, most = 0;
    for (const double load : loads.host_read()) {
      total += load;
      most = std::max(most, load);
    }
    return most * ranks_.size() / total;
  }

  void rebalance() {
    const rn::Array<int> here(costs_.size(), "here");
    queue_.fill(here, ranks_.rank());
    const rn::Array<int> owners = rn::mpi::color_by_coordinates(
        ranks_, places_, ranks_.size(), {.weights = costs_, .previous = here});
    const rn::mpi::Migration move(ranks_, queue_, owners);
    std::tie(places_, costs_, ids_) = move(places_, costs_, ids_);
  }

  [[nodiscard]] bool has_each_particle_once() const {
    const rn::Array<int> copies(ranks_.size() * particles_each, "copies");
    const auto id = ids_.read();
    const auto count = copies.write();
    queue_.parallel_for(ids_.size(), [=] RUNNEL_FN(Index i) { rn::atomic_add(count[id[i]], 1); });
    rn::mpi::all_reduce(ranks_, queue_, copies, rn::Sum{});
    const auto found = copies.host_read();
    return std::count(found.begin(), found.end(), 1) == found.size();
  }

 private:
  rn::mpi::Communicator ranks_;
  rn::Queue queue_;
  rn::Array<double, 2> places_{{particles_each, 2}, "places"};
  rn::Array<float> costs_{particles_each, "costs"};
  rn::Array<Index> ids_{particles_each, "ids"};
};

bool simulate() {
  const rn::mpi::Communicator ranks(MPI_COMM_WORLD);
  Cloud cloud(ranks);
  bool is_balanced = true;
  if (ranks.rank() == 0) std::printf("step  imbalance before  after\n");
  for (int step = 1; step <= steps; ++step) {
    cloud.drift();
    const double before = cloud.imbalance();
    if (before <= worst_imbalance) continue;
    cloud.rebalance();
    const double after = cloud.imbalance();
    is_balanced &= after <= 1.01;
    if (ranks.rank() == 0) std::printf("%4d  %16.3f  %5.3f\n", step, before, after);
  }
  return cloud.has_each_particle_once() && is_balanced;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int status = 1;
  try {
    status = simulate() ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "rebalance: %s\n", error.what());
  }
  MPI_Finalize();
  return status;
}
