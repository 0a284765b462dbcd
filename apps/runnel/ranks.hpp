#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "runnel/coloring.hpp"
#include "runnel/halo.hpp"
#include "solver/progress.hpp"

namespace runnel::command {

/// The processes that run the command together. As it stands, it is one process on its own. All
/// ranks make the same calls in the same order.
class Ranks {
 public:
  enum class Fold { sum, greatest };

  static const Ranks& alone() {
    static const Ranks one;
    return one;
  }
  virtual ~Ranks() = default;

  [[nodiscard]] virtual int rank() const { return 0; }
  [[nodiscard]] virtual int size() const { return 1; }

  /// Runs a step, and throws on all ranks if it throws on any. BadInput stays BadInput. The step
  /// may exchange, fold and sum, but must throw BadInput on all ranks or before it has done so.
  virtual void together(const std::function<void()>& step) const { step(); }
  [[nodiscard]] virtual HaloPlan plan(const Partition<>& owned, const Relation<>& relation,
                                      const Partition<>& sources,
                                      const HaloOptions& options) const {
    return {owned, relation, sources, options};
  }

  [[nodiscard]] virtual bool can_color_by_graph() const { return runnel::can_color_by_graph(); }
  /// These take this rank's block of rows, and give the colours of all rows.
  [[nodiscard]] virtual Array<int> color(const Relation<>& graph, Index pieces,
                                         const ColoringOptions& options) const {
    return color_by_graph(graph, pieces, options);
  }
  [[nodiscard]] virtual Array<int> color(const Array<double, 2>& places, Index pieces,
                                         const ColoringOptions& options) const {
    return color_by_coordinates(places, pieces, options);
  }

  [[nodiscard]] virtual double fold(Fold /*how*/, double value) const { return value; }
  /// These sum in place, in the queue's order.
  virtual void sum(const Queue& /*queue*/, const Array<double>& /*values*/) const {}
  virtual void sum(const Queue& /*queue*/, const Array<Progress>& /*values*/) const {}

  /// On rank 0, the values of one rank after another; elsewhere, none.
  template <class T>
  [[nodiscard]] std::vector<T> gather(std::vector<T> values) const {
    if (size() == 1) return values;
    std::vector<T> all;
    gather_bytes(std::as_bytes(std::span(values)), [&](std::size_t bytes) {
      all.resize(bytes / sizeof(T));
      return reinterpret_cast<std::byte*>(all.data());
    });
    return all;
  }

 protected:
  using MakeRoom = std::function<std::byte*(std::size_t bytes)>;

  virtual void gather_bytes(std::span<const std::byte> /*own*/, const MakeRoom& /*room*/) const {}
};

/// If a launcher started this process, starts MPI, which ends when the result is dropped. Throws
/// BadInput if this build has no MPI and the launcher started several ranks.
std::unique_ptr<Ranks> join_ranks();

}  // namespace runnel::command
