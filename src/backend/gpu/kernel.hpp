// From a command to the arguments of a launch.
#pragma once

#include <array>

#include "backend/gpu/context.hpp"

namespace runnel::detail {

constexpr std::size_t reduction_scratch_bytes = std::size_t{128} << 10;

/// It points into itself and into the command, so it stays where it is made.
struct KernelLaunch {
  /// The context must be current. Throws if the kernel has no code for this GPU.
  KernelLaunch(Context& context, const Command& command);
  KernelLaunch(const KernelLaunch&) = delete;
  KernelLaunch& operator=(const KernelLaunch&) = delete;

  /// How the launch before this one, on the same stream, used the GPU.
  enum class Footprint { none, small, large };
  /// Whether it may start before that one has ended.
  [[nodiscard]] bool may_overlap(Footprint previous) const;

  /// Makes it do nothing but a Passenger's copy, and then write the copy's number to this word.
  void carry(const Command& copy, std::uint64_t* word);

  LaunchShape shape() { return {function, grid, block, shared_bytes, arguments.data()}; }

  void* function;
  unsigned grid, block, shared_bytes;
  Footprint footprint;
  bool waits_for_predecessor;
  KernelHeader header;
  std::array<void*, most_kernel_arguments> arguments;

 private:
  KernelLaunch(Context& context, const Kernel& asked, std::uint64_t predecessor);
};

}  // namespace runnel::detail
