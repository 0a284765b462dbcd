#include "mpi/scotch.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <limits>

#include "mpi/blocking_step.hpp"
#include "mpi/collectives.hpp"

// It needs the headers above.
#include <ptscotch.h>

namespace runnel::detail {
namespace {

/// How much heavier than the mean a piece may be. It is what METIS allows.
constexpr double scotch_imbalance = 0.03;

/// An array for PT-Scotch, to which a null one means something else than an empty one.
template <class T>
std::vector<SCOTCH_Num> scotch_numbers(const std::vector<T>& values) {
  std::vector<SCOTCH_Num> numbers(values.size() + 1);
  std::ranges::transform(values, numbers.begin(), [](T x) { return static_cast<SCOTCH_Num>(x); });
  return numbers;
}

std::vector<Index> mean_weights(const HostGraph& graph) {
  std::vector<Index> means(graph.weights.empty() ? 0 : graph.rows());
  for (std::size_t i = 0; i < graph.weights.size(); ++i) {
    means[i / graph.weights_per_row] += graph.weights[i];
  }
  for (Index& mean : means) mean = std::max<Index>(mean / graph.weights_per_row, 1);
  return means;
}

/// Calls PT-Scotch, with no threads of its own and with random numbers that start afresh.
class ScotchRun {
 public:
  explicit ScotchRun(MPI_Comm ranks) {
    check_mpi(MPI_Comm_dup(ranks, &ranks_), "MPI_Comm_dup");
    SCOTCH_contextInit(&context_);
    SCOTCH_stratInit(&strategy_);
    SCOTCH_dgraphInit(&graph_, ranks_);
    SCOTCH_dgraphInit(&bound_, ranks_);
  }
  ScotchRun(const ScotchRun&) = delete;
  ScotchRun& operator=(const ScotchRun&) = delete;
  ~ScotchRun() {
    SCOTCH_dgraphExit(&bound_);
    SCOTCH_dgraphExit(&graph_);
    SCOTCH_stratExit(&strategy_);
    SCOTCH_contextExit(&context_);
    MPI_Comm_free(&ranks_);
  }

  struct Arrays {
    std::vector<SCOTCH_Num> offsets, neighbors, weights, edge_weights, colors;
  };

  bool cut(const HostGraph& graph, Arrays& arrays, int rank_count, SCOTCH_Num pieces) {
    const auto rows = static_cast<SCOTCH_Num>(graph.rows());
    const auto entries = static_cast<SCOTCH_Num>(graph.neighbors.size());
    if (SCOTCH_contextThreadSpawn(&context_, 1, nullptr) != 0 ||
        SCOTCH_contextOptionSetNum(&context_, SCOTCH_OPTIONNUMDETERMINISTIC, 1) != 0 ||
        SCOTCH_contextRandomClone(&context_) != 0) {
      return false;
    }
    SCOTCH_contextRandomSeed(&context_, 1);
    return SCOTCH_dgraphBuild(&graph_, 0, rows, rows, arrays.offsets.data(), nullptr,
                              graph.weights_per_row > 0 ? arrays.weights.data() : nullptr, nullptr,
                              entries, entries, arrays.neighbors.data(), nullptr,
                              graph.has_edge_weights ? arrays.edge_weights.data() : nullptr) == 0 &&
           SCOTCH_contextBindDgraph(&context_, &graph_, &bound_) == 0 &&
           SCOTCH_stratDgraphMapBuild(&strategy_, SCOTCH_STRATDEFAULT, rank_count, pieces,
                                      scotch_imbalance) == 0 &&
           SCOTCH_dgraphPart(&bound_, pieces, &strategy_, arrays.colors.data()) == 0;
  }

 private:
  MPI_Comm ranks_ = MPI_COMM_NULL;
  SCOTCH_Context context_;
  SCOTCH_Strat strategy_;
  SCOTCH_Dgraph graph_, bound_;
};

}  // namespace

bool has_scotch() { return true; }

void require_scotch() {
  if (SCOTCH_numSizeof() == sizeof(SCOTCH_Num)) return;
  throw Error(ErrorCode::unsupported,
              fmt::format("color_by_graph: this program's PT-Scotch has {}-bit indices, but Runnel "
                          "was built for {}; build Runnel with the program's",
                          8 * SCOTCH_numSizeof(), 8 * sizeof(SCOTCH_Num)));
}

std::vector<int> cut_with_scotch(const mpi::Communicator& ranks, const HostGraph& graph,
                                 Index pieces) {
  if (std::max(graph.all_rows, graph.all_entries) > std::numeric_limits<SCOTCH_Num>::max() / 2) {
    throw Error(ErrorCode::unsupported,
                fmt::format("color_by_graph: {} points and {} edges are too many for a PT-Scotch "
                            "of {} bits",
                            graph.all_rows, graph.all_entries / 2, 8 * sizeof(SCOTCH_Num)));
  }
  ScotchRun::Arrays arrays;
  together(ranks, [&] {
    arrays = {scotch_numbers(graph.offsets), scotch_numbers(graph.neighbors),
              scotch_numbers(mean_weights(graph)), scotch_numbers(graph.edge_weights),
              std::vector<SCOTCH_Num>(graph.rows() + 1)};
  });
  // Its calls block, which is safe now that every rank is here.
  const bool is_cut = ScotchRun(CommunicatorState::of(ranks).setup)
                          .cut(graph, arrays, ranks.size(), static_cast<SCOTCH_Num>(pieces));
  together(ranks, [&] {
    if (is_cut) return;
    throw Error(ErrorCode::invalid_argument,
                "color_by_graph: PT-Scotch failed, and has printed the cause");
  });
  return {arrays.colors.begin(), arrays.colors.end() - 1};
}

}  // namespace runnel::detail
