// Heat spreads over a torus that is cut among the ranks. Each step works on the interior of its
// block while the ghosts travel.
//   mpirun -n 3 example-grid
#include <mpi.h>

#include <cmath>
#include <cstdio>
#include <runnel/mpi.hpp>
#include <runnel/runnel.hpp>

namespace rn = runnel;
using rn::Index;

struct Smooth {
  RUNNEL_FN void operator()(Index i, Index j) const {
    next(i, j) = (u(i - 1, j) + u(i + 1, j) + u(i, j - 1) + u(i, j + 1)) / 4;
  }
  rn::View<const double, 2> u;
  rn::View<double, 2> next;
};

bool a_wave_fades_as_it_should() {
  const Index n = 48;
  const int steps = 20;
  const double angle = 2 * std::acos(-1.0) / n;
  const rn::mpi::Communicator ranks(MPI_COMM_WORLD);
  const rn::Queue queue;
  const rn::Grid<2> grid = rn::mpi::make_grid(ranks, queue, rn::Box<2>({0, 0}, {n, n}),
                                              {.periodic = {true, true}, .corners = false});
  auto u = grid.make_array<double>("u"), next = grid.make_array<double>("next");

  const auto start = u.write();
  queue.parallel_for(grid.owned(),
                     [=] RUNNEL_FN(Index i, Index j) { start(i, j) = std::sin(angle * (i + j)); });
  for (int step = 0; step < steps; ++step) {
    const Smooth smooth{u.read(), next.write()};
    grid.update_while(u, [&] { queue.parallel_for(grid.interior(), smooth); });
    for (const rn::Box<2>& part : grid.rim()) queue.parallel_for(part, smooth);
    std::swap(u, next);
  }

  const rn::Array<double> error(1);
  const auto end = u.read();
  const double height = std::pow(std::cos(angle), steps);
  queue.reduce_into(error, grid.owned(), 0.0, rn::Max{}, [=] RUNNEL_FN(Index i, Index j) {
    return std::fabs(end(i, j) - height * std::sin(angle * (i + j)));
  });
  rn::mpi::all_reduce(ranks, queue, error, rn::Max{});
  const double largest = error.host_read()[0];
  if (ranks.rank() == 0) std::printf("The largest error is %.1e\n", largest);
  return largest < 1e-13;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const bool right = a_wave_fades_as_it_should();
  MPI_Finalize();
  return right ? 0 : 1;
}
