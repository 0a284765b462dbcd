#include "cuda/chain.cuh"

struct OldArchitecture;

runnel::Index count_stale_on_old_architecture(runnel::Index length, int steps) {
  return count_stale<OldArchitecture>(length, steps, [](auto step) { step(); });
}
