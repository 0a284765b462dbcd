// Each rank holds a stretch of a ring, fetches its neighbours' end cells, and joins in a sum.
//   mpirun -n 3 example-ranks
#include <mpi.h>

#include <cstdio>
#include <runnel/mpi.hpp>
#include <runnel/runnel.hpp>
#include <vector>

namespace rn = runnel;

struct NextValue {
  RUNNEL_FN double operator()(rn::Index row) const { return values[next[row]]; }
  rn::View<const std::int32_t> next;
  rn::View<const double> values;
};

bool sum_around_the_ring() {
  const rn::mpi::Communicator ranks(MPI_COMM_WORLD);
  const rn::Index each = 100;
  const rn::Index first = each * ranks.rank();
  std::vector<rn::Index> next;  // For this rank's cells alone, in global numbers.
  for (rn::Index cell = first; cell < first + each; ++cell) {
    next.push_back((cell + 1) % (each * ranks.size()));
  }

  const rn::Queue queue;  // On this rank's own GPU, if there is one.
  const rn::HaloPlan plan = rn::mpi::make_halo_plan(
      ranks, rn::Partition<>({rn::Box<>(first, first + each)}),
      rn::mpi::rows_from(first, rn::table(rn::Array<rn::Index>(next), 1)), {.queues = {queue}});
  const rn::HaloPiece& piece = plan.pieces()[0];

  const rn::Array<double> values(piece.local_count, "values"), total(1, "total");
  queue.fill(values.slice(0, each), 1.0 + ranks.rank());
  plan.update(values);
  queue.reduce_into(total, each, 0.0, rn::Sum{}, NextValue{piece.indices.read(), values.read()});
  rn::mpi::all_reduce(ranks, queue, total, rn::Sum{});

  const double sum = total.host_read()[0];  // The first wait since the plan was made.
  if (ranks.rank() == 0) std::printf("The sum is %g\n", sum);
  return sum == 50.0 * ranks.size() * (ranks.size() + 1);
}

int main(int argc, char** argv) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  const bool right = sum_around_the_ring();
  MPI_Finalize();
  return right ? 0 : 1;
}
