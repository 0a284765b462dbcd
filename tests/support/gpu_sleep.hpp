#pragma once

#include "runnel/config.hpp"

#ifdef RUNNEL_ON_GPU
/// Lets about so much time pass, up to a millisecond.
__device__ inline void sleep_on_gpu(unsigned nanoseconds) {
#ifdef __HIP__
  constexpr unsigned tick = 10;  // Of the GPU's steady clock.
  for (const auto start = wall_clock64(); (wall_clock64() - start) * tick < nanoseconds;) {
    __builtin_amdgcn_s_sleep(8);
  }
#else
  __nanosleep(nanoseconds);
#endif
}
#endif
