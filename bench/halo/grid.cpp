// The ghosts of a structured grid, against the same exchange by hand.
#include <fmt/format.h>

#include <algorithm>

#include "halo/by_hand.hpp"
#include "halo/runs.hpp"

namespace bench {
namespace {

using runnel::Index;

class BlockOnHost final : public BlockByHand {
 public:
  BlockOnHost(std::vector<double> values, Index edge) : values_(std::move(values)), edge_(edge) {}

  void exchange(const Swap& swap) override {
    const Index side = edge_ + 2 * ghosts, plane = side * side;
    double* const all = values_.data();
    for (Index i = ghosts; i < edge_ + ghosts; ++i) {
      double* const layer = all + i * plane;
      for (Index j = ghosts; j < edge_ + ghosts; ++j) {
        std::copy_n(layer + j * side + edge_, ghosts, layer + j * side);
        std::copy_n(layer + j * side + ghosts, ghosts, layer + j * side + edge_ + ghosts);
      }
      std::copy_n(layer + edge_ * side, ghosts * side, layer);
      std::copy_n(layer + ghosts * side, ghosts * side, layer + (edge_ + ghosts) * side);
    }
    swap({all + ghosts * plane, all + edge_ * plane}, {all, all + (edge_ + ghosts) * plane});
  }
  [[nodiscard]] std::vector<double> values() const override { return values_; }

 private:
  std::vector<double> values_;
  Index edge_;
};

}  // namespace

void time_grid(const runnel::mpi::Communicator& ranks, Index edge) {
  require(ranks.size() == 2, "there are two ranks");
  constexpr Index ghosts = BlockByHand::ghosts;
  const runnel::Queue queue;
  const runnel::Grid<3> grid = runnel::mpi::make_grid(
      ranks, queue, runnel::Box<3>({0, 0, 0}, {2 * edge, edge, edge}),
      {.ghosts = {ghosts, ghosts, ghosts}, .periodic = {true, true, true}, .blocks = {2, 1, 1}});
  const runnel::IndexSpace<3> owned = grid.owned();
  std::vector<double> start, expected;
  for (Index i = grid.bounds().begin[0]; i < grid.bounds().end[0]; ++i) {
    for (Index j = -ghosts; j < edge + ghosts; ++j) {
      for (Index k = -ghosts; k < edge + ghosts; ++k) {
        const Index row = (i + 2 * edge) % (2 * edge) * edge + (j + edge) % edge;
        expected.push_back(static_cast<double>(row * edge + (k + edge) % edge));
        start.push_back(owned.contains({i, j, k}) ? expected.back() : -1);
      }
    }
  }
  const auto values = grid.make_array<double>();
  queue.copy(values.flat(), runnel::Array<double>(start));

  const std::unique_ptr<BlockByHand> by_hand =
      queue.device().is_gpu() ? block_on_gpu(queue.device().ordinal(), start, edge)
                              : std::make_unique<BlockOnHost>(start, edge);
  const BlockByHand::Swap swap = [&](BlockByHand::Ends out, BlockByHand::Ends in) {
    const int peer = 1 - ranks.rank();
    const auto count = static_cast<int>(ghosts * (edge + 2 * ghosts) * (edge + 2 * ghosts));
    MPI_Request requests[4];
    for (int end = 0; end < 2; ++end) {
      MPI_Irecv(in[end], count, MPI_DOUBLE, peer, 1 - end, MPI_COMM_WORLD, &requests[end]);
      MPI_Isend(out[end], count, MPI_DOUBLE, peer, end, MPI_COMM_WORLD, &requests[2 + end]);
    }
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
  };
  const Measurement measured = alternate(9, together([&] { grid.update(values).wait(); }, 50, 1e6),
                                         together([&] { by_hand->exchange(swap); }, 50, 1e6));
  const auto found = values.host_read();
  require(std::ranges::equal(found, expected), "the grid fills the ghosts");
  require(by_hand->values() == expected, "the baseline fills the ghosts");
  if (ranks.rank() == 0) fmt::print("{} {}\n", measured.runnel, measured.baseline);
}

}  // namespace bench
