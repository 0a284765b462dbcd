#include "mpi/collectives.hpp"

#include <fmt/format.h>

#include <array>
#include <climits>
#include <thread>
#include <utility>

#include "core/watchdog.hpp"
#include "mpi/calls.hpp"
#include "mpi/communicator_state.hpp"
#include "mpi/engine.hpp"
#include "mpi/verdict.hpp"

namespace runnel::detail {
namespace {

// A rank can be one delivery ahead of another, so announcements alternate between two tags.
constexpr int first_announcement_tag = 0;
constexpr int contents_tag = 2;

class Requests {
 public:
  Requests() {
    if (Engine::instance().may_call_mpi()) return;
    throw Error(ErrorCode::invalid_state,
                "a call that waits for other ranks came after MPI_Finalize, in a forked child, or "
                "from a thread other than the main one below MPI_THREAD_MULTIPLE");
  }

  MPI_Request* add() { return &requests_.emplace_back(MPI_REQUEST_NULL); }

  bool done() {
    Engine::instance().attend();  // A peer may need an exchange to end before it gets here.
    int all = 0;
    check_mpi(MPI_Testall(static_cast<int>(requests_.size()), requests_.data(), &all,
                          MPI_STATUSES_IGNORE),
              "MPI_Testall");
    if (all != 0) return true;
    watchdog_.check("other ranks to make the same collective call");
    std::this_thread::yield();
    return false;
  }
  void wait() {
    while (!done()) continue;
  }

 private:
  std::vector<MPI_Request> requests_;
  Watchdog watchdog_;
};

struct Announcement {
  int rank;
  std::uint64_t bytes;
};

/// Learns who will send here. A rank joins a barrier once its own announcements have been received,
/// so when the barrier ends, everybody's have.
std::vector<Announcement> announce(CommunicatorState& state, const std::vector<Parcel>& parcels) {
  const int tag = first_announcement_tag + static_cast<int>(state.deliveries++ % 2);
  std::vector<std::uint64_t> sizes;
  sizes.reserve(parcels.size());
  Requests sends;
  for (const Parcel& parcel : parcels) {
    check_mpi(MPI_Issend(&sizes.emplace_back(parcel.bytes.size()), 1, MPI_UINT64_T, parcel.rank,
                         tag, state.setup, sends.add()),
              "MPI_Issend");
    state.bytes_sent += sizeof(std::uint64_t);
  }

  std::vector<Announcement> heard;
  Requests barrier;
  bool joined = false;
  while (!joined || !barrier.done()) {
    int found = 0;
    MPI_Status status;
    check_mpi(MPI_Iprobe(MPI_ANY_SOURCE, tag, state.setup, &found, &status), "MPI_Iprobe");
    if (found != 0) {
      heard.push_back({status.MPI_SOURCE, 0});
      check_mpi(MPI_Recv(&heard.back().bytes, 1, MPI_UINT64_T, status.MPI_SOURCE, tag, state.setup,
                         MPI_STATUS_IGNORE),
                "MPI_Recv");
    } else if (!joined && sends.done()) {
      check_mpi(MPI_Ibarrier(state.setup, barrier.add()), "MPI_Ibarrier");
      joined = true;
    }
  }
  return heard;
}

}  // namespace

std::vector<Parcel> deliver(const mpi::Communicator& ranks, std::vector<Parcel> parcels) {
  CommunicatorState& state = CommunicatorState::of(ranks);
  std::vector<Parcel> outgoing;
  std::vector<Parcel> incoming;
  for (Parcel& parcel : parcels) {
    if (parcel.bytes.empty()) continue;
    (parcel.rank == state.rank ? incoming : outgoing).push_back(std::move(parcel));
  }

  const std::vector<Announcement> heard = announce(state, outgoing);
  together(ranks, [&] {
    for (const Announcement& each : heard) incoming.push_back({each.rank, Bytes(each.bytes)});
    std::ranges::stable_sort(incoming, {}, &Parcel::rank);
  });

  Requests requests;
  for (Parcel& parcel : incoming) {
    if (parcel.rank == state.rank) continue;
    for_each_part(parcel.bytes.size(), [&](std::size_t at, int count) {
      check_mpi(MPI_Irecv(&parcel.bytes[at], count, MPI_BYTE, parcel.rank, contents_tag,
                          state.setup, requests.add()),
                "MPI_Irecv");
    });
  }
  for (const Parcel& parcel : outgoing) {
    for_each_part(parcel.bytes.size(), [&](std::size_t at, int count) {
      check_mpi(MPI_Isend(&parcel.bytes[at], count, MPI_BYTE, parcel.rank, contents_tag,
                          state.setup, requests.add()),
                "MPI_Isend");
    });
    state.bytes_sent += parcel.bytes.size();
  }
  requests.wait();
  return incoming;
}

std::vector<Bytes> gather_all(const mpi::Communicator& ranks, std::span<const std::byte> mine) {
  CommunicatorState& state = CommunicatorState::of(ranks);
  const std::uint64_t own_size = mine.size();
  std::vector<std::uint64_t> sizes(state.size);
  Requests requests;
  check_mpi(MPI_Iallgather(&own_size, 1, MPI_UINT64_T, sizes.data(), 1, MPI_UINT64_T, state.setup,
                           requests.add()),
            "MPI_Iallgather");
  requests.wait();

  std::vector<int> counts;
  std::vector<int> starts;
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
  Bytes all(total);
  check_mpi(MPI_Iallgatherv(mine.data(), counts[state.rank], MPI_BYTE, all.data(), counts.data(),
                            starts.data(), MPI_BYTE, state.setup, requests.add()),
            "MPI_Iallgatherv");
  requests.wait();
  state.bytes_sent += sizeof own_size + own_size;

  std::vector<Bytes> parts;
  parts.reserve(state.size);
  for (int rank = 0; rank < state.size; ++rank) {
    parts.emplace_back(all.begin() + starts[rank], all.begin() + starts[rank] + counts[rank]);
  }
  return parts;
}

void agree(const mpi::Communicator& ranks, const std::exception_ptr& failure, Agreer agreer) {
  const CommunicatorState& state = CommunicatorState::of(ranks);
  while (true) {
    std::array least{failure ? state.rank : state.size, static_cast<int>(agreer)};
    Requests requests;
    check_mpi(MPI_Iallreduce(MPI_IN_PLACE, least.data(), least.size(), MPI_INT, MPI_MIN,
                             state.setup, requests.add()),
              "MPI_Iallreduce");
    requests.wait();
    const int culprit = least[0];
    if (culprit == state.size) return;

    Verdict verdict = failure ? Verdict::of(failure) : Verdict();
    check_mpi(MPI_Ibcast(&verdict, sizeof verdict, MPI_BYTE, culprit, state.setup, requests.add()),
              "MPI_Ibcast");
    requests.wait();
    // Ranks that were in a step throw, and come to the program's own call later.
    if (least[1] < static_cast<int>(agreer)) continue;
    if (failure) std::rethrow_exception(failure);
    throw verdict.from_rank(culprit);
  }
}

}  // namespace runnel::detail
