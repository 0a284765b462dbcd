// Notices are control messages between ranks. They end or avoid waits that would otherwise hang:
// for a rank that has failed, has left, is in another call, or holds its messages back.
#pragma once

#include <mpi.h>

#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "mpi/serialized_error.hpp"
#include "mpi/signatures.hpp"

namespace runnel::detail {

/// How many operations of each kind a rank has begun on a communicator.
struct OperationCounts {
  std::uint64_t all_reduces = 0, steps = 0, agreements = 0;
  std::map<std::uint64_t, std::uint64_t> rounds;  ///< By plan, for those that it still has.

  bool operator==(const OperationCounts&) const = default;
};

struct Notice {
  enum class Kind : std::uint32_t {
    call,         ///< To the next rank: the sender has entered a blocking call.
    abandonment,  ///< To all: it has abandoned the communicator.
    departure,    ///< To the next rank and all halo neighbours: it will begin nothing more.
    end_of_plan,  ///< To a plan's neighbours: the sender has dropped it, after so many rounds.
    holding,  ///< To all: it holds messages back, and may be waiting for a call that it has begun.
  };
  enum Flag : std::uint32_t {
    has_failure = 1,     ///< In a call notice: `agree` was given a failure.
    ends_agreement = 2,  ///< In an abandonment notice: calls of `agree` no longer pair up.
  };

  struct Header {
    Kind kind;
    std::uint32_t flags = 0;
    /// In a call notice, the call's number among the collective calls. In an abandonment notice,
    /// the number of blocking steps that the sender had finished.
    std::uint64_t number = 0;
    CollectiveSignature call = {};
    SerializedError error = {};
  };

  Header header;
  OperationCounts counts = {};  ///< Of the last three kinds.
  int sender = 0;
};

/// Sends notices and takes them in. A send ends only once it has been received, so a barrier that
/// each rank joins after its sends proves that none is left.
class NoticeTransport {
 public:
  static constexpr int tag = 0;

  explicit NoticeTransport(MPI_Comm ranks) : ranks_(ranks) {}

  void send(const Notice& notice, std::span<const int> addressees);
  std::optional<Notice> receive();
  /// Whether all that was sent has been received.
  bool is_delivered();

 private:
  struct Sending {
    std::vector<std::byte> bytes;
    std::vector<MPI_Request> requests;
  };

  MPI_Comm ranks_;
  std::list<Sending> sending_;
};

}  // namespace runnel::detail
