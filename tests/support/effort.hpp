#pragma once

#include <algorithm>
#include <cmath>
#include <cstdlib>

/// A number from the environment, by which a run of the tests is made longer or shorter.
inline double test_setting(const char* name, double otherwise) {
  const char* value = std::getenv(name);
  return value == nullptr ? otherwise : std::atof(value);
}

/// How many times to do something: `usual`, times TEST_EFFORT if that is set.
inline int scaled(int usual) {
  return static_cast<int>(std::ceil(usual * std::max(0.01, test_setting("TEST_EFFORT", 1))));
}
