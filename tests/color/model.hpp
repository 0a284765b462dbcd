// Inputs for the tests of colouring, and their results by plain loops.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <set>
#include <vector>

#include "runnel/coloring.hpp"
#include "runnel/queue.hpp"
#include "support/expect_error.hpp"

namespace runnel::color_test {

template <class T>
std::vector<T> listed(const Array<T>& array) {
  const auto values = array.host_read();
  return {values.data(), values.data() + array.size()};
}

template <class T>
std::vector<T> part_of(const std::vector<T>& all, Index begin, Index end) {
  return {all.begin() + begin, all.begin() + end};
}

/// It lies on the default device.
template <class T>
Array<T, 2> rows_of(const std::vector<T>& values, Index columns) {
  Array<T, 2> rows({std::ssize(values) / columns, columns});
  Queue().copy(rows.flat(), Array<T>(values));
  return rows;
}

inline std::vector<double> uniform(Index count, unsigned seed, double lowest = 0) {
  std::mt19937 random(seed);
  std::vector<double> values(count);
  for (double& value : values) value = std::uniform_real_distribution<double>(lowest, 1)(random);
  return values;
}

inline std::vector<double> loads(const std::vector<int>& colors, Index pieces,
                                 const std::vector<double>& weights = {}) {
  std::vector<double> sums(pieces);
  for (std::size_t i = 0; i < colors.size(); ++i) {
    sums.at(colors[i]) += weights.empty() ? 1 : weights[i];
  }
  return sums;
}

inline testing::AssertionResult is_balanced(const std::vector<int>& colors, Index pieces,
                                            const std::vector<double>& weights = {}) {
  const std::vector<double> sums = loads(colors, pieces, weights);
  const double mean = std::accumulate(sums.begin(), sums.end(), 0.0) / static_cast<double>(pieces);
  const double allowed = std::max(mean / 100, weights.empty() ? 1 : std::ranges::max(weights));
  for (const double sum : sums) {
    if (std::abs(sum - mean) <= allowed * (1 + 1e-9)) continue;
    return testing::AssertionFailure() << "a piece weighs " << sum << ", and the mean " << mean;
  }
  return testing::AssertionSuccess();
}

/// The four neighbours of each point of a rectangle, and -1 beyond its edges.
inline std::vector<int> lattice(int height, int width) {
  std::vector<int> table;
  for (int i = 0; i < height * width; ++i) {
    table.insert(table.end(),
                 {i >= width ? i - width : -1, i % width > 0 ? i - 1 : -1,
                  i % width + 1 < width ? i + 1 : -1, i + width < height * width ? i + width : -1});
  }
  return table;
}

/// For a table of four, without weights.
inline PartitionMeasures measured(const std::vector<int>& table, const std::vector<int>& colors,
                                  Index pieces) {
  std::vector<std::set<int>> ghosts(pieces), neighbors(pieces);
  PartitionMeasures measures;
  for (std::size_t entry = 0; entry < table.size(); ++entry) {
    const int own = colors[entry / 4], other = table[entry];
    if (other < 0 || colors[other] == own) continue;
    measures.edge_cut += 0.5;
    ghosts[own].insert(other);
    neighbors[own].insert(colors[other]);
  }
  for (Index k = 0; k < pieces; ++k) {
    measures.ghosts.push_back(std::ssize(ghosts[k]));
    measures.neighbors.push_back(std::ssize(neighbors[k]));
  }
  measures.imbalance = std::ranges::max(loads(colors, pieces)) * static_cast<double>(pieces) /
                       static_cast<double>(colors.size());
  return measures;
}

inline void expect_same(const PartitionMeasures& found, const PartitionMeasures& expected) {
  EXPECT_EQ(found.edge_cut, expected.edge_cut);
  EXPECT_DOUBLE_EQ(found.imbalance, expected.imbalance);
  EXPECT_EQ(found.ghosts, expected.ghosts);
  EXPECT_EQ(found.neighbors, expected.neighbors);
}

inline std::vector<int> random_colors(Index count, int pieces) {
  std::vector<int> colors;
  for (const double x : uniform(count, 9)) colors.push_back(static_cast<int>(x * pieces));
  return colors;
}

template <class Call>
testing::AssertionResult refuses(std::string_view words, const Call& call) {
  return throws_error(ErrorCode::invalid_argument, words, call);
}

}  // namespace runnel::color_test
