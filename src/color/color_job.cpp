#include "color/color_job.hpp"

#include <array>
#include <bit>

#include "color/readers.hpp"
#include "core/errors.hpp"
#include "partition/packed_fields.hpp"

namespace runnel::detail {
namespace {

constexpr Index most_colors = Index{1} << 20;

bool is_array_of_rows(const RawRelation& graph) {
  if ((graph.kind != RelationKind::csr && graph.kind != RelationKind::indices) ||
      graph.field.pieces.size() != 1 || is_packed(graph.field)) {
    return false;
  }
  const FieldPiece& piece = graph.field.pieces[0];
  return SetAccess::wrap<IndexSpace<>>(piece.domain) == IndexSpace<>(box_of<1>(piece.layout));
}

}  // namespace

Peers::~Peers() = default;

const Peers& no_peers() {
  static const Peers* const alone = new Peers;  // Work that runs at exit may colour too.
  return *alone;
}

ColorJob::ColorJob(const Peers& among, std::string_view call, const RawNumbers& points,
                   Index piece_count, const ColoringOptions& given)
    : peers(among),
      options(given),
      name(given.name.empty() ? call : given.name),
      pieces(piece_count),
      count(points.rows),
      axes(points.columns),
      call_(call) {
  peers.together([&] {
    if (count > 0 && (axes < 1 || axes > 3)) {
      refuse(fmt::format("a point has from 1 to 3 coordinates, but a row has {}", axes));
    }
    if (options.edge_weights.values()) refuse("points have no edges to take `edge_weights`");
    check_own(points.array, false);
  });
  compare_ranks();
}

ColorJob::ColorJob(const Peers& among, std::string_view call, const RawRelation& graph,
                   Index piece_count, const ColoringOptions& given, bool takes_several_weights)
    : peers(among),
      options(given),
      name(given.name.empty() ? call : given.name),
      pieces(piece_count),
      call_(call) {
  Box<> rows(0, 0);
  peers.together([&] {
    if (!is_array_of_rows(graph)) refuse("the graph must be a csr() or a table()");
    rows = box_of<1>(graph.field.pieces[0].layout);
    count = rows.volume();
    const RawArray& indices = GraphReader::indices_of(graph);
    const auto& weights = options.edge_weights.values();
    has_edge_weights = weights.has_value();
    if (weights && weights->array.size() != indices.size()) {
      refuse(fmt::format("there are {} edge weights for {} indices", weights->array.size(),
                         indices.size()));
    }
    check_own(indices, takes_several_weights);
  });
  compare_ranks();
  peers.together([&] {
    if (count == 0 || rows.begin == 0 || rows.begin == first()) return;
    refuse(fmt::format("the graph's rows begin at {}, but must follow the {} of lower ranks",
                       rows.begin, first()));
  });
}

void ColorJob::check_own(const RawArray& data, bool takes_several_weights) {
  if (pieces < 1 || pieces > most_colors) {
    refuse(fmt::format("there may be from 1 to {} pieces, not {}", most_colors, pieces));
  }
  if (const auto& weights = options.weights.values()) {
    weights_per_point = weights->columns;
    if (weights->rows != count) {
      refuse(fmt::format("there are {} weights for {} points", weights->rows, count));
    }
    if (count > 0 && (weights->columns < 1 || (weights->columns > 1 && !takes_several_weights))) {
      refuse(fmt::format("a point has one weight, but a row has {}", weights->columns));
    }
  }
  has_previous = options.previous.has_value();
  if (has_previous && options.previous->size() != count) {
    refuse(fmt::format("there are {} previous colours for {} points", options.previous->size(),
                       count));
  }
  queue_.emplace(options.device.value_or(data.home()), QueueOptions{.name = name});
}

void ColorJob::compare_ranks() {
  constexpr std::array subjects = {
      "the number of pieces", "the number of coordinates", "the number of weights for each point",
      "whether there are edge weights", "whether there are previous colours"};
  const std::vector<Word> all = peers.gather(
      {static_cast<Word>(count), static_cast<Word>(pieces), static_cast<Word>(axes),
       static_cast<Word>(weights_per_point), Word{has_edge_weights}, Word{has_previous}});
  const Word* agreed = nullptr;
  firsts = {0};
  for (std::size_t at = 0; at < all.size(); at += subjects.size() + 1) {
    firsts.push_back(firsts.back() + static_cast<Index>(all[at]));
    if (all[at + 1] != all[1]) refuse(fmt::format("the ranks differ in {}", subjects[0]));
    if (all[at] == 0) continue;
    if (agreed == nullptr) agreed = &all[at + 1];
    for (std::size_t k = 1; k < subjects.size(); ++k) {
      if (all[at + 1 + k] != agreed[k]) refuse(fmt::format("the ranks differ in {}", subjects[k]));
    }
  }
  if (agreed == nullptr) agreed = &all[1];
  axes = static_cast<Index>(agreed[1]);
  weights_per_point = static_cast<Index>(agreed[2]);
  has_edge_weights = agreed[3] != 0;
  has_previous = agreed[4] != 0;
}

std::vector<double> ColorJob::sum(const std::vector<double>& own) const {
  std::vector<Word> words;
  words.reserve(own.size());
  for (const double value : own) words.push_back(std::bit_cast<Word>(value));
  words = peers.gather(std::move(words));
  std::vector<double> sums(own.size());
  for (std::size_t i = 0; i < words.size(); ++i) {
    sums[i % own.size()] += std::bit_cast<double>(words[i]);
  }
  return sums;
}

void ColorJob::refuse(const std::string& cause) const {
  throw_error(ErrorCode::invalid_argument, "{}: {}", call_, cause);
}

void ColorJob::refuse_element(const char* what, Index i, const char* fault) const {
  const std::string where = is_alone() ? "" : fmt::format(" of rank {}", peers.rank());
  refuse(fmt::format("{} {}{} {}", what, i, where, fault));
}

void ColorJob::refuse_offsets(Index row) const {
  refuse_element("row", row, "has offsets that are negative, decrease or pass the end");
}

}  // namespace runnel::detail
