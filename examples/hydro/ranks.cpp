// All that the example needs of MPI.
#include "ranks.hpp"

#include <cstdlib>
#include <runnel/mpi.hpp>

namespace hydro {
namespace {

struct Session {
  Session() {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  }
  ~Session() { MPI_Finalize(); }
};

class MpiRanks final : public Ranks {
 public:
  [[nodiscard]] int rank() const override { return world_.rank(); }
  [[nodiscard]] int size() const override { return world_.size(); }

  [[nodiscard]] rn::Partition<> by_color(const rn::IndexSpace<>& space,
                                         const rn::Field<int>& colors,
                                         rn::Index own_colors) const override {
    return rn::mpi::partition_by_field(world_, space, colors, own_colors);
  }
  [[nodiscard]] rn::Partition<> make_disjoint(const rn::Partition<>& pieces) const override {
    return rn::mpi::make_disjoint(world_, pieces);
  }
  [[nodiscard]] Mover mover(const rn::Partition<>& from, const rn::Partition<>& to) const override {
    return Mover(rn::mpi::Migration(world_, rn::Queue(rn::Device()), from, to));
  }
  [[nodiscard]] rn::HaloPlan plan(const rn::Partition<>& owned, const rn::Relation<>& relation,
                                  const rn::Partition<>& sources,
                                  const rn::HaloOptions& options) const override {
    return rn::mpi::make_halo_plan(world_, owned, relation, sources, options);
  }

  void maximize(const rn::Queue& queue, const rn::Array<double>& values) const override {
    rn::mpi::all_reduce(world_, queue, values, rn::Max{});
  }
  void sum(const rn::Queue& queue, const rn::Array<double>& values) const override {
    rn::mpi::all_reduce(world_, queue, values, rn::Sum{});
  }

  void abort() const override { MPI_Abort(MPI_COMM_WORLD, 1); }

 private:
  Session session_;
  rn::mpi::Communicator world_{MPI_COMM_WORLD};
};

}  // namespace

std::unique_ptr<Ranks> join_ranks() {
  for (const char* name : {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "PALS_RANKID"}) {
    if (std::getenv(name) != nullptr) return std::make_unique<MpiRanks>();
  }
  return std::make_unique<Ranks>();
}

}  // namespace hydro
