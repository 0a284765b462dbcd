#include "mpi/round_messages.hpp"

#include <set>

#include "mpi/calls.hpp"
#include "mpi/communicator_state.hpp"

namespace runnel::detail {

void RoundMessages::set_layouts(const MessageLayout& to_ghosts, const MessageLayout& to_owners) {
  layouts_ = {to_ghosts, to_owners};
  std::set<int> peers;
  for (const RankSegment& to : to_ghosts.sends) peers.insert(to.rank);
  for (const RankSegment& from : to_ghosts.receives) peers.insert(from.rank);
  peers_.assign(peers.begin(), peers.end());
  received_.resize(peers.size());
}

void RoundMessages::start_receiving(Message::Kind kind, void* place, int bytes, int rank, int tag) {
  MPI_Request* const request = &messages_.emplace_back(Message{kind, rank}).request;
  check_mpi(MPI_Irecv(place, bytes, MPI_BYTE, rank, tag, ranks_.traffic, request), "MPI_Irecv");
}

void RoundMessages::start_sending(const void* place, int bytes, int rank, int tag) {
  MPI_Request* const request =
      &messages_.emplace_back(Message{Message::Kind::outgoing, rank}).request;
  check_mpi(MPI_Isend(place, bytes, MPI_BYTE, rank, tag, ranks_.traffic, request), "MPI_Isend");
}

void RoundMessages::exchange_signatures(const ExchangeSignature& own) {
  sent_ = own;
  for (std::size_t i = 0; i < peers_.size(); ++i) {
    start_receiving(Message::Kind::signature, &received_[i], sizeof received_[i], peers_[i], tag_);
  }
  for (const int peer : peers_) start_sending(&sent_, sent_.bytes_in_use(), peer, tag_);
}

void RoundMessages::receive(std::byte* buffer, std::size_t cell_bytes) {
  for (const RankSegment& from : layouts_[direction_index()].receives) {
    std::byte* const place = buffer + from.first * cell_bytes;
    for_each_part(from.length * cell_bytes, [&](std::size_t at, int bytes) {
      start_receiving(Message::Kind::values, place + at, bytes, from.rank,
                      tag_ + direction_index());
    });
  }
}

void RoundMessages::send(const std::byte* buffer, std::size_t cell_bytes, bool has_failed) {
  for (const RankSegment& to : layouts_[direction_index()].sends) {
    const std::byte* const place = buffer + to.first * cell_bytes;
    for_each_part(to.length * cell_bytes, [&](std::size_t at, int bytes) {
      if (has_failed) bytes = 0;
      start_sending(place + at, bytes, to.rank, tag_ + direction_index());
      ranks_.bytes_sent += bytes;
    });
  }
}

bool RoundMessages::test() {
  for (; ended_ < messages_.size(); ++ended_) {
    Message& message = messages_[ended_];
    int done = 0;
    MPI_Status status;
    check_mpi(MPI_Test(&message.request, &done, &status), "MPI_Test");
    if (done == 0) return false;
    if (message.kind == Message::Kind::signature) {
      const ExchangeSignature& received = received_[ended_];
      if (sent_.matches(received)) continue;
      throw mismatch_error(ranks_.rank, sent_.describe(), message.rank, received.describe());
    }
    if (message.kind != Message::Kind::values || failed_rank_) continue;
    int bytes = 0;
    MPI_Get_count(&status, MPI_BYTE, &bytes);
    if (bytes == 0) failed_rank_ = message.rank;
  }
  return true;
}

void RoundMessages::cancel() {
  for (Message& message : messages_) {
    if (message.request == MPI_REQUEST_NULL) continue;
    if (message.kind != Message::Kind::outgoing) MPI_Cancel(&message.request);
    MPI_Request_free(&message.request);
  }
}

void RoundMessages::clear() {
  messages_.clear();
  ended_ = 0;
  failed_rank_.reset();
}

}  // namespace runnel::detail
