#pragma once

#include <cstdio>
#include <cstdlib>

namespace runnel::fuzz {

/// Aborts unless a property holds, upon which libFuzzer saves the input.
inline void check(bool holds, const char* property) {
  if (holds) return;
  std::fprintf(stderr, "This does not hold: %s\n", property);
  std::abort();
}

}  // namespace runnel::fuzz
