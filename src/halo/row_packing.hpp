// The loop bodies of a ListExchange.
#pragma once

#include "halo/packing.hpp"

namespace runnel::detail {

/// Some bytes of each row of an array, and their place in a cell.
struct Column {
  [[nodiscard]] RUNNEL_FN std::byte* in(const RawView& view, Index row) const {
    return static_cast<std::byte*>(view.data) + row * row_bytes + offset;
  }

  /// Copies it for so many rows or cells, which lie `step` bytes apart on each side.
  RUNNEL_FN void copy(Index count, std::byte* target, Index target_step, const std::byte* source,
                      Index source_step) const {
    if (bytes == sizeof(CellWord) && alignment >= bytes) {
      for (Index i = 0; i < count; ++i) {
        copy_units<CellWord>(target + i * target_step, source + i * source_step, sizeof(CellWord));
      }
    } else {
      for (Index i = 0; i < count; ++i)
        copy_point(target + i * target_step, source + i * source_step, *this);
    }
  }

  RawView from, to;
  Index row_bytes = 0, offset = 0, bytes = 0, cell_offset = 0, alignment = 0;
};

struct Columns {
  Column each[HaloTransport::most_quantities];
  Index count = 0, cell_bytes = 0;
};

/// A RankLists in a body.
struct ListedRuns {
  [[nodiscard]] RUNNEL_FN Index first_row(Index run) const {
    return rows.size() == 0 ? run : rows[run];
  }
  [[nodiscard]] RUNNEL_FN Index length(Index run) const {
    return starts.size() == 0 ? 1 : starts[run + 1] - starts[run];
  }
  /// Of a run for another rank.
  [[nodiscard]] RUNNEL_FN Index first_cell(Index run) const {
    return (starts.size() == 0 ? run : starts[run]) - (run < own.first ? 0 : own_rows);
  }

  View<const Index> rows, starts;
  Stretch own;  ///< The runs of this rank, which have no cells.
  Index own_rows;
};

struct PackRows {
  RUNNEL_FN void operator()(Index nth) const {
    const Index run = nth < sent.own.first ? nth : nth + sent.own.length;
    const Index row = sent.first_row(run), length = sent.length(run);
    std::byte* const cells = buffer.get() + sent.first_cell(run) * columns.cell_bytes;
    for (Index i = 0; i < columns.count; ++i) {
      const Column& column = columns.each[i];
      column.copy(length, cells + column.cell_offset, columns.cell_bytes,
                  column.in(column.from, row), column.row_bytes);
    }
  }

  Columns columns;
  ListedRuns sent;
  MessagePointer<std::byte> buffer;
};

/// This also copies the rows that stay on the rank.
struct UnpackRows {
  RUNNEL_FN void operator()(Index nth) const {
    const Index run = first_run + nth;
    const Index row = received.first_row(run), length = received.length(run);
    const Index own = run - received.own.first;
    const bool stays = 0 <= own && own < received.own.length;
    const Index source = stays ? sent.first_row(sent.own.first + own) : received.first_cell(run);
    for (Index i = 0; i < columns.count; ++i) {
      const Column& column = columns.each[i];
      const std::byte* const from =
          stays ? column.in(column.from, source)
                : buffer.get() + source * columns.cell_bytes + column.cell_offset;
      column.copy(length, column.in(column.to, row), column.row_bytes, from,
                  stays ? column.row_bytes : columns.cell_bytes);
    }
  }

  Columns columns;
  ListedRuns sent, received;
  MessagePointer<const std::byte> buffer;
  Index first_run = 0;  ///< Always zero on the host.
};

/// These are in a file that the GPU's compiler takes.
Event launch_rows(const Queue& queue, Index runs, const PackRows& body,
                  const LaunchOptions& options);
Event launch_rows(const Queue& queue, Index runs, const UnpackRows& body,
                  const LaunchOptions& options);

}  // namespace runnel::detail
