// The queue of one plan's rounds, and their events. round_messages.hpp has the calls to MPI.
#include "mpi/halo_transport.hpp"

#include <fmt/format.h>

#include <array>
#include <functional>
#include <list>
#include <optional>
#include <string>
#include <utility>

#include "core/internal.hpp"
#include "core/watchdog.hpp"
#include "mpi/collectives.hpp"
#include "mpi/communicator_state.hpp"
#include "mpi/engine.hpp"
#include "mpi/message_memory.hpp"
#include "mpi/round_messages.hpp"

namespace runnel::detail {
namespace {

/// Tags are reused in the end, but not those of a plan that any rank still has.
std::size_t number_new_plan(const mpi::Communicator& ranks) {
  CommunicatorState& state = CommunicatorState::of(ranks);
  for (const std::size_t first = Engine::instance().locked([&] { return state.plans(); });;) {
    const std::size_t plan = Engine::instance().locked([&] { return state.add_plan(); });
    if (!state.reuses_tags(plan)) return plan;
    if (state.reuses_tags(plan - first)) {
      throw Error(ErrorCode::unsupported, "the plans that are alive use all of MPI's tags");
    }
    std::uint64_t is_taken = Engine::instance().locked([&] { return state.has_tags_in_use(plan); });
    fold_words(ranks, {}, {&is_taken, 1});
    if (is_taken == 0) return plan;
  }
}

class MpiTransport final : public HaloTransport,
                           public Channel,
                           public std::enable_shared_from_this<MpiTransport> {
 public:
  explicit MpiTransport(const mpi::Communicator& ranks)
      : Channel(CommunicatorState::of(ranks)),
        handle_(ranks),
        ranks_(communicator().shared_from_this()),
        plan_(number_new_plan(ranks)),
        messages_(*ranks_, ranks_->tag_of(plan_)) {}

  void open(const MessageLayout& to_ghosts, const MessageLayout& to_owners, std::size_t cell_bytes,
            std::span<const Queue> queues) override {
    memory_ = std::make_unique<MessageMemory>(to_ghosts, cell_bytes, queues);
    messages_.set_layouts(to_ghosts, to_owners);
    Engine::instance().locked([&] { ranks_->join_plan(plan_, messages_.peers()); });
  }

  MessageBuffers make_buffers() override { return memory_->make(); }

  [[nodiscard]] bool needs_this_thread() const override {
    return Engine::instance().is_polling_thread();
  }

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

  struct RoundProgress {
    bool begun = false, receiving = false, sending = false;
    std::optional<Event> failed;  ///< Failed local work, which fails the round too.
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
    if (!std::exchange(has_ended_plan_, true)) ranks_->end_plan(plan_, messages_.peers());
    if (drop_done(closing.unpacked)) return true;
    if (Engine::instance().is_finishing()) Engine::instance().keep_forever(shared_from_this());
    return Engine::instance().is_finishing();
  }

  bool advance_round(Pending& pending) {
    try {
      if (const auto& cause = ranks_->abandonment()) std::rethrow_exception(cause);
      ranks_->require_peers(plan_, pending.number, messages_.peers());
      if (!move_messages(pending)) return false;
    } catch (...) {
      give_up(std::current_exception());
      if (!progress_.failed) progress_.failed = ranks_->failed_event(pending.name);
    }
    if (!progress_.failed && messages_.failed_rank()) {
      const Error error(
          ErrorCode::task_failed,
          fmt::format("rank {} sent no values, since work there failed", *messages_.failed_rank()));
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
    bool have_all_ended = false;
    const auto move = [&] {
      if (!std::exchange(progress_.begun, true)) messages_.exchange_signatures(pending.signature);
      if (can_receive) {
        progress_.receiving = true;
        messages_.receive(pending.message_buffers.receive_buffer, pending.cell_bytes);
      }
      if (can_send) {
        progress_.sending = true;
        messages_.send(pending.message_buffers.send_buffer, pending.cell_bytes,
                       progress_.failed.has_value());
      }
      if (progress_.receiving && progress_.sending) count_post();
      have_all_ended = progress_.sending && messages_.test();
    };
    memory_->call_mpi(std::cref(move));
    return progress_.receiving && have_all_ended;
  }

  /// Abandons the communicator and drops this round's requests. MPI and kernels may still use the
  /// message buffers, so they are never freed.
  void give_up(const std::exception_ptr& cause) {
    ranks_->abandon(cause);
    if (std::exchange(has_given_up_, true)) return;
    ranks_->poll_notices();
    messages_.cancel();
    Engine::instance().keep_forever(shared_from_this());
  }

  std::optional<mpi::Communicator> handle_;  ///< Keeps this rank from leaving while the plan lives.
  std::shared_ptr<CommunicatorState> ranks_;
  std::size_t plan_;
  std::unique_ptr<MessageMemory> memory_;

  std::list<Pending> pending_, spare_;
  // The state of the oldest pending round, which is the only one that has messages under way.
  RoundProgress progress_;
  RoundMessages messages_;
  bool has_given_up_ = false, has_ended_plan_ = false;
};

}  // namespace

std::shared_ptr<HaloTransport> make_halo_transport(const mpi::Communicator& ranks) {
  return std::make_shared<MpiTransport>(ranks);
}

}  // namespace runnel::detail
