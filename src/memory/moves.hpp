// Telling the log and tools about each allocation and transfer.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "runnel/device.hpp"

namespace runnel::detail {

/// "array 'name'", for messages.
std::string describe_array(std::string_view name);

struct Spot {
  Device device;
  const void* address = nullptr;
  std::optional<std::string_view> array = {};  ///< Its name; absent for untracked memory.

  [[nodiscard]] std::string describe() const {
    return array ? describe_array(*array) : "plain memory";
  }
};

struct Move {
  enum class Kind { allocate, free, zero, copy };

  Kind kind;
  std::size_t bytes;
  Spot to;
  Spot from = {};            ///< Of a copy.
  Index begin = 0, end = 0;  ///< The elements, if it zeroes or copies part of an array.
};

using MoveListener = void (*)(const Move& move);
/// The profile layer defines this: it loads the tool that KOKKOS_TOOLS_LIBS names. Null without
/// one.
MoveListener tool_for_moves();

/// Whether report() would do anything. Until it has returned once, it throws for a bad setting.
bool moves_are_watched();
void report(const Move& move, std::string_view cause = {}) noexcept;
/// Counts and reports a copy of untracked memory.
void note_copy(const Spot& to, const Spot& from, std::size_t bytes, std::string_view cause);

}  // namespace runnel::detail
