// How a plan reaches the pieces of other processes. Runnel::mpi finds those pieces and carries
// their values, and these calls are exported for it.
#pragma once

#include <cstddef>
#include <exception>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "runnel/halo.hpp"

namespace runnel::detail {

enum class Direction { to_ghosts, to_owners };

/// The part of another process's piece that this process exchanges with.
struct RemotePiece {
  Index id;
  int rank;
  IndexSpace<> owned;   ///< Its points that are ghosts here.
  IndexSpace<> ghosts;  ///< Its ghosts that are owned here.
};

/// The cells of the send or receive buffer that go to one rank, or come from it. A cell holds one
/// point's values.
struct RankSegment {
  int rank;
  Index first, length;
};

/// How the send and receive buffers are divided among ranks, for one direction of exchange.
struct MessageLayout {
  std::vector<RankSegment> sends, receives;
};

/// Moves each process's send buffer to the receive buffers of its neighbours. An exchange takes one
/// round of messages, or several if its arrays do not fit in a cell. Rounds run in order.
class HaloTransport {
 public:
  struct MessageBuffers {
    std::byte *send_buffer, *receive_buffer;
  };
  /// One array of an exchange, as the processes at both ends must have it.
  struct Quantity {
    PortableType type;
    std::size_t bytes_per_point;
  };
  struct Round {
    Direction direction;
    ExchangeKind kind;
    std::uint64_t call;                    ///< Counts the plan's exchanges from 1, as they begin.
    std::size_t quantities_in_call;        ///< An exchange of many takes several rounds.
    std::span<const Quantity> quantities;  ///< Those of this round, at most `most_quantities`.
    std::size_t cell_bytes;
    MessageBuffers message_buffers;
    std::span<const Event> packed;  ///< If one of these fails, so does the round, at its peers too.
    std::span<const Event> unpacked;  ///< Earlier readers of the receive buffer. They may fail.
    std::string_view name;
  };
  struct RoundEvents {
    Event arrived;  ///< The receive buffer is full, or the round has failed.
    Event sent;     ///< The send buffer may be reused. It fails only if no round can follow.
  };

  static constexpr std::size_t most_quantities = 4;

  virtual ~HaloTransport() = default;

  /// Called once, before the rest.
  virtual void open(const MessageLayout& to_ghosts, const MessageLayout& to_owners,
                    std::size_t cell_bytes, std::span<const Queue> queues) = 0;
  /// Makes a pair of message buffers that kernels on all the queues can use.
  virtual MessageBuffers make_buffers() = 0;
  /// Whether only the calling thread can send messages.
  [[nodiscard]] virtual bool needs_this_thread() const = 0;
  virtual RoundEvents submit(const Round& round) = 0;
  /// Called once all rounds of an exchange are submitted, with the exchange's event. If it needs
  /// this thread, it waits until the rounds so far no longer do.
  virtual void post(Event end) = 0;
  /// Tells the other processes that a round which they expect will not be made.
  virtual void abandon(const std::exception_ptr& cause) = 0;
  /// Frees the message buffers after the last round and these events.
  virtual void close(std::span<const Event> unpacked) noexcept = 0;
};

/// What a plan that spans several processes knows about the others.
struct RemoteContext {
  Index first_id = 0;
  std::vector<RemotePiece> pieces;  ///< By ascending id, which is by ascending rank too.
  std::shared_ptr<HaloTransport> transport;
};

/// Where and how a plan's sets are found.
RUNNEL_API PartitionOptions building_options(const HaloOptions& options);

/// Throws what HaloPlan's constructor does for such arguments, and returns the owned points.
RUNNEL_API IndexSpace<> check_plan(const Partition<>& owned, const Partition<>& sources,
                                   const HaloOptions& options);

/// Throws `invalid_argument` unless the relation has a row for each of the sources.
RUNNEL_API void require_rows(const Relation<>& relation, const Partition<>& sources,
                             const PartitionOptions& where);

/// Builds this process's part of a plan. `reached` is what each piece's sources reach outside the
/// piece. Points that no local or remote piece owns are left out.
RUNNEL_API HaloPlan plan_among(const RemoteContext& context, const Partition<>& owned,
                               const Relation<>& relation, const Partition<>& sources,
                               const Partition<>& reached, const HaloOptions& options);

/// Calls `work` with the device's context current, as a GPU-aware MPI needs it to be.
RUNNEL_API void call_with_device(Device device, const std::function<void()>& work);

/// Whether the device's kernels run on the CPU, where they reach all host memory.
RUNNEL_API bool kernels_run_on_cpu(Device device);

/// The names of the MPI functions that may say whether MPI takes the device's memory, and nulls.
RUNNEL_API std::span<const char* const> mpi_support_queries_of(Device device);

/// Throws `unsupported` unless the device's kernels can use page-locked memory in place.
RUNNEL_API void require_pinned_access(Device device);

/// Copies between an array and page-locked memory, in the queue's order.
RUNNEL_API Event stage_out(const Queue& queue, const RawArray& array, std::byte* staging,
                           const LaunchOptions& options);
RUNNEL_API Event stage_in(const Queue& queue, const RawArray& array, std::byte* staging,
                          const LaunchOptions& options);

}  // namespace runnel::detail
