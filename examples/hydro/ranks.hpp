#pragma once

#include <functional>
#include <memory>
#include <runnel/halo.hpp>
#include <runnel/partitioning.hpp>
#include <runnel/set_operations.hpp>

#include "vec.hpp"

namespace hydro {

namespace rn = runnel;

/// Takes an array with an element for each point of one partition, and gives one for another's.
struct Mover {
  template <class Move>
  explicit Mover(const Move& move) : reals(move), vectors(move), rows(move) {}

  template <class T, int N = 1>
  using For = std::function<rn::Array<T, N>(const rn::Array<T, N>&)>;
  For<double> reals;
  For<Vec> vectors;
  For<rn::Index, 2> rows;
};

/// The processes that share a simulation. As it stands, it is one process on its own.
class Ranks {
 public:
  virtual ~Ranks() = default;

  [[nodiscard]] virtual int rank() const { return 0; }
  [[nodiscard]] virtual int size() const { return 1; }

  [[nodiscard]] virtual rn::Partition<> by_color(const rn::IndexSpace<>& space,
                                                 const rn::Field<int>& colors,
                                                 rn::Index own_colors) const {
    return rn::partition_by_field(space, colors, own_colors);
  }
  [[nodiscard]] virtual rn::Partition<> make_disjoint(const rn::Partition<>& pieces) const {
    return rn::make_disjoint(pieces);
  }
  [[nodiscard]] virtual Mover mover(const rn::Partition<>& from, const rn::Partition<>& to) const;
  [[nodiscard]] virtual rn::HaloPlan plan(const rn::Partition<>& owned,
                                          const rn::Relation<>& relation,
                                          const rn::Partition<>& sources,
                                          const rn::HaloOptions& options) const {
    return {owned, relation, sources, options};
  }

  /// These combine each element over the ranks, in place and in the queue's order.
  virtual void maximize(const rn::Queue& /*queue*/, const rn::Array<double>& /*values*/) const {}
  virtual void sum(const rn::Queue& /*queue*/, const rn::Array<double>& /*values*/) const {}

  /// Ends the other ranks, which would wait for ever for one that has failed.
  virtual void abort() const {}
};

/// If a launcher started this process, starts MPI, which ends when the result is dropped.
std::unique_ptr<Ranks> join_ranks();

}  // namespace hydro
