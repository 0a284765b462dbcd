#include <algorithm>
#include <numeric>

#include "color/pair_counts.hpp"
#include "color/tally.hpp"
#include "color/weights.hpp"
#include "runnel/partitioning.hpp"
#include "runnel/set_operations.hpp"

namespace runnel::detail {
namespace {

/// A graph with the colours at both ends of its edges. They are -1 for what is in no piece.
struct ColoredGraph {
  [[nodiscard]] RUNNEL_FN int of_row(Index i) const { return piece_or_none(own[i]); }
  [[nodiscard]] RUNNEL_FN int of_entry(Index entry) const {
    const Index point = graph.indices[entry];
    if (first <= point && point < first + own.size()) return of_row(point - first);
    const Index place = others.size() > 0 ? other_points.rank(point) : -1;
    return place < 0 ? -1 : piece_or_none(others[place]);
  }
  [[nodiscard]] RUNNEL_FN int piece_or_none(int color) const {
    return 0 <= color && color < pieces ? color : -1;
  }

  GraphReader graph;
  Index first, pieces;
  View<const int> own, others;
  SetView<> other_points;
};

struct WeighPoint {
  RUNNEL_FN void operator()(Index i, const WordTally& tally) const {
    if (colored.graph.row(i).length < 0) tally.raise(0, ~static_cast<Word>(i));
    if (const int piece = colored.of_row(i); piece >= 0) tally.add(piece, weights.units(i));
  }

  ColoredGraph colored;
  CheckedWeights weights;
};

struct HalfCutAt {
  RUNNEL_FN double operator()(Index i) const {
    const int piece = colored.of_row(i);
    const Stretch row = colored.graph.row(i);
    double cut = 0;
    for (Index entry = row.first; piece >= 0 && entry < row.first + row.length; ++entry) {
      const int other = colored.of_entry(entry);
      if (other >= 0 && other != piece) cut += weights[entry] / 2;
    }
    return cut;
  }

  ColoredGraph colored;
  NumberReader weights;
};

/// A point is a ghost of each other piece that it has an edge to.
struct CountGhost {
  RUNNEL_FN void operator()(Index i, const PairTable& table) const {
    const int owner = colored.of_row(i);
    const Stretch row = colored.graph.row(i);
    for (Index entry = row.first; owner >= 0 && entry < row.first + row.length; ++entry) {
      const int other = colored.of_entry(entry);
      if (other < 0 || other == owner) continue;
      Index earlier = entry - 1;
      while (earlier >= row.first && colored.of_entry(earlier) != other) --earlier;
      if (earlier < row.first) table.add(other, owner, 1);
    }
  }

  ColoredGraph colored;
};

void fetch_other_colors(const ColorJob& job, const RawRelation& graph, const Array<int>& colors,
                        ColoredGraph& colored) {
  const Box<> own(job.first(), job.first() + job.count);
  IndexSpace<> wanted;
  job.peers.together([&] {
    const PartitionOptions where{.name = job.name, .device = job.queue().device()};
    const IndexSpace<> rows = box_of<1>(graph.field.pieces[0].layout);
    const IndexSpace<> others = subtract(IndexSpace<>(Box<>(0, job.total())), IndexSpace<>(own));
    wanted = image(FieldAccess::wrap<Relation<>>(graph), rows, others, where);
    colored.other_points = wanted.view();
  });
  colored.others = job.peers.fetch(job.queue(), own, colors, wanted).read();
}

}  // namespace

PartitionMeasures measure_colors(const Peers& peers, const RawRelation& graph,
                                 const Array<int>& colors, Index pieces,
                                 const ColoringOptions& options) {
  const ColorJob job(peers, "measure_partition", graph, pieces, options, false);
  const CheckedWeights weights = check_point_weights(job), edge_weights = check_edge_weights(job);
  std::optional<ColoredGraph> colored;
  const Totals loads = tally_everywhere(job, [&] {
    if (colors.size() != job.count) {
      job.refuse("there are " + std::to_string(colors.size()) + " colours for " +
                 std::to_string(job.count) + " points");
    }
    colored.emplace(ColoredGraph{GraphReader(graph), job.first(), pieces, colors.flat().read()});
    Totals here = tally_here(job, job.count, pieces, 1, WeighPoint{*colored, weights});
    if (here.maxima[0] != 0) job.refuse_offsets(static_cast<Index>(~here.maxima[0]));
    return here;
  });
  if (!job.is_alone()) fetch_other_colors(job, graph, colors.flat(), *colored);

  PartitionMeasures measures{.ghosts = std::vector<Index>(pieces),
                             .neighbors = std::vector<Index>(pieces)};
  if (const Word total = std::accumulate(loads.sums.begin(), loads.sums.end(), Word{0})) {
    const Word heaviest = *std::max_element(loads.sums.begin(), loads.sums.end());
    measures.imbalance =
        static_cast<double>(heaviest) * static_cast<double>(pieces) / static_cast<double>(total);
  }
  peers.together([&] {
    const HalfCutAt cut{*colored, edge_weights.values};
    measures.edge_cut = job.queue().reduce(job.count, 0.0, Sum{}, cut, job.launch()).get();
  });
  measures.edge_cut = job.sum({measures.edge_cut})[0];
  for (const auto& [pair, points] : count_pairs(job, job.count, CountGhost{*colored})) {
    measures.ghosts[pair.first] += points;
    ++measures.neighbors[pair.first];
  }
  return measures;
}

}  // namespace runnel::detail
