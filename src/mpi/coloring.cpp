#include "runnel/mpi/coloring.hpp"

#include "color/peers.hpp"
#include "mpi/collectives.hpp"
#include "mpi/migration_state.hpp"
#include "mpi/scotch.hpp"

namespace runnel::detail {
namespace {

class RankPeers final : public Peers {
 public:
  RankPeers(const mpi::Communicator& ranks, std::string_view call)
      : ranks_(ranks), call_(ranks, call) {}

  [[nodiscard]] int rank() const override { return ranks_.rank(); }
  void together(const std::function<void()>& step) const override {
    detail::together(ranks_, step);
  }
  void fold(std::span<Word> sums, std::span<Word> maxima) const override {
    fold_words(ranks_, sums, maxima);
  }

  [[nodiscard]] std::vector<Word> gather(std::vector<Word> own) const override {
    std::vector<Word> all;
    for (const Bytes& each : gather_all(ranks_, std::as_bytes(std::span(own)))) {
      const std::vector<Word> words = values_of<Word>(each);
      all.insert(all.end(), words.begin(), words.end());
    }
    return all;
  }

  [[nodiscard]] std::vector<GraphEdge> send(
      std::vector<std::vector<GraphEdge>> edges) const override {
    std::vector<RankMessage> messages;
    together([&] {
      for (int rank = 0; rank < ranks_.size(); ++rank) {
        messages.push_back({rank, {}});
        append_values<GraphEdge>(messages.back().bytes, std::exchange(edges[rank], {}));
      }
    });
    messages = deliver(ranks_, std::move(messages));
    std::vector<GraphEdge> received;
    together([&] {
      for (RankMessage& message : messages) {
        const auto more = values_of<GraphEdge>(std::exchange(message.bytes, {}));
        received.insert(received.end(), more.begin(), more.end());
      }
    });
    return received;
  }

  [[nodiscard]] Array<int> fetch(const Queue& queue, Box<> own, const Array<int>& colors,
                                 const IndexSpace<>& wanted) const override {
    Partition<> to(std::vector{wanted});
    const mpi::Migration bring =
        MigrationState::between(ranks_, queue, Partition<>({own}), to, false, "measure_partition");
    Array<int> fetched;
    together([&] {
      fetched = bring(colors);
      queue.wait();
    });
    return fetched;
  }

  void require_partitioner() const override {
    together([&] { ranks_.size() == 1 ? Peers::require_partitioner() : require_scotch(); });
  }
  [[nodiscard]] std::vector<int> cut_graph(const HostGraph& graph, Index pieces) const override {
    return ranks_.size() == 1 ? Peers::cut_graph(graph, pieces)
                              : cut_with_scotch(ranks_, graph, pieces);
  }

 private:
  const mpi::Communicator& ranks_;
  const BlockingCall call_;
};

}  // namespace

Array<int> color_points_across(const mpi::Communicator& ranks, const RawNumbers& coordinates,
                               Index pieces, const ColoringOptions& options) {
  return color_points(RankPeers(ranks, "mpi::color_by_coordinates"), coordinates, pieces, options);
}

}  // namespace runnel::detail

namespace runnel::mpi {

Array<int> color_by_graph(const Communicator& ranks, const Relation<>& graph, Index pieces,
                          const ColoringOptions& options) {
  return detail::color_graph(detail::RankPeers(ranks, "mpi::color_by_graph"),
                             detail::FieldAccess::raw(graph), pieces, options);
}

bool can_color_by_graph(const Communicator& ranks) {
  return ranks.size() == 1 ? runnel::can_color_by_graph() : detail::has_scotch();
}

PartitionMeasures measure_partition(const Communicator& ranks, const Relation<>& graph,
                                    const Array<int>& colors, Index pieces,
                                    const ColoringOptions& options) {
  return detail::measure_colors(detail::RankPeers(ranks, "mpi::measure_partition"),
                                detail::FieldAccess::raw(graph), colors, pieces, options);
}

}  // namespace runnel::mpi
