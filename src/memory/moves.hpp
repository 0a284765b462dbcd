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
/// Sets the function that loads a tool and gives its listener, or null if no tool is asked for. It
/// is called when Runnel first needs to know.
void set_move_listener_loader(MoveListener (*load)());

/// Whether report() would do anything. Until it has returned once, it throws for a bad setting.
bool moves_are_reported();
void report(const Move& move, std::string_view cause = {}) noexcept;
/// Counts and reports a copy of untracked memory.
void note_copy(const Spot& to, const Spot& from, std::size_t bytes, std::string_view cause);

}  // namespace runnel::detail
