#pragma once

#include <mpi.h>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "runnel/array.hpp"
#include "runnel/detail/portable_type.hpp"
#include "runnel/mpi/communicator.hpp"
#include "runnel/queue.hpp"
#include "runnel/reducers.hpp"

namespace runnel::detail {

template <class T, class Combine>
RUNNEL_LOCAL void combine_elements(void* earlier, void* later, int* count, MPI_Datatype* /*type*/) {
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

/// Merges the summaries with which ranks begin an all-reduce. They may hold elements to combine.
RUNNEL_API void merge_summaries(const void* earlier, void* later, int count,
                                MPI_User_function* combine, std::size_t element_bytes);

template <class T, class Combine>
RUNNEL_LOCAL void combine_summaries(void* earlier, void* later, int* count,
                                    MPI_Datatype* /*type*/) {
  merge_summaries(earlier, later, *count, &combine_elements<T, Combine>, sizeof(T));
}

/// An all-reduce's element type and operation, without their C++ types.
struct Combination {
  enum class Kind : std::uint32_t { custom, sum, min, max, arg_min, arg_max };

  template <class Combine>
  static constexpr Kind kind_of = std::is_same_v<Combine, Sum>      ? Kind::sum
                                  : std::is_same_v<Combine, Min>    ? Kind::min
                                  : std::is_same_v<Combine, Max>    ? Kind::max
                                  : std::is_same_v<Combine, ArgMin> ? Kind::arg_min
                                  : std::is_same_v<Combine, ArgMax> ? Kind::arg_max
                                                                    : Kind::custom;

  Kind kind;
  PortableType type;
  MPI_User_function *elements, *summaries;
  bool* is_resident;  ///< As in a BodyType.
};

RUNNEL_API Event submit_all_reduce(const mpi::Communicator& ranks, const Queue& queue,
                                   const RawArray& array, const Combination& combination,
                                   const LaunchOptions& options);

}  // namespace runnel::detail

namespace runnel::mpi {

/// Replaces each element by the combination of that element on all ranks, in the order of the ranks
/// but with any bracketing. It is ordered as a loop on `queue` that writes the array would be. If
/// it fails on one rank, or the ranks' sizes, types or built-in operations differ, it fails on all.
/// `Combine`, such as Sum, Min or ArgMax, runs on the host and must not throw.
///
/// Below MPI_THREAD_MULTIPLE, the main thread's call returns once MPI has the values, unless they
/// are behind a user event, an open access or a host task. Any other call returns at once.
template <class T, int N, class Combine>
RUNNEL_LOCAL Event all_reduce(const Communicator& ranks, const Queue& queue,
                              const Array<T, N>& array, Combine /*combine*/,
                              const LaunchOptions& options = {}) {
  static_assert(std::is_empty_v<Combine> && std::is_default_constructible_v<Combine>,
                "all_reduce: the combining operation must have no state");
  const detail::Combination combination{
      detail::Combination::kind_of<Combine>, detail::portable_type<T>(),
      &detail::combine_elements<T, Combine>, &detail::combine_summaries<T, Combine>,
      &detail::library_is_resident};
  return detail::submit_all_reduce(ranks, queue, detail::raw(array), combination, options);
}

}  // namespace runnel::mpi
