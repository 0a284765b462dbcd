// A body without its type: all that the library needs to copy it, run it and launch it.
#pragma once

#include <cstddef>
#include <cstdint>

#include "runnel/config.hpp"

namespace runnel::detail {

/// The last argument of every kernel; the library fills it in. It pads the arguments to a multiple
/// of 16 bytes, since with driver 580 some other sizes add 7% to a launch.
struct alignas(16) KernelHeader {
  /// Where the kernel tells the host that all before it on its stream is done; may be null.
  std::uint64_t* progress;
  std::uint64_t predecessor;  ///< What it writes there.
  Index count;
  /// For a reduction: a zeroed counter, and from reduction_partials_offset on a value per block.
  std::byte* scratch;
  void* result;
  /// The kernel runs its body only if one of these bytes is set, or if there are none.
  const std::byte* condition;
  std::size_t condition_bytes;
  /// If this is not zero, the announcing block is the only one, and three members have other uses:
  /// it copies so much from `scratch` to `result`, and writes `count` to the word at `condition`.
  std::size_t copied_bytes = 0;
};

/// The blocks at the start of each grid that write `progress` and do not run the body.
#ifdef RUNNEL_HIP
constexpr unsigned announcing_blocks = 0;
#else
constexpr unsigned announcing_blocks = 1;
#endif

constexpr std::size_t reduction_partials_offset = 256;
constexpr std::size_t largest_reduced_value = 1024;
constexpr int most_kernel_arguments = 5;
/// A loop that reads its count spreads the first ranks over all its blocks, if they have this size.
constexpr int spread_block = 1024;

/// What a device needs to run a kernel. The kernel's arguments are a block of memory, the payload,
/// that only these functions interpret.
struct KernelCode {
  /// Runs it on the CPU, with a place for its result. Null if there is only code for a GPU.
  void (*run)(const void* payload, Index count, void* result);

  /// The payload then begins with a view of its count, and the launch's own count is not used.
  bool reads_count = false;

  // The rest is null or zero if there is no code for a GPU.

  /// Finds the kernel in the current context. Returns the GPU runtime's error code.
  int (*find_kernel)(const KernelCode& code, void** function) = nullptr;
  /// Lists the addresses of the kernel's arguments before the header, and returns their end.
  void** (*list_arguments)(void* payload, void** arguments) = nullptr;
  std::size_t reduced_bytes = 0;  ///< The size of a reduction's value.
  /// Where the backend keeps its notes on the kernel.
  void** cache = nullptr;
  bool runs_teams = false;  ///< It may then be given all the shared memory that a block can have.
};

/// What has happened to the bodies of one type so far. The library sets each flag once, atomically.
struct BodyHistory {
  bool was_submitted = false, has_ended = false;
  std::uint64_t private_pointers = 0;  ///< Where a payload points to memory of its own.
};

/// The code of a C++ body, and how to copy the body into a payload.
struct BodyType : KernelCode {
  std::size_t bytes, alignment;  ///< Of the payload, which holds the body and what goes with it.
  /// Makes a payload from references to its parts, and so copies the body.
  void (*construct)(void* payload, const void* parts);
  void (*destroy)(void* payload) noexcept;
  /// A variable of the shared library that has this code. It is set once that cannot be unloaded.
  bool* is_resident;
  BodyHistory* history;
  /// A loop's payload begins with its domain, which is Runnel's own data and not the body's.
  std::size_t domain_bytes = 0;
};

}  // namespace runnel::detail
