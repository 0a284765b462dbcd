#include "mpi/summary.hpp"

#include <cstring>

#include "mpi/engine.hpp"

namespace runnel::detail {
namespace {

/// What a summary holds if calls differ.
struct OtherCall {
  std::int64_t rank;
  CollectiveSignature call;
};

template <class T>
void store_contents(Summary& summary, Summary::State state, const T& value) {
  static_assert(sizeof(T) <= Summary::capacity);
  summary.state = state;
  std::memcpy(summary.contents.data(), &value, sizeof(T));
}

template <class T>
T load_contents(const Summary& summary) {
  T value{};
  std::memcpy(static_cast<void*>(&value), summary.contents.data(), sizeof(T));
  return value;
}

void merge_into_later(Summary& earlier, Summary& later, MPI_User_function* combine,
                      std::size_t element_bytes) {
  using State = Summary::State;
  if (earlier.state != State::calls_differ) {
    if (later.state == State::calls_differ) return;
    if (!earlier.call.matches(later.call)) {
      store_contents(earlier, State::calls_differ, OtherCall{later.rank, later.call});
    }
  }
  if (earlier.state != State::values) {
    later = earlier;
  } else if (later.state == State::values) {
    later.rank = earlier.rank;
    // MPI may have this rank merge two others, whose type is not the one that `combine` takes.
    if (combine == nullptr || !later.holds_values() || later.call.type.bytes != element_bytes)
      return;
    int count = static_cast<int>(later.call.count);
    combine(earlier.contents.data(), later.contents.data(), &count, nullptr);
  }
}

// NOLINTNEXTLINE(readability-non-const-parameter): MPI_User_function has this type.
void merge_without_values(void* earlier, void* later, int* count, MPI_Datatype* /*type*/) {
  merge_summaries(earlier, later, *count, nullptr, 0);
}

}  // namespace

void merge_summaries(const void* earlier, void* later, int count, MPI_User_function* combine,
                     std::size_t element_bytes) {
  // MPI's own buffers need not be aligned.
  Summary left;
  Summary right;
  for (std::size_t at = 0; at < count * sizeof(Summary); at += sizeof(Summary)) {
    std::memcpy(&left, static_cast<const char*>(earlier) + at, sizeof left);
    std::memcpy(&right, static_cast<const char*>(later) + at, sizeof right);
    merge_into_later(left, right, combine, element_bytes);
    std::memcpy(static_cast<char*>(later) + at, &right, sizeof right);
  }
}

void Summary::fail(const SerializedError& serialized) {
  store_contents(*this, State::failed, serialized);
}

int Summary::start_merging(MPI_Comm ranks, MPI_User_function* merge, MPI_Request* request) {
  const Combiner combiner = Engine::instance().combiners().get(
      merge == nullptr ? &merge_without_values : merge, sizeof(Summary));
  return MPI_Iallreduce(MPI_IN_PLACE, this, 1, combiner.type, combiner.operation, ranks, request);
}

Error Summary::error() const {
  if (state == State::failed) return load_contents<SerializedError>(*this).from_rank(rank);
  const auto other = load_contents<OtherCall>(*this);
  return mismatch_error(rank, call.describe(), static_cast<int>(other.rank), other.call.describe());
}

}  // namespace runnel::detail
