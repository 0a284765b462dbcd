// Cuts a ring of cells into pieces, and gives each piece copies of the cells beside it.
#include <cstdio>
#include <runnel/runnel.hpp>
#include <vector>

namespace rn = runnel;

int main() {
  const rn::Index n = 12;
  std::vector<rn::Index> neighbors;
  for (rn::Index cell = 0; cell < n; ++cell) {
    neighbors.insert(neighbors.end(), {(cell + n - 1) % n, (cell + 1) % n});
  }

  const rn::Queue queue;
  const rn::Partition<> owned = rn::partition_equally(rn::IndexSpace<>(rn::Box<>(0, n)), 3);
  const rn::HaloPlan plan(owned, rn::table(rn::Array<rn::Index>(neighbors), 2),
                          {.queues = {queue}});

  // Each piece has an array of its own: the cells that it owns, and then its ghosts.
  const auto values = plan.make_arrays<double>("values");
  for (const rn::HaloPiece& piece : plan.pieces()) {
    queue.fill(values[piece.id].slice(0, piece.owned_count), 10.0 + piece.id);
  }
  plan.update(values);

  const rn::HaloPiece& first = plan.pieces()[0];
  const auto cells = first.points.host_read();
  const auto held = values[0].host_read();
  for (rn::Index local = first.owned_count; local < first.local_count; ++local) {
    std::printf("Piece 0 sees %g in cell %d\n", held[local], static_cast<int>(cells[local]));
  }
  return first.local_count == 6 && held[4] == 11 && held[5] == 12 ? 0 : 1;
}
