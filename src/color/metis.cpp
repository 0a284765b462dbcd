#include <metis.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <limits>
#include <mutex>
#include <new>

#include "color/host_graph.hpp"
#include "color/peers.hpp"
#include "core/errors.hpp"

namespace runnel {

bool can_color_by_graph() { return true; }

namespace detail {
namespace {

/// METIS seeds and draws from rand(), whose sequence is the program's.
class BorrowedRand {
 public:
  BorrowedRand() : programs_(initstate(1, own_.data(), own_.size())) {}
  BorrowedRand(const BorrowedRand&) = delete;
  BorrowedRand& operator=(const BorrowedRand&) = delete;
  ~BorrowedRand() { setstate(programs_); }

 private:
  alignas(std::int32_t) std::array<char, 128> own_ = {};
  char* programs_;
};

}  // namespace

void Peers::require_partitioner() const {
  // A program that links a METIS of its own gives Runnel that one. This call fills in its integers.
  std::array<idx_t, std::size_t{4}* METIS_NOPTIONS> probe = {};
  METIS_SetDefaultOptions(probe.data());
  if (std::ranges::count(probe, -1) == METIS_NOPTIONS) return;
  throw_error(ErrorCode::unsupported,
              "color_by_graph: this program's METIS differs from the one with {}-bit indices that "
              "Runnel was built with; build Runnel with the program's",
              8 * sizeof(idx_t));
}

std::vector<int> Peers::cut_graph(const HostGraph& graph, Index pieces) const {
  if (std::max(graph.all_rows, graph.all_entries) > std::numeric_limits<idx_t>::max() / 2) {
    throw_error(ErrorCode::unsupported,
                "color_by_graph: {} points and {} edges are too many for a METIS of {} bits",
                graph.all_rows, graph.all_entries / 2, 8 * sizeof(idx_t));
  }
  std::vector<idx_t> offsets(graph.offsets.begin(), graph.offsets.end());
  std::vector<idx_t> neighbors(graph.neighbors.begin(), graph.neighbors.end());
  std::vector<idx_t> weights(graph.weights.begin(), graph.weights.end());
  std::vector<idx_t> edge_weights(graph.edge_weights.begin(), graph.edge_weights.end());
  std::vector<idx_t> colors(graph.rows());
  auto rows = static_cast<idx_t>(graph.rows());
  auto constraints = static_cast<idx_t>(std::max<Index>(graph.weights_per_row, 1));
  auto parts = static_cast<idx_t>(pieces);
  idx_t cut = 0;

  static std::mutex one_at_a_time;
  const std::scoped_lock lock(one_at_a_time);
  const BorrowedRand borrowed;
  // With few points for each piece, the k-way method leaves some pieces empty.
  const auto method = graph.rows() < 64 * pieces ? METIS_PartGraphRecursive : METIS_PartGraphKway;
  const int status = method(&rows, &constraints, offsets.data(), neighbors.data(),
                            weights.empty() ? nullptr : weights.data(), nullptr,
                            edge_weights.empty() ? nullptr : edge_weights.data(), &parts, nullptr,
                            nullptr, nullptr, &cut, colors.data());
  if (status == METIS_ERROR_MEMORY) throw std::bad_alloc();
  if (status != METIS_OK) {
    throw_error(ErrorCode::invalid_argument, "color_by_graph: METIS failed with status {}", status);
  }
  return {colors.begin(), colors.end()};
}

}  // namespace detail
}  // namespace runnel
