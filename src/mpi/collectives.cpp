#include "mpi/collectives.hpp"

#include <fmt/format.h>

#include <climits>
#include <optional>
#include <utility>

#include "mpi/blocking_step.hpp"
#include "mpi/calls.hpp"
#include "mpi/communicator_state.hpp"
#include "mpi/engine.hpp"
#include "mpi/summary.hpp"

namespace runnel::detail {
namespace {

// A rank can be one delivery ahead of another, so announcements alternate between two tags.
constexpr int first_announcement_tag = 0;
constexpr int contents_tag = 2;

void share_outcome(CommunicatorState& state, const CollectiveSignature& call,
                   const std::exception_ptr& failure) {
  const bool is_agreement = call.kind == CollectiveSignature::Kind::agreement;
  try {
    BlockingStep step(state, is_agreement);
    Summary& summary = step.keep(Summary{.rank = state.rank, .call = call});
    if (failure) summary.fail(SerializedError::of(failure));
    step.start("MPI_Iallreduce", [&](MPI_Request* request) {
      return summary.start_merging(is_agreement ? state.agreement : state.setup, nullptr, request);
    });
    step.wait();
    if (summary.state != Summary::State::values) throw summary.error();
  } catch (...) {
    if (failure) std::rethrow_exception(failure);
    throw;
  }
}

CollectiveSignature agreement_signature() {
  return CollectiveSignature::named(CollectiveSignature::Kind::agreement, "Communicator::agree");
}

struct Announcement {
  int rank;
  std::uint64_t bytes;
};

std::optional<Announcement> next_announcement(const CommunicatorState& state, int tag) {
  int found = 0;
  MPI_Status status;
  check_mpi(MPI_Iprobe(MPI_ANY_SOURCE, tag, state.setup, &found, &status), "MPI_Iprobe");
  if (found == 0) return std::nullopt;
  Announcement next{status.MPI_SOURCE, 0};
  check_mpi(MPI_Recv(&next.bytes, 1, MPI_UINT64_T, next.rank, tag, state.setup, MPI_STATUS_IGNORE),
            "MPI_Recv");
  return next;
}

/// Learns who will send here. A rank joins a barrier once its own announcements have been received,
/// so when the barrier ends, everybody's have.
std::vector<Announcement> announce(CommunicatorState& state,
                                   const std::vector<RankMessage>& messages) {
  const int tag = first_announcement_tag + static_cast<int>(state.deliveries++ % 2);
  BlockingStep step(state);
  auto& sizes = step.keep(std::vector<std::uint64_t>());
  sizes.reserve(messages.size());
  for (const RankMessage& message : messages) {
    step.start("MPI_Issend", [&](MPI_Request* request) {
      return MPI_Issend(&sizes.emplace_back(message.bytes.size()), 1, MPI_UINT64_T, message.rank,
                        tag, state.setup, request);
    });
    state.bytes_sent += sizeof(std::uint64_t);
  }

  std::vector<Announcement> received;
  bool joined = false;
  while (!joined || !step.done()) {
    if (const auto next =
            Engine::instance().locked([&] { return next_announcement(state, tag); })) {
      received.push_back(*next);
    } else if (!joined && step.done()) {
      step.start("MPI_Ibarrier",
                 [&](MPI_Request* request) { return MPI_Ibarrier(state.setup, request); });
      joined = true;
    }
  }
  return received;
}

}  // namespace

std::vector<RankMessage> deliver(const mpi::Communicator& ranks,
                                 std::vector<RankMessage> messages) {
  CommunicatorState& state = CommunicatorState::of(ranks);
  std::vector<RankMessage> to_send;
  std::vector<RankMessage> to_receive;
  for (RankMessage& message : messages) {
    if (message.bytes.empty()) continue;
    (message.rank == state.rank ? to_receive : to_send).push_back(std::move(message));
  }

  const std::vector<Announcement> received = announce(state, to_send);
  together(ranks, [&] {
    for (const Announcement& each : received) to_receive.push_back({each.rank, Bytes(each.bytes)});
    std::ranges::stable_sort(to_receive, {}, &RankMessage::rank);
  });

  BlockingStep step(state);
  std::vector<RankMessage>& incoming = step.keep(std::move(to_receive));
  const std::vector<RankMessage>& outgoing = step.keep(std::move(to_send));
  for (RankMessage& message : incoming) {
    if (message.rank == state.rank) continue;
    for_each_part(message.bytes.size(), [&](std::size_t at, int count) {
      step.start("MPI_Irecv", [&](MPI_Request* request) {
        return MPI_Irecv(&message.bytes[at], count, MPI_BYTE, message.rank, contents_tag,
                         state.setup, request);
      });
    });
  }
  for (const RankMessage& message : outgoing) {
    for_each_part(message.bytes.size(), [&](std::size_t at, int count) {
      step.start("MPI_Isend", [&](MPI_Request* request) {
        return MPI_Isend(&message.bytes[at], count, MPI_BYTE, message.rank, contents_tag,
                         state.setup, request);
      });
    });
    state.bytes_sent += message.bytes.size();
  }
  step.wait();
  return std::move(incoming);
}

std::vector<Bytes> gather_all(const mpi::Communicator& ranks, std::span<const std::byte> mine) {
  CommunicatorState& state = CommunicatorState::of(ranks);
  BlockingStep step(state);
  const Bytes& own = step.keep(Bytes(mine.begin(), mine.end()));
  const std::uint64_t& own_size = step.keep<std::uint64_t>(own.size());
  auto& sizes = step.keep(std::vector<std::uint64_t>(state.size));
  step.start("MPI_Iallgather", [&](MPI_Request* request) {
    return MPI_Iallgather(&own_size, 1, MPI_UINT64_T, sizes.data(), 1, MPI_UINT64_T, state.setup,
                          request);
  });
  step.wait();

  auto& counts = step.keep(std::vector<int>());
  auto& starts = step.keep(std::vector<int>());
  std::uint64_t total = 0;
  for (const std::uint64_t size : sizes) {
    counts.push_back(static_cast<int>(size));
    starts.push_back(static_cast<int>(total));
    total += size;
  }
  if (total > INT_MAX) {
    throw Error(ErrorCode::unsupported,
                fmt::format("every rank would be sent {} bytes, above the limit of 2 GiB", total));
  }
  Bytes& all = step.keep(Bytes(total));
  step.start("MPI_Iallgatherv", [&](MPI_Request* request) {
    return MPI_Iallgatherv(own.data(), counts[state.rank], MPI_BYTE, all.data(), counts.data(),
                           starts.data(), MPI_BYTE, state.setup, request);
  });
  step.wait();
  state.bytes_sent += sizeof own_size + own_size;

  std::vector<Bytes> parts;
  parts.reserve(state.size);
  for (int rank = 0; rank < state.size; ++rank) {
    parts.emplace_back(all.begin() + starts[rank], all.begin() + starts[rank] + counts[rank]);
  }
  return parts;
}

void fold_words(const mpi::Communicator& ranks, std::span<std::uint64_t> sums,
                std::span<std::uint64_t> maxima) {
  CommunicatorState& state = CommunicatorState::of(ranks);
  BlockingStep step(state);
  // Some MPIs compare unsigned integers as signed ones, so maxima travel as those.
  const auto flip = [](std::uint64_t word) { return word ^ std::uint64_t{1} << 63; };
  auto& words = step.keep(std::vector<std::uint64_t>(sums.begin(), sums.end()));
  std::ranges::transform(maxima, std::back_inserter(words), flip);
  const auto start = [&](std::size_t first, std::size_t count, MPI_Op operation) {
    if (count == 0) return;
    step.start("MPI_Iallreduce", [&](MPI_Request* request) {
      return MPI_Iallreduce(MPI_IN_PLACE, &words[first], static_cast<int>(count), MPI_INT64_T,
                            operation, state.setup, request);
    });
  };
  start(0, sums.size(), MPI_SUM);
  start(sums.size(), maxima.size(), MPI_MAX);
  step.wait();
  state.bytes_sent += words.size() * sizeof(std::uint64_t);
  std::ranges::copy(std::span(words).first(sums.size()), sums.begin());
  std::ranges::transform(std::span(words).last(maxima.size()), maxima.begin(), flip);
}

void agree(const mpi::Communicator& ranks, const std::exception_ptr& failure) {
  CommunicatorState& state = CommunicatorState::of(ranks);
  share_outcome(state, state.setup_call, failure);
}

void agree_for_program(const mpi::Communicator& ranks, const std::exception_ptr& failure) {
  CommunicatorState& state = CommunicatorState::of(ranks);
  const BlockingCall call(ranks, failure);
  try {
    share_outcome(state, agreement_signature(), failure);
  } catch (...) {
    Engine::instance().locked([&] { state.note_reported(); });
    throw;
  }
}

BlockingCall::BlockingCall(const mpi::Communicator& ranks, std::string_view name)
    : state_(CommunicatorState::of(ranks)) {
  require_mpi_thread();
  state_.setup_call = CollectiveSignature::named(CollectiveSignature::Kind::setup, name);
  Engine::instance().locked([&] { number_ = state_.begin_call(state_.setup_call); });
}

BlockingCall::BlockingCall(const mpi::Communicator& ranks, const std::exception_ptr& failure)
    : state_(CommunicatorState::of(ranks)) {
  require_mpi_thread();
  Engine::instance().locked([&] { number_ = state_.begin_call(agreement_signature(), failure); });
}

BlockingCall::~BlockingCall() {
  Engine::instance().locked([&] { state_.end_call(number_); });
  Engine::instance().post_postponed();
}

}  // namespace runnel::detail
