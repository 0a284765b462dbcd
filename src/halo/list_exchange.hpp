// Copies listed rows of arrays to listed places, on this rank and on others. Grids and migrations
// are made of it. It is exported for Runnel::mpi.
#pragma once

#include <functional>
#include <list>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/locks.hpp"
#include "halo/builder.hpp"
#include "halo/remote.hpp"

namespace runnel::detail {

/// The rows of an array that go to each rank, or that come from each.
struct RankLists {
  [[nodiscard]] Index size() const {
    return segments.empty() ? 0 : segments.back().first + segments.back().length;
  }
  /// Adds the next rank, which must be a higher one, unless it has no rows.
  void add(int rank, Index length) {
    if (length > 0) segments.push_back({rank, size(), length});
  }

  Array<Index> rows;                  ///< If this is empty, they are 0, 1, 2 and so on.
  std::vector<RankSegment> segments;  ///< In rows. This rank's own is among them.
  /// If these are given, rows[k] is the first of a run of starts[k + 1] - starts[k]. No run crosses
  /// a segment, and this rank's own runs are as long in the list sent as in the list received.
  Array<Index> starts;
  Stretch own_runs{};
  /// The rows from other ranks, in their order, if they make only a few stretches of the array. A
  /// device can then take them straight from the receive buffer, with no kernel.
  std::vector<Stretch> stretches;
};

class RUNNEL_API ListExchange {
 public:
  /// The two may be one array, if no row is both sent and received.
  struct Operand {
    RawRows from;
    RawArray to;
  };

  /// `transport` may be null if there is no other rank.
  ListExchange(const Queue& queue, int rank, RankLists sent, RankLists received,
               std::shared_ptr<HaloTransport> transport, std::string name);
  ListExchange(const ListExchange&) = delete;
  ListExchange& operator=(const ListExchange&) = delete;
  ~ListExchange();

  [[nodiscard]] const Queue& queue() const { return queue_; }
  [[nodiscard]] const RankLists& sent() const { return lists_[0]; }
  [[nodiscard]] const RankLists& received() const { return lists_[1]; }

  /// A return trip swaps the lists. An update keeps the other rows of `to`, and the other kinds
  /// must write them all. If `check` or the submission throws, the other ranks get that error too.
  /// `meanwhile`, unless it is null, is called between packing and unpacking.
  Event run(ExchangeKind kind, std::span<const Operand> operands, const LaunchOptions& options,
            const std::function<void()>& check, const std::function<void()>& meanwhile = nullptr);

 private:
  /// One round has a set of these to itself, from its packing to its unpacking.
  struct Buffers {
    HaloTransport::MessageBuffers messages{};
    Event send_buffer_free, unpacked;
  };
  class Round;

  Queue queue_;
  int rank_;
  RankLists lists_[2];
  std::shared_ptr<HaloTransport> transport_;  ///< Null unless rows cross between processes.
  std::string name_;

  Mutex mutex_;  // Nothing is submitted or allocated while it is held.
  std::list<Buffers> idle_buffers_ RUNNEL_GUARDED_BY(mutex_);
  std::uint64_t calls_ RUNNEL_GUARDED_BY(mutex_) = 0;
};

}  // namespace runnel::detail
