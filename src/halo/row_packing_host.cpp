#include <algorithm>

#include "halo/host_rows.hpp"
#include "halo/row_packing.hpp"

namespace runnel::detail {
namespace {

/// Where there are runs, it lists the first row or cell of each.
using RunPlaces = RowPlaces<Index>;

RunPlaces places_in_array(const Column& column, const RawView& view, const ListedRuns& list,
                          Index run) {
  if (list.rows.size() == 0) return {column.in(view, run), column.row_bytes, nullptr};
  return {column.in(view, 0), column.row_bytes, list.rows.data() + run};
}

RunPlaces places_in_buffer(const Column& column, Index cell_bytes, const std::byte* buffer,
                           const ListedRuns& list, Index run) {
  auto* const cells = const_cast<std::byte*>(buffer) + column.cell_offset;
  if (list.starts.size() == 0)
    return {cells + list.first_cell(run) * cell_bytes, cell_bytes, nullptr};
  const Index shift = list.first_cell(run) - list.starts[run];
  return {cells + shift * cell_bytes, cell_bytes, list.starts.data() + run};
}

/// Copies a column of runs `first` up to `past` of the list.
void copy_runs(RunPlaces to, RunPlaces from, const ListedRuns& list, Index first, Index past,
               Index bytes) {
  if (first >= past || bytes == 0) return;
  if (list.starts.size() == 0) return copy_rows(to, from, past - first, bytes);
  const Index* const starts = list.starts.data() + first;
  const bool is_dense = to.step == bytes && from.step == bytes;
  for (Index i = 0; i < past - first; ++i) {
    std::byte* const target = to.base + to.listed[i] * to.step;
    std::byte* const source = from.base + from.listed[i] * from.step;
    const Index length = starts[i + 1] - starts[i];
    // Runs lie too far apart for the processor to fetch them unasked.
    if (constexpr Index ahead = 24; i + ahead < past - first) {
      __builtin_prefetch(to.base + to.listed[i + ahead] * to.step, 1);
      __builtin_prefetch(from.base + from.listed[i + ahead] * from.step);
    }
    if (is_dense && length * bytes <= 32 && bytes % 8 == 0) {
      // The ends of a grid's lines are so short that a call would take longer.
      for (Index at = 0; at < 32; at += 8) {
        if (at < length * bytes) std::memcpy(target + at, source + at, 8);
      }
    } else if (is_dense) {
      std::memcpy(target, source, length * bytes);
    } else {
      copy_rows<Index>({target, to.step}, {source, from.step}, length, bytes);
    }
  }
}

void pack_runs(const PackRows& rows, Index first, Index past) {
  if (first >= past) return;
  for (const Column& column : std::span(rows.columns.each).first(rows.columns.count)) {
    copy_runs(
        places_in_buffer(column, rows.columns.cell_bytes, rows.buffer.get(), rows.sent, first),
        places_in_array(column, column.from, rows.sent, first), rows.sent, first, past,
        column.bytes);
  }
}

void unpack_runs(const UnpackRows& rows, Index first, Index past, bool stays) {
  if (first >= past) return;
  const ListedRuns& list = rows.received;
  for (const Column& column : std::span(rows.columns.each).first(rows.columns.count)) {
    const RunPlaces from =
        stays ? places_in_array(column, column.from, rows.sent,
                                rows.sent.own.first + first - list.own.first)
              : places_in_buffer(column, rows.columns.cell_bytes, rows.buffer.get(), list, first);
    copy_runs(places_in_array(column, column.to, list, first), from, list, first, past,
              column.bytes);
  }
}

}  // namespace

void copy_block(const PackRows& rows, Index first, Index count) {
  const Index past = first + count;
  const Stretch own = rows.sent.own;
  pack_runs(rows, first, std::min(past, own.first));
  pack_runs(rows, std::max(first, own.first) + own.length, past + own.length);
}

void copy_block(const UnpackRows& rows, Index first, Index count) {
  const Index past = first + count;
  const Stretch own = rows.received.own;
  unpack_runs(rows, first, std::min(past, own.first), false);
  unpack_runs(rows, std::max(first, own.first), std::min(past, own.first + own.length), true);
  unpack_runs(rows, std::max(first, own.first + own.length), past, false);
}

template Event launch_in_blocks(const Queue&, Index, const PackRows&, const LaunchOptions&);
template Event launch_in_blocks(const Queue&, Index, const UnpackRows&, const LaunchOptions&);

}  // namespace runnel::detail
