// What the copies of a Communicator share, and how its ranks learn that one of them has failed, has
// left, or has made another call than theirs.
#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string_view>

#include "mpi/notices.hpp"
#include "runnel/mpi/communicator.hpp"

namespace runnel::detail {

class Channel;

/// The engine owns this state until all ranks have left the communicator, since MPI forbids freeing
/// one that has a message under way. Members need the engine's lock unless they say otherwise.
class CommunicatorState : public std::enable_shared_from_this<CommunicatorState> {
 public:
  /// Collective, and needs no lock.
  explicit CommunicatorState(MPI_Comm ranks);
  CommunicatorState(const CommunicatorState&) = delete;
  CommunicatorState& operator=(const CommunicatorState&) = delete;
  ~CommunicatorState() = default;

  static CommunicatorState& of(const mpi::Communicator& ranks) { return *ranks.state_; }

  // What this rank does.

  /// Gives a plan's number, which is the same on all ranks.
  std::size_t add_plan() { return plans_++; }
  [[nodiscard]] std::size_t plans() const { return plans_; }
  /// Whether an earlier plan has had the same tags. It needs no lock.
  [[nodiscard]] bool reuses_tags(std::size_t plan) const { return plan >= pairs_of_tags(); }
  /// Whether one of those is still alive on this rank.
  [[nodiscard]] bool has_tags_in_use(std::size_t plan) const;
  /// The first of the two consecutive tags that a plan uses on `traffic`. It needs no lock.
  [[nodiscard]] int tag_of(std::size_t plan) const;
  /// Says that this rank takes part in the plan's exchanges, with these neighbours.
  void join_plan(std::size_t plan, std::span<const int> neighbors);
  /// Forgets a plan whose rounds have ended, and tells its neighbours that no more will come.
  void end_plan(std::size_t plan, std::span<const int> neighbors) noexcept;
  /// Notes a collective call until end_call(), and returns its number.
  std::uint64_t begin_call(const CollectiveSignature& call, const std::exception_ptr& failure = {});
  void end_call(std::uint64_t number) { open_calls_.erase(number); }
  [[nodiscard]] bool is_in_blocking_call() const;
  /// Has the next poll_notices() tell all ranks which calls this one has begun, unless they know
  /// already.
  void report_holding() { holding_notice_is_due_ = true; }
  /// Says that the program holds no copy and no plan any more. It needs no lock.
  void release() { released_ = true; }

  // What goes wrong.

  /// Makes pending and later operations fail with `cause`. The next poll_notices() tells the other
  /// ranks, unless they know already.
  void abandon(const std::exception_ptr& cause, bool others_know = false);
  /// Why the communicator was abandoned, here or elsewhere; else null. Now and then it calls
  /// poll_notices().
  const std::exception_ptr& abandonment();
  /// The error that the current BlockingStep must throw, or null. A step that the abandoning rank
  /// had finished is allowed to end, so that a plan which was made there is made everywhere.
  [[nodiscard]] std::exception_ptr end_of_step() const {
    return begun.steps > last_ended_step_ ? abandonment_ : nullptr;
  }
  /// The error that Communicator::agree must throw because the ranks' calls no longer pair up, or
  /// null.
  [[nodiscard]] std::exception_ptr end_of_agreement() const {
    return agreement_has_ended_ ? abandonment_ : nullptr;
  }
  /// An event that has failed with the abandonment. All operations share it, as one failure.
  Event failed_event(std::string_view operation);
  /// Says that the program knows of the abandonment, which then need not be reported at exit.
  void note_reported();
  /// Throws if one of these ranks has left, or dropped the plan, before that round of it, counting
  /// from 1.
  void require_peers(std::size_t plan, std::uint64_t round, std::span<const int> peers) const;
  /// Whether a rank that holds messages back has begun a call that this one has yet to make.
  [[nodiscard]] bool is_awaited_by_holder() const;

  /// Sends and takes in notices. Returns false once all ranks have left.
  bool poll_notices() noexcept;

  // These need no lock.
  int rank = 0, size = 0;
  MPI_Comm setup = MPI_COMM_NULL;      ///< For the blocking steps of collectives.hpp.
  MPI_Comm agreement = MPI_COMM_NULL;  ///< For Communicator::agree, which outlives the others.
  MPI_Comm reducing = MPI_COMM_NULL;   ///< For all-reduces.
  MPI_Comm traffic = MPI_COMM_NULL;    ///< For exchanges, notices and the barrier at the end.
  unsigned deliveries = 0;             ///< The calls of deliver() so far.
  CollectiveSignature setup_call;      ///< The one whose steps are being taken.
  std::atomic<std::uint64_t> bytes_sent = 0;
  std::shared_ptr<Channel> reductions;

  OperationCounts begun;
  std::uint64_t steps_ended = 0;
  std::size_t pending = 0;  ///< Exchanges and all-reduces that have not ended.

 private:
  struct OpenCall {
    CollectiveSignature call;
    std::exception_ptr failure;
  };

  [[nodiscard]] std::size_t pairs_of_tags() const { return highest_tag_ / 2; }
  [[nodiscard]] int next_rank() const { return (rank + 1) % size; }
  [[nodiscard]] std::vector<int> other_ranks() const;
  void handle_notice(Notice notice);
  void compare_calls();
  void check_departures();
  void end_agreement(const std::exception_ptr& cause);
  void send_abandonment_notice();
  void send_holding_notice();
  bool leave();

  NoticeTransport notices_;
  int highest_tag_ = 32767;
  std::set<int> neighbors_;  ///< In any plan so far.
  std::size_t plans_ = 0;
  /// By plan and then by neighbour, the rounds after which that one has dropped it.
  std::map<std::uint64_t, std::map<int, std::uint64_t>> last_rounds_;
  std::uint64_t calls_ = 0;
  std::map<std::uint64_t, OpenCall> open_calls_;
  std::map<std::uint64_t, Notice> call_notices_;  ///< The previous rank's, not yet compared.
  std::map<int, OperationCounts> departures_;     ///< By rank.
  unsigned abandonment_checks_ = 0;

  OperationCounts begun_by_holders_;  ///< The highest counts in any holding notice received.
  OperationCounts last_reported_;     ///< The counts in the last one sent.
  bool holding_notice_is_due_ = false;

  std::exception_ptr abandonment_;
  std::uint64_t last_ended_step_ = 0;  ///< The least `steps_ended` of the ranks that abandoned it.
  std::optional<Event> failed_event_;
  bool abandonment_notice_is_due_ = false, agreement_has_ended_ = false, is_reported_ = false;

  std::atomic<bool> released_ = false;
  bool has_sent_departure_ = false, has_joined_barrier_ = false;
  MPI_Request barrier_ = MPI_REQUEST_NULL;
};

}  // namespace runnel::detail
