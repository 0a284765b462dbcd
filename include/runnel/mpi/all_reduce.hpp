#pragma once

#include <mpi.h>

#include <cstddef>
#include <cstring>
#include <type_traits>

#include "runnel/array.hpp"
#include "runnel/mpi/communicator.hpp"
#include "runnel/queue.hpp"
#include "runnel/reducers.hpp"

namespace runnel::detail {

template <class T, class Combine>
void combine_elements(void* earlier, void* later, int* count, MPI_Datatype* /*type*/) {
  // MPI's own buffers need not be aligned for T.
  struct Element {
    alignas(T) std::byte bytes[sizeof(T)];
    T& value() { return *reinterpret_cast<T*>(bytes); }
  } left, right;
  for (std::size_t at = 0; at < *count * sizeof(T); at += sizeof(T)) {
    std::memcpy(&left, static_cast<std::byte*>(earlier) + at, sizeof(T));
    std::memcpy(&right, static_cast<std::byte*>(later) + at, sizeof(T));
    const T both = Combine{}(left.value(), right.value());
    std::memcpy(static_cast<std::byte*>(later) + at, &both, sizeof(T));
  }
}

RUNNEL_API Event submit_all_reduce(const mpi::Communicator& ranks, const Queue& queue,
                                   const RawArray& array, MPI_User_function* combine,
                                   const LaunchOptions& options);

}  // namespace runnel::detail

namespace runnel::mpi {

/// Replaces each element by the combination of that element on all ranks, in the order of the ranks
/// but with any bracketing. It does not wait, and is ordered as a loop on `queue` that writes the
/// array would be. If it fails on one rank, it fails on all. The array must have the same size on
/// all ranks, and `Combine`, such as Sum, Min or ArgMax, runs on the host and must not throw.
template <class T, int N, class Combine>
Event all_reduce(const Communicator& ranks, const Queue& queue, const Array<T, N>& array,
                 Combine /*combine*/, const LaunchOptions& options = {}) {
  static_assert(std::is_empty_v<Combine> && std::is_default_constructible_v<Combine>,
                "all_reduce: the combining operation must have no state");
  return detail::submit_all_reduce(ranks, queue, detail::raw(array),
                                   &detail::combine_elements<T, Combine>, options);
}

}  // namespace runnel::mpi
