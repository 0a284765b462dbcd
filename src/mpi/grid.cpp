#include "runnel/mpi/grid.hpp"

#include <fmt/ranges.h>

#include "mpi/collectives.hpp"
#include "mpi/halo_transport.hpp"
#include "mpi/signatures.hpp"

namespace runnel::detail {
namespace {

std::string describe_grid(const Bytes& bytes) {
  const GridShape shape = values_of<GridShape>(bytes).front();
  const auto axes = [&](const Index(&all)[max_axes]) {
    return fmt::format("({})", fmt::join(std::span(all).last(shape.dimensions), ", "));
  };
  return fmt::format(
      "mpi::make_grid from {} to {} with ghosts {}, periodic {}, blocks {} and {}corners",
      axes(shape.points.begin.values), axes(shape.points.end.values), axes(shape.ghosts),
      axes(shape.periodic), axes(shape.blocks), shape.corners != 0 ? "" : "no ");
}

}  // namespace

RawGrid make_grid_across(const mpi::Communicator& ranks, const Queue& queue, const GridShape& shape,
                         std::string_view name) {
  const BlockingCall call(ranks, "mpi::make_grid");
  agree(ranks, nullptr);
  const std::vector<Bytes> all = gather_all(ranks, std::as_bytes(std::span(&shape, 1)));
  for (int rank = 1; rank < ranks.size(); ++rank) {
    if (all[rank] == all[0]) continue;
    throw mismatch_error(0, describe_grid(all[0]), rank, describe_grid(all[rank]));
  }
  const std::shared_ptr<HaloTransport> transport = make_halo_transport(ranks);
  RawGrid grid;
  together(ranks, [&] {
    grid = make_grid_block(queue, shape, ranks.rank(), ranks.size(), transport, name);
  });
  return grid;
}

}  // namespace runnel::detail
