// The entry point of every test program.
#include <gtest/gtest.h>

#include "support/missing_device.hpp"

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  GTEST_FLAG_SET(death_test_style, "threadsafe");  // A child must not inherit a running runtime.
  if (device_is_missing()) return skipped_status;
  return RUN_ALL_TESTS();
}
