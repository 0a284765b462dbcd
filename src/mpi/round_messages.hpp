// Each round of a halo exchange begins with its signature, which goes both ways between neighbours
// even where values go only one way, so that both notice if their calls differ. A rank whose
// packing failed or was skipped sends empty messages in place of its values, so its peers fail too,
// and later exchanges still match.
#pragma once

#include <mpi.h>

#include <array>
#include <optional>
#include <vector>

#include "halo/remote.hpp"
#include "mpi/signatures.hpp"

namespace runnel::detail {

class CommunicatorState;

/// The MPI messages of one plan's current round. Once the layouts are set, the engine's lock guards
/// it.
class RoundMessages {
 public:
  RoundMessages(CommunicatorState& ranks, int tag) : ranks_(ranks), tag_(tag) {}

  void set_layouts(const MessageLayout& to_ghosts, const MessageLayout& to_owners);
  /// The ranks that this one sends to or receives from, in ascending order.
  [[nodiscard]] const std::vector<int>& peers() const { return peers_; }

  /// Begins a round. receive() and send() follow it, in either order.
  void exchange_signatures(const ExchangeSignature& own);
  void receive(std::byte* buffer, std::size_t cell_bytes);
  void send(const std::byte* buffer, std::size_t cell_bytes, bool has_failed);
  /// Whether all the messages so far have ended. Throws if a peer's signature differs.
  bool test();
  /// The first peer that sent no values in this round.
  [[nodiscard]] std::optional<int> failed_rank() const { return failed_rank_; }

  /// Cancels the receives and frees all requests. MPI may go on using the buffers.
  void cancel();
  /// Forgets a round that has ended or been cancelled.
  void clear();

 private:
  struct Message {
    enum class Kind { outgoing, signature, values };

    Kind kind;
    int rank;
    MPI_Request request = MPI_REQUEST_NULL;
  };

  void start_receiving(Message::Kind kind, void* place, int bytes, int rank, int tag);
  void start_sending(const void* place, int bytes, int rank, int tag);
  /// Values go under a tag for each direction. Whatever a peer sends then fits in the receive
  /// buffer, even if its call differs and MPI does not cut the message short.
  [[nodiscard]] int direction_index() const {
    return sent_.direction == Direction::to_ghosts ? 0 : 1;
  }

  CommunicatorState& ranks_;
  const int tag_;
  std::array<MessageLayout, 2> layouts_;  ///< By direction_index().
  std::vector<int> peers_;

  /// The receives of the peers' signatures come first, in the order of `received_`.
  std::vector<Message> messages_;
  std::size_t ended_ = 0;  ///< So many of the first messages are known to have ended.
  ExchangeSignature sent_;
  std::vector<ExchangeSignature> received_;  ///< By peer.
  std::optional<int> failed_rank_;
};

}  // namespace runnel::detail
