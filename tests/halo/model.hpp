// A random mesh, and what its plan must be, by brute force.
#pragma once

#include <algorithm>
#include <map>
#include <random>
#include <set>
#include <utility>
#include <vector>

#include "runnel/runnel.hpp"

namespace runnel::halo_test {

using Points = std::vector<Index>;

template <class T>
std::vector<T> to_vector(const Array<T>& array) {
  const auto values = array.host_read();
  return {values.begin(), values.end()};
}

inline Partition<> partition_of(const std::vector<Points>& pieces) {
  std::vector<IndexSpace<>> spaces;
  for (const Points& points : pieces) spaces.push_back(IndexSpace<>::from_points(points));
  return Partition<>(spaces);
}

/// A queue for each piece: on the default device, or taking turns among four.
inline std::vector<Queue> queues_for(Index pieces, bool spread) {
  std::vector<Queue> distinct = {Queue()};
  if (spread) {
    distinct.emplace_back(find_device("emulated:1"));
    distinct.emplace_back(find_device("host"));
    distinct.emplace_back(default_device(), QueueOptions{.order = Order::dataflow});
  }
  std::vector<Queue> queues;
  for (Index k = 0; k < pieces; ++k) queues.push_back(distinct[k % distinct.size()]);
  return queues;
}

/// A group's values, from those of each of the plan's pieces.
template <class T>
std::vector<T> in_group(const HaloPlan& plan, const HaloGroup& group,
                        const std::vector<std::vector<T>>& by_piece) {
  std::vector<T> owned, ghosts;
  for (const Index k : group.pieces) {
    const auto first_ghost = by_piece[k].begin() + plan.pieces()[k].owned_count;
    owned.insert(owned.end(), by_piece[k].begin(), first_ghost);
    ghosts.insert(ghosts.end(), first_ghost, by_piece[k].end());
  }
  owned.insert(owned.end(), ghosts.begin(), ghosts.end());
  return owned;
}

/// Some points have no owner, some pieces are empty, and rows repeat points. Odd seeds have their
/// points far apart and partly negative, and sources that are another space and overlap.
struct Model {
  explicit Model(unsigned seed) : random(seed), separate_sources(seed % 2 == 1) {
    const Index pieces = 1 + below(9);
    const Index count = below(seed % 5 == 0 ? 5000 : 60);
    const auto point = [&](Index i) { return separate_sources ? (i - 20) * 1'000'000'007 : i; };
    owned.resize(pieces);
    for (Index i = 0; i < count; ++i) {
      if (below(10) == 0) continue;
      const Index piece = seed % 3 == 0 ? i * pieces / count : below(pieces);
      owner[point(i)] = piece;
      owned[piece].push_back(point(i));
    }
    rows.resize(separate_sources ? below(2 * count + 1) : count);
    for (Points& row : rows) {
      for (Index length = below(6); length > 0; --length) {
        row.push_back(point(below(count + 2) - 1));
      }
    }
    sources = separate_sources ? std::vector<Points>(pieces) : owned;
    for (Index row = 0; separate_sources && row < std::ssize(rows); ++row) {
      for (Points& source : sources) {
        if (below(pieces) == 0) source.push_back(row);
      }
    }
  }

  Index below(Index limit) { return static_cast<Index>(random() % limit); }
  [[nodiscard]] Index pieces() const { return std::ssize(owned); }

  [[nodiscard]] HaloPlan plan(const HaloOptions& options) const {
    Points offsets = {0}, indices;
    for (const Points& row : rows) {
      indices.insert(indices.end(), row.begin(), row.end());
      offsets.push_back(std::ssize(indices));
    }
    const Relation<> relation = csr(Array<Index>(offsets), Array<Index>(indices));
    if (!separate_sources) return {partition_of(owned), relation, options};
    return {partition_of(owned), relation, partition_of(sources), options};
  }

  [[nodiscard]] bool is_ghost(Index point, Index piece) const {
    return owner.contains(point) && owner.at(point) != piece;
  }

  /// By owner, and then ascending.
  [[nodiscard]] Points ghosts(Index piece) const {
    std::set<std::pair<Index, Index>> found;
    for (const Index row : sources[piece]) {
      for (const Index point : rows[row]) {
        if (is_ghost(point, piece)) found.emplace(owner.at(point), point);
      }
    }
    Points points;
    for (const auto& ghost : found) points.push_back(ghost.second);
    return points;
  }

  [[nodiscard]] Points local_points(Index piece) const {
    Points points = owned[piece];
    for (const Index ghost : ghosts(piece)) points.push_back(ghost);
    return points;
  }

  /// The local index of each point that a piece has.
  [[nodiscard]] std::map<Index, LocalIndex> local_indices(Index piece) const {
    std::map<Index, LocalIndex> indices;
    for (const Index point : local_points(piece)) indices.emplace(point, indices.size());
    return indices;
  }

  std::mt19937_64 random;
  bool separate_sources;
  std::map<Index, Index> owner;
  std::vector<Points> owned, sources, rows;
};

/// The message of the `invalid_argument` that a call throws.
template <class Call>
std::string refusal(const Call& call) {
  try {
    call();
  } catch (const Error& error) {
    if (error.code() == ErrorCode::invalid_argument) return error.what();
    throw;
  }
  return "(accepted)";
}

}  // namespace runnel::halo_test
