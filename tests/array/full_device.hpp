// A device of 4 MiB. The limit is read once, so the tests that use it have a program of their own.
#pragma once

#include <cstdlib>

#include "array/support.hpp"

namespace array_test {

constexpr Index mebibyte = 1 << 20;
constexpr Index quarter = mebibyte / sizeof(int);  ///< So many ints fill a quarter of the device.

[[maybe_unused]] inline const int limit_is_set = setenv("RUNNEL_MEMORY_LIMIT", "4M", 1);

class FullDevice : public testing::Test {
 protected:
  void TearDown() override {
    queue.wait();
    EXPECT_LE(device().counters().bytes_reserved, 4U * mebibyte);
  }

  const rn::Queue queue;
};

}  // namespace array_test
