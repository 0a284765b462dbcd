// Blocking steps for setting things up. All ranks call them in the same order, one thread at a
// time. They throw once the communicator is abandoned, and are exported for the tests.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <exception>
#include <span>
#include <string_view>
#include <vector>

#include "runnel/mpi/communicator.hpp"

namespace runnel::detail {

using Bytes = std::vector<std::byte>;

/// Bytes for one rank, or from one.
struct RankMessage {
  int rank;
  Bytes bytes;
};

/// Sends each message, of any size, and returns those for this rank by ascending sender, and for
/// one sender in its order. A rank may send to itself. Only ranks with something to say to each
/// other exchange messages, and empty messages are dropped.
RUNNEL_API std::vector<RankMessage> deliver(const mpi::Communicator& ranks,
                                            std::vector<RankMessage> messages);

/// Every rank's bytes, by rank. The sizes may differ; the total must be under 2 GiB.
RUNNEL_API std::vector<Bytes> gather_all(const mpi::Communicator& ranks,
                                         std::span<const std::byte> mine);

/// Replaces each word by its sum or its maximum over all ranks. No sum may overflow.
void fold_words(const mpi::Communicator& ranks, std::span<std::uint64_t> sums,
                std::span<std::uint64_t> maxima);

/// Returns if no rank passes a failure. Otherwise those that do rethrow theirs, and the others
/// throw an Error with the code and message of the lowest such rank.
RUNNEL_API void agree(const mpi::Communicator& ranks, const std::exception_ptr& failure);
/// Implements Communicator::agree. Unlike agree() above, it is a collective call of its own and
/// works on an abandoned communicator.
void agree_for_program(const mpi::Communicator& ranks, const std::exception_ptr& failure);

/// Marks a public call that waits for the other ranks, for as long as that call runs. The call's
/// first step must be agree() or together(), which gives an error to ranks in different calls.
class BlockingCall {
 public:
  /// For the making of a plan or a partition.
  BlockingCall(const mpi::Communicator& ranks, std::string_view name);
  /// For Communicator::agree.
  BlockingCall(const mpi::Communicator& ranks, const std::exception_ptr& failure);
  BlockingCall(const BlockingCall&) = delete;
  BlockingCall& operator=(const BlockingCall&) = delete;
  ~BlockingCall();

 private:
  CommunicatorState& state_;
  std::uint64_t number_ = 0;
};

/// Runs a step that does not communicate, and throws on all ranks if it throws on any.
template <class Step>
void together(const mpi::Communicator& ranks, const Step& step) {
  std::exception_ptr failure;
  try {
    step();
  } catch (...) {
    failure = std::current_exception();
  }
  agree(ranks, failure);
}

template <class T>
void append_values(Bytes& bytes, std::span<const T> values) {
  const auto more = std::as_bytes(values);
  bytes.insert(bytes.end(), more.begin(), more.end());
}

template <class T>
std::vector<T> values_of(std::span<const std::byte> bytes) {
  std::vector<T> values(bytes.size() / sizeof(T));
  if (!values.empty()) std::memcpy(values.data(), bytes.data(), values.size() * sizeof(T));
  return values;
}

}  // namespace runnel::detail
