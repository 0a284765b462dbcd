#pragma once

#include <cstdio>

#include "runnel/device.hpp"
#include "runnel/error.hpp"

/// The exit status that CTest takes for a skipped test.
constexpr int skipped_status = 77;

/// Whether this machine lacks the device that RUNNEL_DEVICE names. If so, it prints why.
inline bool device_is_missing() {
  try {
    runnel::default_device();
  } catch (const runnel::Error& error) {
    if (error.code() != runnel::ErrorCode::unsupported) throw;
    std::printf("Skipped: %s\n", error.what());
    return true;
  }
  return false;
}
