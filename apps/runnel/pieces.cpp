#include "pieces.hpp"

#include "runnel/partitioning.hpp"

namespace runnel::command {

HaloPlan plan_pieces(const SparseMatrix& matrix, Index pieces, std::span<const std::int32_t> colors,
                     const Queue& queue, const std::vector<Scratch>& scratch) {
  const IndexSpace<> rows = Box<>(0, matrix.rows());
  const Partition<> owned =
      colors.empty()
          ? partition_equally(rows, pieces)
          : partition_by_field(rows, Field(Array<std::int32_t>(colors, "colors")), pieces,
                               {.name = "rows", .device = queue.device(), .scratch = scratch});
  const Relation<> entries =
      csr(Array<Index>(matrix.offsets, "offsets"), Array<std::int32_t>(matrix.columns, "columns"));
  return {
      owned,
      entries,
      {.name = "matrix", .queues = {queue}, .bytes_per_point = sizeof(double), .scratch = scratch}};
}

}  // namespace runnel::command
