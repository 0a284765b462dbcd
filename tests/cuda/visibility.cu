// What a kernel wrote is there for the host once Runnel says so, although the kernels behind it
// are still running and the news comes from one of them.
#include <cuda_runtime.h>
#include <gtest/gtest.h>

#include <runnel/runnel.hpp>

#include "support/effort.hpp"

namespace visibility {

namespace rn = runnel;
using rn::Index;

constexpr Index most_stamps = 2048, spacing = 32;  // Each stamp has a cache line of its own.

struct Idle {
  RUNNEL_FN void operator()() const {}
};

template <class Target>
struct Stamp {
  RUNNEL_FN void operator()(Index i) const { target[i * spacing] = round; }
  Target target;
  int round;
};

/// `read(event)` waits for the stamps, and gives their memory.
template <class Target, class Read>
int count_stale_rounds(bool replays, Target target, Read read) {
  const rn::Queue queue;
  rn::Replay replay;
  int stale = 0;
  for (int round = 1; round <= scaled(30'000); ++round) {
    const Index count = most_stamps >> round % 12;
    rn::Event stamped;
    const auto step = [&] {
      queue.single(Idle{});
      stamped = queue.parallel_for(count, Stamp<Target>{target, round});
      for (int behind = 0; behind < 3; ++behind) queue.single(Idle{});
    };
    replays ? replay(step) : step();
    const auto seen = read(stamped);
    Index left = count;
    while (left > 0 && seen[(left - 1) * spacing] == round) --left;
    stale += left > 0 ? 1 : 0;
  }
  queue.wait();
  return stale;
}

TEST(Visibility, APinnedArrayIsCurrent) {
  const rn::Array<int> stamps(most_stamps * spacing, "stamps", rn::Memory::pinned);
  for (const bool replays : {false, true}) {
    const auto read = [&](rn::Event) { return stamps.host_read(); };
    EXPECT_EQ(count_stale_rounds(replays, stamps.write(), read), 0);
  }
}

TEST(Visibility, SoIsPinnedMemoryBehindAPlainPointer) {
  int* stamps = nullptr;
  ASSERT_EQ(cudaMallocHost(&stamps, most_stamps * spacing * sizeof(int)), cudaSuccess);
  for (const bool replays : {false, true}) {
    const auto read = [&](rn::Event stamped) { return stamped.wait(), stamps; };
    EXPECT_EQ(count_stale_rounds(replays, stamps, read), 0);
  }
  cudaFreeHost(stamps);
}

}  // namespace visibility
