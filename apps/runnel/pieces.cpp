#include "pieces.hpp"

#include <numeric>

#include "runnel/partitioning.hpp"

namespace runnel::command {
namespace {

Box<> pieces_of_rank(Index pieces, const Ranks& ranks) {
  return {ranks.rank() * pieces / ranks.size(), (ranks.rank() + 1) * pieces / ranks.size()};
}

/// Some of the equal blocks, counting rows from `origin`.
Partition<> blocks(Index rows, Index pieces, Box<> chosen, Index origin,
                   const PartitionOptions& options) {
  if (chosen.begin == chosen.end) return {};
  std::vector<Index> sizes;
  for (Index k = chosen.begin; k < chosen.end; ++k) {
    sizes.push_back((k + 1) * rows / pieces - k * rows / pieces);
  }
  const Box<> all(chosen.begin * rows / pieces - origin, chosen.end * rows / pieces - origin);
  return all.begin == all.end ? partition_equally(IndexSpace<>(), std::ssize(sizes), options)
                              : partition_by_weights(IndexSpace<>(all), sizes, options);
}

Partition<> colored(std::span<const std::int32_t> colors, Index pieces, Box<> chosen,
                    const PartitionOptions& options) {
  if (chosen.begin == chosen.end) return {};
  const IndexSpace<> rows = Box<>(0, std::ssize(colors));
  const Field field(Array<std::int32_t>(colors, "colors"));
  std::vector<std::int32_t> own(chosen.end - chosen.begin);
  if (std::ssize(own) == pieces) return partition_by_field(rows, field, pieces, options);
  std::iota(own.begin(), own.end(), chosen.begin);
  return partition_by_field(rows, field, own, options);
}

}  // namespace

RowSet rows_of_rank(Index rows, Index pieces, std::span<const std::int32_t> colors,
                    const Ranks& ranks) {
  const Box<> own = pieces_of_rank(pieces, ranks);
  if (colors.empty()) return {own.begin * rows / pieces, own.end * rows / pieces};
  RowSet found;
  for (Index row = 0; row < rows; ++row) {
    if (own.begin <= colors[row] && colors[row] < own.end) found.add(row, row + 1);
  }
  return found;
}

HaloPlan plan_pieces(const DeviceMatrix& matrix, Index pieces, std::span<const std::int32_t> colors,
                     const Queue& queue, const std::vector<Scratch>& scratch, const Ranks& ranks) {
  const Box<> own = pieces_of_rank(pieces, ranks);
  Partition<> owned;
  Partition<> sources;
  Relation<> entries;
  ranks.together([&] {
    const PartitionOptions options{.name = "rows", .device = queue.device(), .scratch = scratch};
    const Index rows = matrix.all_rows;
    owned = colors.empty() ? blocks(rows, pieces, own, 0, options)
                           : colored(colors, pieces, own, options);
    if (matrix.is_whole()) {
      sources = owned;
    } else if (colors.empty()) {
      sources = blocks(rows, pieces, own, own.begin * rows / pieces, options);
    } else {
      sources = colored(matrix.rows.pick(colors.data()), pieces, own, options);
    }
    entries = csr(matrix.offsets, matrix.columns);
  });
  return ranks.plan(
      owned, entries, sources,
      {.name = "matrix", .queues = {queue}, .bytes_per_point = sizeof(double), .scratch = scratch});
}

}  // namespace runnel::command
