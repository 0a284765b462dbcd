// The entry point of every test program.
#include <gtest/gtest.h>

#include <cstdio>

#include "runnel/device.hpp"
#include "runnel/error.hpp"

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  GTEST_FLAG_SET(death_test_style, "threadsafe");  // A child must not inherit a running runtime.
  try {
    runnel::default_device();
  } catch (const runnel::Error& error) {
    if (error.code() != runnel::ErrorCode::unsupported) throw;
    std::printf("Skipped: %s\n", error.what());
    return 77;
  }
  return RUN_ALL_TESTS();
}
