#include "halo/host_rows.hpp"
#include "halo/packing.hpp"

namespace runnel::detail {
namespace {

using PointPlaces = RowPlaces<LocalIndex>;

PointPlaces places_in_field(const PackedField& field, Index first,
                            const View<const LocalIndex>& points) {
  if (points.size() == 0) return {field.values(first), field.bytes};
  return {field.values(0), field.bytes, points.data() + first};
}

template <class Word>
PointPlaces places_in_cells(const Cells<Word>& cells, const PackedField& field, Index first,
                            Index cell_words) {
  auto* const words = const_cast<CellWord*>(cells.at(first, cell_words)) + field.first_word;
  return {reinterpret_cast<std::byte*>(words), cell_words * Index{sizeof(CellWord)}};
}

}  // namespace

void copy_block(const Pack& pack, Index first, Index count) {
  for (const PackedField& field : pack.from.fields) {
    if (field.bytes == 0) return;
    copy_rows(places_in_cells(pack.cells, field, first, pack.from.cell_words),
              places_in_field(field, first, pack.points), count, field.bytes);
  }
}

void copy_block(const Unpack& unpack, Index first, Index count) {
  for (const PackedField& field : unpack.to.fields) {
    if (field.bytes == 0) return;
    copy_rows({field.values(first), field.bytes},
              places_in_cells(unpack.cells, field, first, unpack.to.cell_words), count,
              field.bytes);
  }
}

void copy_block(const FillGhost& fill, Index first, Index count) {
  for (int i = 0; i < PackedFields::capacity && fill.to.fields[i].bytes > 0; ++i) {
    const PackedField& to = fill.to.fields[i];
    copy_rows({to.values(first), to.bytes},
              places_in_field(fill.from.fields[i], first, fill.owners), count, to.bytes);
  }
}

template Event launch_in_blocks(const Queue&, Index, const Pack&, const LaunchOptions&);
template Event launch_in_blocks(const Queue&, Index, const Unpack&, const LaunchOptions&);
template Event launch_in_blocks(const Queue&, Index, const FillGhost&, const LaunchOptions&);

}  // namespace runnel::detail
