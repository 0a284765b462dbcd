// Accesses: uses of an array that last for as long as the program holds them open.
#pragma once

#include "array/tracked_work.hpp"

namespace runnel::detail {

struct Accesses {
  /// Takes a place in the order of an array that is not empty, and gives `turn` all that the access
  /// must follow. The replica lasts until the access is closed.
  static Replica& open(RawAccess& opened, const RawArray& array, Access access, Device device,
                       Work& turn);
  /// Waits until all that `turn` follows has reached `stage`, and throws a failure that it shares.
  static void await_turn(const Work& turn, Stage stage);
  /// Gives the access its address, which stays until it is closed. It may wait for memory, and adds
  /// to what `turn` must follow.
  static void bind(RawAccess& opened, const RawArray& array, Replica& replica, Device device,
                   Work& turn);
  /// Later uses of the array follow `end`, and share its failure if the access wrote.
  static void close(RawAccess& opened, Event end = {}) noexcept;
};

}  // namespace runnel::detail
