#pragma once

#include <thread>
#include <utility>

#include "harness/case.hpp"

namespace bench {

/// Lets the threads of the runtime that ran last stop spinning before the round begins.
inline Round after_quiet(Round round) {
  return [round = std::move(round)] {
    std::this_thread::sleep_for(std::chrono::milliseconds(30));
    return round();
  };
}

}  // namespace bench
