#pragma once

#include <memory>
#include <runnel/halo.hpp>

#include "vec.hpp"

namespace hydro {

namespace rn = runnel;

/// The processes that share a simulation. As it stands, it is one process on its own.
class Ranks {
 public:
  virtual ~Ranks() = default;

  [[nodiscard]] virtual int rank() const { return 0; }
  [[nodiscard]] virtual int size() const { return 1; }

  [[nodiscard]] virtual rn::HaloPlan plan(const rn::Partition<>& owned,
                                          const rn::Relation<>& relation,
                                          const rn::Partition<>& sources,
                                          const rn::HaloOptions& options) const {
    return {owned, relation, sources, options};
  }

  /// These combine each element over the ranks, in place and in the queue's order.
  virtual void maximize(const rn::Queue& /*queue*/, const rn::Array<double>& /*values*/) const {}
  virtual void sum(const rn::Queue& /*queue*/, const rn::Array<double>& /*values*/) const {}
  virtual void sum(const rn::Queue& /*queue*/, const rn::Array<Vec>& /*values*/) const {}

  /// Ends the other ranks, which would wait for ever for one that has failed.
  virtual void abort() const {}
};

/// If a launcher started this process, starts MPI, which ends when the result is dropped.
std::unique_ptr<Ranks> join_ranks();

}  // namespace hydro
