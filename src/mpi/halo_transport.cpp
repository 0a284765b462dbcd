// A rank whose packing failed or was skipped sends empty messages in place of its values, so its
// peers fail too, and later exchanges still match.
#include "mpi/halo_transport.hpp"

#include <fmt/format.h>

#include <array>
#include <functional>
#include <list>
#include <optional>
#include <string>
#include <utility>

#include "core/watchdog.hpp"
#include "mpi/calls.hpp"
#include "mpi/communicator_state.hpp"
#include "mpi/engine.hpp"
#include "mpi/gpu_awareness.hpp"

namespace runnel::detail {
namespace {

std::size_t cells_of(const std::vector<Consignment>& consignments) {
  return consignments.empty() ? 0 : consignments.back().first + consignments.back().length;
}

class MpiTransport final : public HaloTransport,
                           public Channel,
                           public std::enable_shared_from_this<MpiTransport> {
 public:
  explicit MpiTransport(CommunicatorState& ranks)
      : ranks_(ranks.shared_from_this()), tag_(ranks.next_tag()) {}
  MpiTransport(const MpiTransport&) = delete;
  MpiTransport& operator=(const MpiTransport&) = delete;
  ~MpiTransport() override {
    if (queue_) queue_->free(boxes_.outbox);
  }

  Boxes open(const Manifest& to_ghosts, const Manifest& to_owners, std::size_t cell_bytes,
             std::span<const Queue> queues) override {
    manifests_ = {to_ghosts, to_owners};
    const auto gpu = std::ranges::find(queues, DeviceKind::cuda,
                                       [](const Queue& queue) { return queue.device().kind(); });
    const Device device = (gpu == queues.end() ? queues.front() : *gpu).device();
    on_device_ = mpi_takes_memory_of(device) && queues.size() == 1;
    for (const Queue& each : queues) {
      if (!on_device_) require_pinned_access(each.device());
    }
    // Device memory is usable in the order of the queue that took it, so that one is waited for.
    const Queue& queue = queue_.emplace(device, QueueOptions{.name = "halo boxes"});
    constexpr std::size_t alignment = 256;
    const std::size_t cells = std::max(cells_of(to_ghosts.sends), cells_of(to_ghosts.receives));
    const std::size_t bytes = (cells * cell_bytes / alignment + 1) * alignment;
    boxes_.outbox = static_cast<std::byte*>(on_device_ ? queue.allocate(2 * bytes)
                                                       : queue.allocate_pinned(2 * bytes));
    boxes_.inbox = boxes_.outbox + bytes;
    queue.wait();
    return boxes_;
  }

  Ends carry(const Trip& trip) override {
    Ends ends;
    Engine::instance().submit(shared_from_this(), [&] {
      Pending& pending = add(trip.emptied);
      pending.manifest = &manifests_[trip.direction == Direction::to_ghosts ? 0 : 1];
      pending.cell_bytes = trip.cell_bytes;
      pending.packed.assign(trip.packed.begin(), trip.packed.end());
      pending.name = trip.name;
      ends = pending.ends = {open_outside_event(), open_outside_event()};
      if (!watchdog_is_on()) return;
      introduce(ends.arrived, fmt::format("the exchange '{}' with other ranks", trip.name),
                trip.packed);
      introduce(ends.over, "the end of an exchange", {&ends.arrived, 1});
    });
    return ends;
  }

  void call_off(const std::exception_ptr& cause) override { ranks_->abandon(cause); }

  void close(std::span<const Event> emptied) noexcept override {
    try {
      Engine::instance().submit(shared_from_this(), [&] { add(emptied).manifest = nullptr; });
    } catch (const std::exception&) {
      Engine::instance().strand(shared_from_this());  // Nothing is left to say when it may go.
    }
  }

  bool advance() noexcept override {
    for (; !pending_.empty(); spare_.splice(spare_.end(), pending_, pending_.begin())) {
      Pending& first = pending_.front();
      if (first.manifest == nullptr) {
        if (!drop_done(first.emptied)) return true;
        continue;
      }
      try {
        if (const auto& cause = ranks_->abandonment()) std::rethrow_exception(cause);
        if (!advance(first)) return true;
      } catch (...) {
        trip_.failure = std::current_exception();
        give_up();
      }
      close_outside_event(first.ends.arrived, first.name, trip_.failure);
      // A peer may yet take a message that was let go, so the outbox must stay as it is.
      close_outside_event_like(first.ends.over, has_given_up_ ? first.ends.arrived : Event{});
      trip_ = {};
      messages_.clear();
      count_end();
    }
    return false;
  }

 private:
  struct Pending {
    const Manifest* manifest;  ///< Null for the wait that keeps the boxes until they are unused.
    std::size_t cell_bytes;
    std::vector<Event> packed, emptied;
    std::string name;
    Ends ends;
  };

  struct Message {
    MPI_Request request;
    int rank;
    std::optional<int> expected;  ///< The bytes of a receive.
  };

  struct UnderWay {
    bool receiving = false, sending = false;
    std::size_t messages_done = 0;
    std::exception_ptr failure;
  };

  Pending& add(std::span<const Event> emptied) {
    if (spare_.empty()) spare_.emplace_back();
    spare_.front().emptied.assign(emptied.begin(), emptied.end());
    pending_.splice(pending_.end(), spare_, spare_.begin());
    return pending_.back();
  }

  /// Returns whether the trip has ended.
  bool advance(Pending& pending) {
    const bool can_receive = !trip_.receiving && drop_done(pending.emptied);
    const bool can_send = !trip_.sending && drop_done(pending.packed, &trip_.failure);
    const auto move = [&] {
      if (can_receive) receive(pending);
      if (can_send) send(pending);
      test_messages();
    };
    if (on_device_) {
      call_with_device(queue_->device(), std::cref(move));
    } else {
      move();
    }
    return trip_.receiving && trip_.sending && trip_.messages_done == messages_.size();
  }

  void receive(const Pending& pending) {
    trip_.receiving = true;
    for (const Consignment& from : pending.manifest->receives) {
      std::byte* const place = boxes_.inbox + from.first * pending.cell_bytes;
      for_each_part(from.length * pending.cell_bytes, [&](std::size_t at, int bytes) {
        messages_.push_back({MPI_REQUEST_NULL, from.rank, bytes});
        check_mpi(MPI_Irecv(place + at, bytes, MPI_BYTE, from.rank, tag_, ranks_->traffic,
                            &messages_.back().request),
                  "MPI_Irecv");
      });
    }
  }

  void send(const Pending& pending) {
    trip_.sending = true;
    for (const Consignment& to : pending.manifest->sends) {
      const std::byte* const place = boxes_.outbox + to.first * pending.cell_bytes;
      for_each_part(to.length * pending.cell_bytes, [&](std::size_t at, int bytes) {
        if (trip_.failure) bytes = 0;
        messages_.push_back({MPI_REQUEST_NULL, to.rank, std::nullopt});
        check_mpi(MPI_Isend(place + at, bytes, MPI_BYTE, to.rank, tag_, ranks_->traffic,
                            &messages_.back().request),
                  "MPI_Isend");
        ranks_->bytes_sent += bytes;
      });
    }
  }

  // Nothing is tested before the sends are out, so that a peer's failure does not empty them.
  void test_messages() {
    for (; trip_.sending && trip_.messages_done < messages_.size(); ++trip_.messages_done) {
      Message& message = messages_[trip_.messages_done];
      int done = 0;
      MPI_Status status;
      const int result = MPI_Test(&message.request, &done, &status);
      if (result == MPI_SUCCESS && done == 0) return;
      try {
        check(message, result, status);
      } catch (const Error&) {
        if (!trip_.failure) trip_.failure = std::current_exception();
      }
    }
  }

  static void check(const Message& message, int result, const MPI_Status& status) {
    int kind = MPI_SUCCESS;
    if (result != MPI_SUCCESS) MPI_Error_class(result, &kind);
    if (kind != MPI_ERR_TRUNCATE) check_mpi(result, "MPI_Test");
    if (!message.expected) return;
    int bytes = -1;
    if (result == MPI_SUCCESS) MPI_Get_count(&status, MPI_BYTE, &bytes);
    if (bytes == 0) {
      throw Error(ErrorCode::task_failed,
                  fmt::format("rank {} sent no values, since work there failed", message.rank));
    }
    if (bytes != *message.expected) {
      throw Error(ErrorCode::invalid_argument,
                  fmt::format("rank {} sent values of another size; all ranks must exchange the "
                              "same quantities in the same order",
                              message.rank));
    }
  }

  /// Waits neither for the messages nor for the kernels that use the boxes, which stay for good.
  void give_up() {
    ranks_->abandon_in_channel(trip_.failure);
    for (Message& message : messages_) {
      if (message.request == MPI_REQUEST_NULL) continue;
      if (message.expected) MPI_Cancel(&message.request);
      MPI_Request_free(&message.request);
    }
    if (!std::exchange(has_given_up_, true)) Engine::instance().strand(shared_from_this());
  }

  std::shared_ptr<CommunicatorState> ranks_;
  int tag_;
  std::array<Manifest, 2> manifests_;
  std::optional<Queue> queue_;
  bool on_device_ = false;
  Boxes boxes_{};  ///< One block, which the outbox begins.

  std::list<Pending> pending_, spare_;
  UnderWay trip_;  ///< The first that is pending.
  std::vector<Message> messages_;
  bool has_given_up_ = false;
};

}  // namespace

std::shared_ptr<HaloTransport> make_halo_transport(const mpi::Communicator& ranks) {
  return std::make_shared<MpiTransport>(CommunicatorState::of(ranks));
}

}  // namespace runnel::detail
