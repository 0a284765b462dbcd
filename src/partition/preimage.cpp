// The preimage looks up the pieces that each point reaches. So does by-field, where a colour is its
// own piece.

#include <algorithm>
#include <utility>

#include "partition/bound_relation.hpp"
#include "partition/collecting.hpp"
#include "partition/inputs.hpp"
#include "partition/target_lookups.hpp"

namespace runnel::detail {
namespace {

/// Whether a table of one piece is one run of keys.
bool is_dense(const Sets& set) { return set.keys().last - set.keys().first + 1 == set.volume(0); }

template <class Reader, class Finder>
void sort_preimage(Workspace& work, const PointBatch& batch, const Reader& reader,
                   const Finder& finder, Run keys, PartialResult& result) {
  if constexpr (std::is_same_v<Reader, IndexReader>) {
    // A part of the targets would leave most places of such a list empty.
    if (finder.gives_one_piece() && finder.whole) {
      const auto fill = [&](const RunList& list, Count begin, Count end) {
        work.run(ListPreimage<Finder>{{}, batch.slot_range(begin, end), reader, finder, list},
                 strips(end - begin));
      };
      return collect_listed(work, result, keys, Listed::ascending_points, batch.slots(), fill);
    }
  }
  const auto append = [&](const RunList& list, Count begin, Count end) {
    const PointWalk walk = batch.slot_range(begin, end);
    work.run(EmitPreimage<Reader, Finder, RunList>{{}, walk, reader, finder, list},
             strips(walk.slots));
  };
  collect_sorted(work, result, keys, true, batch.slots(), append);
}

/// For one pointer at each of `keys`. Returns false, having added nothing, where labels would not
/// tell the pieces apart, or would take more room than a canvas, and on the host, where a canvas is
/// faster.
template <class Finder>
bool label_preimage(Workspace& work, const IndexReader& reader, const Finder& finder, Run keys,
                    PartialResult& result) {
  const Count pieces = result.pieces();
  const std::size_t chunk_bytes =
      chunk_keys + pieces * (chunk_sections * sizeof(Tally) + cell_bytes);
  const Count step = canvas_room(work, chunk_bytes);
  if (work.on_host() || !finder.gives_one_piece() || pieces > max_transposed_pieces || step == 0 ||
      chunk_bytes > pieces * canvas_cell_bytes) {
    return false;
  }
  Tiles tiles;
  for (Count done = 0; done < chunks_of(keys); done += step) {
    const Workspace::Scope scope(work);
    const Count chunks = std::min(step, chunks_of(keys) - done);
    const Key first_chunk = (keys.first >> chunk_bits) + done;
    auto* const labels = work.take<std::uint8_t>(chunks << chunk_bits);
    const LabelledCells cells{labels, work.take<Tally>(pieces * chunks * chunk_sections),
                              first_chunk, chunks, pieces};
    work.run(LabelKeys<Finder>{{}, {keys, reader, finder, first_chunk}, labels},
             strips(chunks << chunk_bits));
    work.run(TallySections{{}, cells}, chunks * chunk_sections);
    build_tiles(work, cells, pieces * chunks, result.frame(), tiles);
  }
  result.add(std::move(tiles));
  return true;
}

template <class Reader, class Finder>
void preimage_of_batch(Workspace& work, const PointBatch& batch, const Reader& reader,
                       const Finder& finder, const Sets& points, PartialResult& result) {
  // Only where ranks and keys run together can a batch be cut at the edges of chunks.
  const bool dense = is_dense(points);
  const Key origin = points.keys().first;
  const Run keys =
      dense ? Run{origin + batch.first_rank, origin + batch.first_rank + batch.points() - 1}
            : points.keys();
  const Count chunks = chunks_of(keys);
  const Count step = canvas_room(work) / result.pieces();
  const bool is_compact = suits_canvas(result.pieces(), chunks, batch.slots());
  const bool is_one_for_each_key = dense && batch.walk.slots.width == 1;

  if constexpr (std::is_same_v<Reader, IndexReader>) {
    if (is_compact && is_one_for_each_key && label_preimage(work, reader, finder, keys, result)) {
      return;
    }
  }
  if (step < (dense ? 1 : chunks) || !is_compact) {
    return sort_preimage(work, batch, reader, finder, keys, result);
  }
  Tiles tiles;
  for (Count done = 0; done < chunks; done += step) {
    const Canvas shape{nullptr, 0, (keys.first >> chunk_bits) + done,
                       std::min(step, chunks - done)};
    if constexpr (std::is_same_v<Reader, IndexReader>) {
      if (is_one_for_each_key && result.pieces() <= max_transposed_pieces) {
        const auto fill = [&](const Canvas& canvas) {
          work.run(
              TransposePreimage<Finder>{
                  {}, {keys, reader, finder, shape.first_chunk}, canvas, result.pieces()},
              strips(canvas.chunks << chunk_bits));
        };
        collect_canvas(work, result.frame(), shape, result.pieces(), fill, tiles, false);
        continue;
      }
    }
    const auto rank_of = [&](Count chunk) { return (chunk << chunk_bits) - origin; };
    const PointWalk walk =
        batch.rank_range(work, done == 0 ? 0 : rank_of(shape.first_chunk),
                         done + step >= chunks ? none : rank_of(shape.first_chunk + step));
    const auto paint = [&](const Canvas& canvas) {
      work.run(EmitPreimage<Reader, Finder, Canvas>{{}, walk, reader, finder, canvas},
               strips(walk.slots));
    };
    collect_canvas(work, result.frame(), shape, result.pieces(), paint, tiles);
  }
  result.add(std::move(tiles));
}

template <class Reader, class Finder>
void add_preimage(Workspace& work, const Reader& reader, Count width, const Finder& finder,
                  const Sets& points, PartialResult& result) {
  for_each_point_batch(work, points, reader, width, [&](const PointBatch& batch) {
    preimage_of_batch(work, batch, reader, finder, points, result);
  });
}

/// Colours that come in long runs are read once, and only their edges are sorted. Returns false,
/// having added nothing, if there are too many edges.
bool add_color_runs(Workspace& work, const IndexReader& colors, const Sets& points,
                    PartialResult& result) {
  // Below this a device reads the colours again in less time than this way's extra steps take.
  constexpr Count few_colors = Count{1} << 22;
  const Run keys = points.keys();
  const Count count = points.volume(0);
  if (!is_dense(points) ||
      (!work.on_host() && count < few_colors && result.pieces() <= max_transposed_pieces &&
       suits_canvas(result.pieces(), chunks_of(keys), count))) {
    return false;
  }
  const Workspace::Scope scope(work);
  SortingList list(work, result, keys, false, count / 128 + 1);
  const Count edges = list.collect([&](const RunList& runs) {
    const Count first = keys.first - colors.first_key;
    work.run(EmitColorEdges{{}, colors.values, first, count, keys.first, runs}, strips(count));
  });
  return edges <= list.capacity();
}

bool add_color_runs(Workspace& /*work*/, const BoxReader& /*colors*/, const Sets& /*points*/,
                    PartialResult& /*result*/) {
  return false;
}

/// Calls `visit(piece, points)` with a table of the points of `within` that each piece covers.
template <class Visit>
void for_each_covered(Workspace& work, const BoundRelation& relation, const Sets& within,
                      const Frame& frame, const Visit& visit) {
  for (const BoundRelation::Piece& piece : relation.pieces) {
    const Sets covered = relation.covered(work, piece, within);
    if (covered.volume(0) > 0) visit(piece, tabulate(covered, frame, region_of(frame)));
  }
}

}  // namespace

Sets compute_preimage(Workspace& work, const BoundRelation& relation, const Sets& targets,
                      const Sets& within) {
  relation.validate(work);
  PartialResult result(work, within.dimensions, natural_frame(within), targets.pieces);
  if (targets.total_volume() == 0) return result.finish();

  std::vector<std::pair<const BoundRelation::Piece*, Sets>> parts;
  for_each_covered(
      work, relation, within, result.frame(),
      [&](const auto& piece, const Sets& points) { parts.emplace_back(&piece, points); });
  const Sets table = tabulate(targets);
  for_each_lookup(work, table, relation.kind != RelationKind::ranges, [&](const Lookup& lookup) {
    for (const auto& part : parts) {
      const auto add = [&](const auto& reader) {
        std::visit(
            [&](const auto& finder) {
              add_preimage(work, reader, relation.width(), finder, part.second, result);
            },
            lookup);
      };
      relation.with_reader(*part.first, part.second, table.dimensions, table.table->frame(),
                           table.hull(), add);
    }
  });
  Sets reaching = result.finish();
  reaching.known_disjoint = targets.disjoint() && relation.single_valued();
  return reaching;
}

Sets compute_by_field(Workspace& work, const BoundRelation& colors, Count pieces,
                      const Sets& space) {
  PartialResult result(work, space.dimensions, natural_frame(space), pieces);
  if (pieces == 0) return result.finish();

  const Region range = region_of(Box<1>{0, static_cast<Index>(pieces)});
  const Labels own{LabelKind::own, nullptr, line_key(0), pieces, true};
  for_each_covered(work, colors, space, result.frame(), [&](const auto& piece, const Sets& points) {
    colors.with_reader(piece, points, 1, set_frame(1, range), range, [&](const auto& reader) {
      if (!add_color_runs(work, reader, points, result)) {
        add_preimage(work, reader, 1, own, points, result);
      }
    });
  });
  Sets colored = result.finish();
  colored.known_disjoint = true;
  return colored;
}

}  // namespace runnel::detail
