#include "mpi/communicator_state.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "mpi/calls.hpp"
#include "mpi/engine.hpp"
#include "mpi/reductions.hpp"

namespace runnel::detail {
namespace {

/// Probing for notices costs as much as testing an exchange, and notices are rare, so abandonment()
/// probes only once in so many calls.
constexpr unsigned checks_per_probe = 64;

MPI_Comm duplicate(MPI_Comm ranks) {
  MPI_Comm copy = MPI_COMM_NULL;
  check_mpi(MPI_Comm_dup(ranks, &copy), "MPI_Comm_dup");
  MPI_Comm_set_errhandler(copy, MPI_ERRORS_RETURN);
  return copy;
}

Error departure_error(int rank, std::string_view missed) {
  return {ErrorCode::invalid_state,
          fmt::format("rank {} has finalised MPI or dropped the communicator without {}; look for "
                      "an error on that rank, which can pass it on with Communicator::abandon",
                      rank, missed)};
}

void raise_counts(OperationCounts& counts, const OperationCounts& other) {
  counts.all_reduces = std::max(counts.all_reduces, other.all_reduces);
  counts.steps = std::max(counts.steps, other.steps);
  counts.agreements = std::max(counts.agreements, other.agreements);
  for (auto& [plan, rounds] : counts.rounds) {
    if (other.rounds.contains(plan)) rounds = std::max(rounds, other.rounds.at(plan));
  }
}

}  // namespace

CommunicatorState::CommunicatorState(MPI_Comm ranks)
    : setup(duplicate(ranks)),
      agreement(duplicate(ranks)),
      reducing(duplicate(ranks)),
      traffic(duplicate(ranks)),
      reductions(make_reduction_channel(*this)),
      notices_(traffic) {
  int* bound = nullptr;
  int known = 0;
  MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, static_cast<void*>(&bound), &known);
  if (known != 0) highest_tag_ = *bound;
  MPI_Comm_rank(setup, &rank);
  MPI_Comm_size(setup, &size);
}

void CommunicatorState::join_plan(std::size_t plan, std::span<const int> neighbors) {
  neighbors_.insert(neighbors.begin(), neighbors.end());
  begun.rounds[plan] = 0;
  begun_by_holders_.rounds[plan] = 0;
}

void CommunicatorState::end_plan(std::size_t plan, std::span<const int> neighbors) noexcept try {
  if (!has_sent_departure_ && !abandonment_ && !Engine::instance().is_finishing()) {
    notices_.send({{Notice::Kind::end_of_plan}, {.rounds = {{plan, begun.rounds[plan]}}}},
                  neighbors);
    begun.rounds.erase(plan);
  }
  begun_by_holders_.rounds.erase(plan);
  last_rounds_.erase(plan);
} catch (const std::bad_alloc&) {
  return;  // The plan's count stays, and goes out with the departure notice.
}

int CommunicatorState::tag_of(std::size_t plan) const {
  return NoticeTransport::tag + 1 + 2 * static_cast<int>(plan % pairs_of_tags());
}

bool CommunicatorState::has_tags_in_use(std::size_t plan) const {
  return std::ranges::any_of(
      begun.rounds, [&](const auto& alive) { return tag_of(alive.first) == tag_of(plan); });
}

// Collective calls of one kind use the same MPI communicator, where a Summary compares them. Calls
// of different kinds use different ones, and would wait for ever. So a rank that enters a blocking
// call tells the next rank, which compares it with its own call. All-reduces need no notice: if
// kinds differ at all, some rank in a blocking call has a next rank in another kind.
std::uint64_t CommunicatorState::begin_call(const CollectiveSignature& call,
                                            const std::exception_ptr& failure) {
  open_calls_[++calls_] = {call, failure};
  if (call.kind == CollectiveSignature::Kind::all_reduce || size == 1 || abandonment_)
    return calls_;
  Notice notice{{.kind = Notice::Kind::call, .number = calls_, .call = call}};
  if (failure) {
    notice.header.flags |= Notice::has_failure;
    notice.header.error = SerializedError::of(failure);
  }
  notices_.send(notice, std::array{next_rank()});
  return calls_;
}

void CommunicatorState::abandon(const std::exception_ptr& cause, bool others_know) {
  if (abandonment_) return;
  abandonment_ = cause;
  last_ended_step_ = steps_ended;
  abandonment_notice_is_due_ = !others_know;
}

void CommunicatorState::end_agreement(const std::exception_ptr& cause) {
  abandon(cause);
  if (!std::exchange(agreement_has_ended_, true)) abandonment_notice_is_due_ = true;
}

const std::exception_ptr& CommunicatorState::abandonment() {
  if (!abandonment_ && ++abandonment_checks_ % checks_per_probe == 0) poll_notices();
  return abandonment_;
}

Event CommunicatorState::failed_event(std::string_view operation) {
  if (failed_event_) return *failed_event_;
  const Event failed = failed_event_.emplace(open_outside_event());
  close_outside_event(failed, operation, abandonment_);
  if (is_reported_) note_reported();
  return failed;
}

void CommunicatorState::note_reported() {
  is_reported_ = abandonment_ != nullptr;
  try {
    if (failed_event_) failed_event_->wait();
  } catch (const Error&) {
    return;  // Being thrown is what marks a failure as reported.
  }
}

void CommunicatorState::require_peers(std::size_t plan, std::uint64_t round,
                                      std::span<const int> peers) const {
  for (const auto& [gone, counts] : departures_) {
    const auto made = counts.rounds.find(plan);
    if (made == counts.rounds.end() || round <= made->second) continue;
    if (std::ranges::binary_search(peers, gone))
      throw departure_error(gone, "making this exchange");
  }
  const auto ends = last_rounds_.find(plan);
  if (ends == last_rounds_.end()) return;
  for (const auto& [neighbor, last] : ends->second) {
    if (round <= last) continue;
    throw Error(
        ErrorCode::invalid_state,
        fmt::format("rank {} has dropped the plan without making this exchange; look for an "
                    "error on that rank, which can pass it on with Communicator::abandon",
                    neighbor));
  }
}

bool CommunicatorState::is_in_blocking_call() const {
  return std::ranges::any_of(open_calls_, [](const auto& open) {
    return open.second.call.kind != CollectiveSignature::Kind::all_reduce;
  });
}

bool CommunicatorState::is_awaited_by_holder() const {
  const OperationCounts& theirs = begun_by_holders_;
  if (released_) return false;
  if (!agreement_has_ended_ && theirs.agreements > begun.agreements) return true;
  // Abandonment ends every other wait, so this rank need never make those calls.
  if (abandonment_) return false;
  return theirs.all_reduces > begun.all_reduces || theirs.steps > begun.steps ||
         std::ranges::any_of(theirs.rounds, [&](const auto& plan) {
           return plan.second > begun.rounds.at(plan.first);
         });
}

void CommunicatorState::handle_notice(Notice notice) {
  const Notice::Header& header = notice.header;
  if (header.kind == Notice::Kind::abandonment) {
    const std::uint64_t ended =
        abandonment_ ? std::min(last_ended_step_, header.number) : header.number;
    abandon(std::make_exception_ptr(header.error.from_rank(notice.sender)), true);
    last_ended_step_ = ended;
    if ((header.flags & Notice::ends_agreement) != 0) agreement_has_ended_ = true;
  } else if (header.kind == Notice::Kind::departure) {
    departures_[notice.sender] = std::move(notice.counts);
  } else if (header.kind == Notice::Kind::end_of_plan) {
    const auto [plan, rounds] = *notice.counts.rounds.begin();
    if (begun.rounds.contains(plan)) last_rounds_[plan][notice.sender] = rounds;
  } else if (header.kind == Notice::Kind::holding) {
    raise_counts(begun_by_holders_, notice.counts);
  } else {
    call_notices_.emplace(header.number, notice);
  }
}

void CommunicatorState::compare_calls() {
  using Kind = CollectiveSignature::Kind;
  for (; !call_notices_.empty() && call_notices_.begin()->first <= calls_;
       call_notices_.erase(call_notices_.begin())) {
    const Notice& notice = call_notices_.begin()->second;
    const CollectiveSignature& other = notice.header.call;
    const auto open = open_calls_.find(notice.header.number);
    if (abandonment_ || open == open_calls_.end() || open->second.call.kind == other.kind) continue;
    // A rank that has come to `agree` with a failure has a better reason to give than the mismatch.
    const auto& [own, failure] = open->second;
    std::exception_ptr cause = failure;
    if (!cause) {
      cause = std::make_exception_ptr(
          (notice.header.flags & Notice::has_failure) != 0
              ? notice.header.error.from_rank(notice.sender)
              : mismatch_error(rank, own.describe(), notice.sender, other.describe()));
    }
    abandon(cause);
    if (own.kind == Kind::agreement || other.kind == Kind::agreement) end_agreement(cause);
  }
}

void CommunicatorState::check_departures() {
  for (const auto& [gone, counts] : departures_) {
    const auto without = [rank = gone](std::string_view call) {
      return std::make_exception_ptr(departure_error(rank, call));
    };
    if (counts.all_reduces < begun.all_reduces) abandon(without("making this all-reduce"));
    if (counts.steps < begun.steps) abandon(without("making this plan or partition"));
    if (counts.agreements < begun.agreements) end_agreement(without("calling agree"));
  }
}

std::vector<int> CommunicatorState::other_ranks() const {
  std::vector<int> others(size);
  std::iota(others.begin(), others.end(), 0);
  others.erase(others.begin() + rank);
  return others;
}

void CommunicatorState::send_holding_notice() {
  if (begun == last_reported_) return;
  notices_.send({{Notice::Kind::holding}, begun}, other_ranks());
  last_reported_ = begun;
}

void CommunicatorState::send_abandonment_notice() {
  notices_.send({{.kind = Notice::Kind::abandonment,
                  .flags = agreement_has_ended_ ? Notice::ends_agreement : 0U,
                  .number = last_ended_step_,
                  .error = SerializedError::of(abandonment_)}},
                other_ranks());
}

/// Returns whether all ranks have left.
bool CommunicatorState::leave() {
  if (!std::exchange(has_sent_departure_, true) && size > 1) {
    neighbors_.insert(next_rank());
    notices_.send({{Notice::Kind::departure}, begun},
                  std::vector(neighbors_.begin(), neighbors_.end()));
  }
  if (pending > 0 || !notices_.is_delivered()) return false;
  if (!std::exchange(has_joined_barrier_, true)) {
    check_mpi(MPI_Ibarrier(traffic, &barrier_), "MPI_Ibarrier");
  }
  if (!have_ended({&barrier_, 1})) return false;
  // Every abandonment notice has arrived by now. After one, messages may be left that nobody will
  // receive.
  if (abandonment_) return true;
  for (MPI_Comm* each : {&traffic, &reducing, &agreement, &setup}) MPI_Comm_free(each);
  return true;
}

bool CommunicatorState::poll_notices() noexcept {
  if (traffic == MPI_COMM_NULL) return false;
  const bool is_leaving = released_ || Engine::instance().is_finishing();
  try {
    while (std::optional<Notice> notice = notices_.receive()) handle_notice(std::move(*notice));
    compare_calls();
    check_departures();
    if (std::exchange(abandonment_notice_is_due_, false) && !has_joined_barrier_)
      send_abandonment_notice();
    if (std::exchange(holding_notice_is_due_, false) && !has_joined_barrier_) send_holding_notice();
    if (is_leaving) return !leave();
    notices_.is_delivered();
    return true;
  } catch (...) {
    // MPI itself is failing, so the other ranks are not waited for.
    abandon(std::current_exception());
    if (is_leaving && pending == 0) Engine::instance().keep_forever(shared_from_this());
    return !is_leaving || pending > 0;
  }
}

}  // namespace runnel::detail
