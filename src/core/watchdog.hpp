// RUNNEL_WATCHDOG: says what a long wait is waiting for. Runnel::mpi uses these calls too.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "core/sync.hpp"
#include "runnel/event.hpp"

namespace runnel::detail {

RUNNEL_API bool watchdog_is_on();

/// Says what an event stands for, and which others it follows, until it is done. Call it only if
/// the watchdog is on. It takes no lock but its own, and asks no device.
RUNNEL_API void introduce(Event event, std::string label, std::span<const Event> inputs = {});

/// Times one wait, whose loop calls check(). That prints when the setting's time has passed, and
/// again each time that the wait has doubled.
class RUNNEL_API Watchdog {
 public:
  void check(Event awaited);
  void check(std::string_view awaited);

 private:
  bool is_due();
  void print(std::string_view lines) const;

  Clock::time_point start_;
  Clock::duration patience_{};
};

}  // namespace runnel::detail
