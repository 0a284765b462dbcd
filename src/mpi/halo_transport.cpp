// Each round begins with its signature, which goes both ways between neighbours even where values
// go only one way, so that both notice if their calls differ. A rank whose packing failed or was
// skipped sends empty messages in place of its values, so its peers fail too, and later exchanges
// still match.
#include "mpi/halo_transport.hpp"

#include <fmt/format.h>

#include <array>
#include <functional>
#include <list>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "core/internal.hpp"
#include "core/watchdog.hpp"
#include "mpi/calls.hpp"
#include "mpi/communicator_state.hpp"
#include "mpi/engine.hpp"
#include "mpi/message_memory.hpp"

namespace runnel::detail {
namespace {

class MpiTransport final : public HaloTransport,
                           public Channel,
                           public std::enable_shared_from_this<MpiTransport> {
 public:
  explicit MpiTransport(const mpi::Communicator& ranks)
      : Channel(CommunicatorState::of(ranks)),
        handle_(ranks),
        ranks_(communicator().shared_from_this()),
        plan_(Engine::instance().locked([&] { return ranks_->add_plan(); })),
        tag_(ranks_->tag_of(plan_)) {}

  void open(const MessageLayout& to_ghosts, const MessageLayout& to_owners, std::size_t cell_bytes,
            std::span<const Queue> queues) override {
    layouts_ = {to_ghosts, to_owners};
    memory_ = std::make_unique<MessageMemory>(to_ghosts, cell_bytes, queues);
    std::set<int> peers;
    for (const RankSegment& to : to_ghosts.sends) peers.insert(to.rank);
    for (const RankSegment& from : to_ghosts.receives) peers.insert(from.rank);
    peers_.assign(peers.begin(), peers.end());
    received_.resize(peers.size());
    Engine::instance().locked([&] { ranks_->join_plan(plan_, peers_); });
  }

  MessageBuffers make_buffers() override { return memory_->make(); }

  RoundEvents submit(const Round& round) override {
    RoundEvents ends;
    Engine::instance().submit(shared_from_this(), [&] {
      Pending& pending = prepare_spare(round.unpacked);
      pending.signature = ExchangeSignature::of(round);
      pending.cell_bytes = round.cell_bytes;
      pending.message_buffers = round.message_buffers;
      pending.packed.assign(round.packed.begin(), round.packed.end());
      pending.name = round.name;
      NewOutsideEvent arrived;
      NewOutsideEvent sent;
      if (watchdog_is_on()) {
        introduce(arrived.get(), fmt::format("the exchange '{}' with other ranks", round.name),
                  round.packed);
        introduce(sent.get(), "the end of an exchange", std::array{arrived.get()});
      }

      // Nothing below throws, so an exchange is either pending and counted, or neither.
      ends = pending.ends = {arrived.release(), sent.release()};
      for (const Event input : round.packed) inherit_obstacles(ends.arrived, input);
      for (const Event input : round.unpacked) inherit_obstacles(ends.arrived, input);
      inherit_obstacles(ends.sent, ends.arrived);
      pending.number = ++ranks_->begun.rounds[plan_];
      ++ranks_->pending;
      enqueue_spare();
    });
    return ends;
  }

  void post(Event end) override { Engine::instance().post(*this, end); }

  void abandon(const std::exception_ptr& cause) override {
    if (handle_) handle_->abandon(cause);
  }

  void close(std::span<const Event> unpacked) noexcept override {
    try {
      Engine::instance().submit(shared_from_this(), [&] {
        prepare_spare(unpacked).number = 0;
        enqueue_spare();
      });
    } catch (const std::exception&) {
      // Without that entry, nothing can tell when the buffers are no longer in use.
      Engine::instance().keep_forever(shared_from_this());
    }
    handle_.reset();
  }

  void list_inputs(std::size_t place, std::vector<Event>& inputs) const override {
    const Pending& pending = place + 1 == pending_.size()
                                 ? pending_.back()
                                 : *std::next(pending_.begin(), static_cast<std::ptrdiff_t>(place));
    if (pending.number == 0) return;
    inputs.insert(inputs.end(), pending.packed.begin(), pending.packed.end());
    inputs.insert(inputs.end(), pending.unpacked.begin(), pending.unpacked.end());
  }

  [[nodiscard]] bool ends_from(std::size_t place, Event event) const override {
    return std::any_of(std::next(pending_.begin(), static_cast<std::ptrdiff_t>(place)),
                       pending_.end(), [&](const Pending& pending) {
                         return same_event(pending.ends.arrived, event) ||
                                same_event(pending.ends.sent, event);
                       });
  }

  bool advance() noexcept override {
    for (; !pending_.empty(); spare_.splice(spare_.end(), pending_, pending_.begin())) {
      Pending& first = pending_.front();
      if (!(first.number == 0 ? advance_closing(first) : advance_round(first))) return true;
      count_end();
    }
    return false;
  }

 private:
  struct Pending {
    /// Rounds count from 1. The entry that close() adds has 0, and only waits for `unpacked`.
    std::uint64_t number;
    ExchangeSignature signature;
    std::size_t cell_bytes;
    MessageBuffers message_buffers;
    std::vector<Event> packed, unpacked;
    std::string name;
    RoundEvents ends;
  };

  struct Message {
    enum class Kind { outgoing, signature, values };

    Kind kind;
    int rank;
    MPI_Request request = MPI_REQUEST_NULL;
  };

  struct RoundProgress {
    bool begun = false, receiving = false, sending = false;
    std::size_t messages_done = 0;
    std::optional<Event> failed;     ///< Failed local work, which fails the round too.
    std::optional<int> failed_rank;  ///< The first that sent no values.
  };

  /// An entry to fill in, which is not pending until enqueue_spare().
  Pending& prepare_spare(std::span<const Event> unpacked) {
    if (spare_.empty()) spare_.emplace_back();
    spare_.front().unpacked.assign(unpacked.begin(), unpacked.end());
    return spare_.front();
  }
  void enqueue_spare() noexcept { pending_.splice(pending_.end(), spare_, spare_.begin()); }

  // advance_closing(), advance_round() and move_messages() return whether the operation has ended.

  bool advance_closing(Pending& closing) {
    count_post();
    if (drop_done(closing.unpacked)) return true;
    if (Engine::instance().is_finishing()) Engine::instance().keep_forever(shared_from_this());
    return Engine::instance().is_finishing();
  }

  bool advance_round(Pending& pending) {
    try {
      if (const auto& cause = ranks_->abandonment()) std::rethrow_exception(cause);
      ranks_->require_peers(plan_, pending.number, peers_);
      if (!move_messages(pending)) return false;
    } catch (...) {
      give_up(std::current_exception());
      if (!progress_.failed) progress_.failed = ranks_->failed_event(pending.name);
    }
    if (!progress_.failed && progress_.failed_rank) {
      const Error error(
          ErrorCode::task_failed,
          fmt::format("rank {} sent no values, since work there failed", *progress_.failed_rank));
      close_outside_event(pending.ends.arrived, pending.name, std::make_exception_ptr(error));
    } else {
      close_outside_event_like(pending.ends.arrived, progress_.failed.value_or(Event()));
    }
    // After give_up(), a peer may still receive from the send buffer. Failing `sent` keeps later
    // rounds from packing into it.
    close_outside_event_like(pending.ends.sent, has_given_up_ ? pending.ends.arrived : Event{});
    progress_ = {};
    messages_.clear();
    --ranks_->pending;
    return true;
  }

  bool move_messages(Pending& pending) {
    const bool can_receive = !progress_.receiving && drop_done(pending.unpacked);
    const bool can_send = !progress_.sending && drop_done(pending.packed, &progress_.failed);
    const auto move = [&] {
      if (!std::exchange(progress_.begun, true)) exchange_signatures(pending);
      if (can_receive) receive(pending);
      if (can_send) send(pending);
      if (progress_.receiving && progress_.sending) count_post();
      test_messages();
    };
    memory_->call_mpi(std::cref(move));
    return progress_.receiving && progress_.sending && progress_.messages_done == messages_.size();
  }

  void start_receiving(Message::Kind kind, void* place, int bytes, int rank, int tag) {
    MPI_Request* const request = &messages_.emplace_back(Message{kind, rank}).request;
    check_mpi(MPI_Irecv(place, bytes, MPI_BYTE, rank, tag, ranks_->traffic, request), "MPI_Irecv");
  }

  void start_sending(const void* place, int bytes, int rank, int tag) {
    MPI_Request* const request =
        &messages_.emplace_back(Message{Message::Kind::outgoing, rank}).request;
    check_mpi(MPI_Isend(place, bytes, MPI_BYTE, rank, tag, ranks_->traffic, request), "MPI_Isend");
  }

  /// Puts the receives of the peers' signatures first in `messages_`, in the order of `received_`.
  /// test_messages() relies on that.
  void exchange_signatures(const Pending& pending) {
    sent_ = pending.signature;
    for (std::size_t i = 0; i < peers_.size(); ++i) {
      start_receiving(Message::Kind::signature, &received_[i], sizeof received_[i], peers_[i],
                      tag_);
    }
    for (const int peer : peers_) start_sending(&sent_, sent_.bytes_in_use(), peer, tag_);
  }

  /// Values go under a tag for each direction. Whatever a peer sends then fits in the receive
  /// buffer, even if its call differs and MPI does not cut the message short.
  [[nodiscard]] int direction_index() const {
    return sent_.direction == Direction::to_ghosts ? 0 : 1;
  }

  void receive(const Pending& pending) {
    progress_.receiving = true;
    for (const RankSegment& from : layouts_[direction_index()].receives) {
      std::byte* const place =
          pending.message_buffers.receive_buffer + from.first * pending.cell_bytes;
      for_each_part(from.length * pending.cell_bytes, [&](std::size_t at, int bytes) {
        start_receiving(Message::Kind::values, place + at, bytes, from.rank,
                        tag_ + direction_index());
      });
    }
  }

  void send(const Pending& pending) {
    progress_.sending = true;
    for (const RankSegment& to : layouts_[direction_index()].sends) {
      const std::byte* const place =
          pending.message_buffers.send_buffer + to.first * pending.cell_bytes;
      for_each_part(to.length * pending.cell_bytes, [&](std::size_t at, int bytes) {
        if (progress_.failed) bytes = 0;
        start_sending(place + at, bytes, to.rank, tag_ + direction_index());
        ranks_->bytes_sent += bytes;
      });
    }
  }

  void test_messages() {
    for (; progress_.sending && progress_.messages_done < messages_.size();
         ++progress_.messages_done) {
      Message& message = messages_[progress_.messages_done];
      int done = 0;
      MPI_Status status;
      check_mpi(MPI_Test(&message.request, &done, &status), "MPI_Test");
      if (done == 0) return;
      if (message.kind == Message::Kind::signature) {
        const ExchangeSignature& received = received_[progress_.messages_done];
        if (sent_.matches(received)) continue;
        throw mismatch_error(ranks_->rank, sent_.describe(), message.rank, received.describe());
      }
      if (message.kind != Message::Kind::values || progress_.failed_rank) continue;
      int bytes = 0;
      MPI_Get_count(&status, MPI_BYTE, &bytes);
      if (bytes == 0) progress_.failed_rank = message.rank;
    }
  }

  /// Abandons the communicator and drops this round's requests. MPI and kernels may still use the
  /// message buffers, so they are never freed.
  void give_up(const std::exception_ptr& cause) {
    ranks_->abandon(cause);
    if (std::exchange(has_given_up_, true)) return;
    ranks_->poll_notices();
    for (Message& message : messages_) {
      if (message.request == MPI_REQUEST_NULL) continue;
      if (message.kind != Message::Kind::outgoing) MPI_Cancel(&message.request);
      MPI_Request_free(&message.request);
    }
    Engine::instance().keep_forever(shared_from_this());
  }

  std::optional<mpi::Communicator> handle_;  ///< Keeps this rank from leaving while the plan lives.
  std::shared_ptr<CommunicatorState> ranks_;
  std::size_t plan_;
  int tag_;
  std::array<MessageLayout, 2> layouts_;
  std::vector<int> peers_;  ///< Ascending.
  std::unique_ptr<MessageMemory> memory_;

  std::list<Pending> pending_, spare_;
  // The state of the oldest pending round, which is the only one that has messages under way.
  RoundProgress progress_;
  std::vector<Message> messages_;
  ExchangeSignature sent_;
  std::vector<ExchangeSignature> received_;  ///< By peer.
  bool has_given_up_ = false;
};

}  // namespace

std::shared_ptr<HaloTransport> make_halo_transport(const mpi::Communicator& ranks) {
  return std::make_shared<MpiTransport>(ranks);
}

}  // namespace runnel::detail
