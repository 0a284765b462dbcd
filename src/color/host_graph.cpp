// Brings a graph to the host, in the form that a partitioner takes, and hands it over.
#include "color/host_graph.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "color/renumbering.hpp"
#include "color/weights.hpp"

namespace runnel::detail {
namespace {

/// The partitioners keep small multiples of a total in 32 bits.
constexpr double total_weight = 1 << 28;

/// Holds an array open, and points a reader at it.
RawAccess open_for(IntegerReader& reader, const RawArray& array) {
  RawAccess access = array.open_on_host(Access::read);
  reader.view.data = access.data();
  return access;
}

/// Calls take(edge) for each of this rank's entries that is an edge. The weights are at most 1.
template <class Take>
void for_each_edge(const ColorJob& job, const RawRelation& graph, CheckedWeights weights,
                   const Take& take) {
  if (job.count == 0) return;
  GraphReader reader(graph);
  const RawAccess open[] = {
      open_for(reader.offsets, graph.field.pieces[0].values),
      open_for(reader.indices, GraphReader::indices_of(graph)),
      job.has_edge_weights
          ? open_for(weights.values.integers, job.options.edge_weights.values()->array)
          : RawAccess()};
  const double unit = weights.greatest > 0 ? weights.greatest : 1;
  for (Index i = 0; i < job.count; ++i) {
    const Stretch row = reader.row(i);
    if (row.length < 0) job.refuse_offsets(i);
    for (Index entry = row.first; entry < row.first + row.length; ++entry) {
      const Index from = job.first() + i, to = reader.indices[entry];
      if (0 <= to && to < job.total() && to != from) {
        take(GraphEdge{from, to, weights.values[entry] / unit});
      }
    }
  }
}

bool is_own(const ColorJob& job, Index point) {
  return job.first() <= point && point < job.first() + job.count;
}

/// The edges that other ranks list and that end here, turned round.
std::vector<GraphEdge> edges_from_peers(const ColorJob& job, const RawRelation& graph,
                                        const CheckedWeights& weights) {
  if (job.is_alone()) return {};
  std::vector<std::vector<GraphEdge>> outgoing(job.firsts.size() - 1);
  job.peers.together([&] {
    for_each_edge(job, graph, weights, [&](const GraphEdge& edge) {
      if (is_own(job, edge.to)) return;
      const auto owner = std::ranges::upper_bound(job.firsts, edge.to) - job.firsts.begin() - 1;
      outgoing[owner].push_back({edge.to, edge.from, edge.weight});
    });
  });
  return job.peers.send(std::move(outgoing));
}

/// Fills in the rows, and gives the weights of their entries.
std::vector<double> make_undirected(const ColorJob& job, const RawRelation& graph,
                                    const CheckedWeights& weights,
                                    const std::vector<GraphEdge>& incoming, HostGraph& host) {
  const auto for_each_end = [&](const auto& take) {
    for (const GraphEdge& edge : incoming) take(edge.from - job.first(), edge.to, edge.weight);
    for_each_edge(job, graph, weights, [&](const GraphEdge& edge) {
      take(edge.from - job.first(), edge.to, edge.weight);
      if (is_own(job, edge.to)) take(edge.to - job.first(), edge.from, edge.weight);
    });
  };
  std::vector<Index> cursors(job.count + 2);  // Shifted by two, so that they end as offsets.
  for_each_end([&](Index row, Index, double) { ++cursors[row + 2]; });
  std::partial_sum(cursors.begin(), cursors.end(), cursors.begin());
  std::vector<std::pair<Index, double>> ends(cursors.back());
  for_each_end([&](Index row, Index to, double weight) {
    ends[cursors[row + 1]++] = {to, weight};
  });

  std::vector<double> merged;
  host.offsets = {0};
  for (Index row = 0; row < job.count; ++row) {
    // Both ends of an edge then add the same weights in the same order.
    std::sort(ends.begin() + cursors[row], ends.begin() + cursors[row + 1]);
    for (Index at = cursors[row]; at < cursors[row + 1]; ++at) {
      if (at == cursors[row] || ends[at].first != ends[at - 1].first) {
        host.neighbors.push_back(ends[at].first);
        if (job.has_edge_weights) merged.push_back(0);
      }
      if (job.has_edge_weights) merged.back() += ends[at].second;
    }
    host.offsets.push_back(std::ssize(host.neighbors));
  }
  return merged;
}

std::vector<double> point_weights_on_host(const ColorJob& job, CheckedWeights weights) {
  std::vector<double> values(job.count * job.weights_per_point);
  if (values.empty()) return values;
  const RawAccess open = open_for(weights.values.integers, job.options.weights.values()->array);
  for (Index i = 0; i < std::ssize(values); ++i) values[i] = weights.values[i] / weights.greatest;
  return values;
}

/// Scales each column to the same total over all ranks.
std::vector<std::int32_t> whole_weights(const ColorJob& job, const std::vector<double>& values,
                                        Index columns, long least) {
  if (columns == 0) return {};
  std::vector<double> totals(columns);
  for (std::size_t i = 0; i < values.size(); ++i) totals[i % columns] += values[i];
  totals = job.sum(totals);
  std::vector<std::int32_t> whole(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double share = values[i] > 0 ? values[i] / totals[i % columns] : 0;
    whole[i] = static_cast<std::int32_t>(std::max(least, std::lround(share * total_weight)));
  }
  return whole;
}

HostGraph graph_on_host(const ColorJob& job, const RawRelation& graph) {
  const CheckedWeights weights = check_point_weights(job), edge_weights = check_edge_weights(job);
  const std::vector<GraphEdge> incoming = edges_from_peers(job, graph, edge_weights);
  HostGraph host{.all_rows = job.total(),
                 .weights_per_row = job.weights_per_point,
                 .has_edge_weights = job.has_edge_weights};
  std::vector<double> of_points, of_edges;
  job.peers.together([&] {
    of_edges = make_undirected(job, graph, edge_weights, incoming, host);
    of_points = point_weights_on_host(job, weights);
  });
  host.all_entries = static_cast<Index>(job.sum({static_cast<double>(host.neighbors.size())})[0]);
  host.weights = whole_weights(job, of_points, job.weights_per_point, 0);
  host.edge_weights = whole_weights(job, of_edges, job.has_edge_weights ? 1 : 0, 1);
  return host;
}

}  // namespace

Array<int> color_graph(const Peers& peers, const RawRelation& graph, Index pieces,
                       const ColoringOptions& options) {
  const ColorJob job(peers, "color_by_graph", graph, pieces, options, true);
  peers.require_partitioner();
  const HostGraph host = graph_on_host(job, graph);
  std::vector<int> chosen(job.count);
  if (pieces >= job.total()) {
    std::iota(chosen.begin(), chosen.end(), static_cast<int>(job.first()));
  } else if (pieces > 1) {
    chosen = peers.cut_graph(host, pieces);
  }
  Array<int> colors;
  peers.together([&] { colors = Array<int>(chosen, job.name); });
  keep_previous_colors(job, colors);
  return colors;
}

}  // namespace runnel::detail
