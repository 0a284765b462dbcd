// Runs a kernel on the CPU as a GPU with wavefronts of a given width would.
//
// Each thread of a block is a fiber, which runs until it needs other lanes. When the halves of a
// wavefront ask for the same thing, they get it together, and so see each other as they would on
// the hardware. Otherwise they take turns, as after a branch. A lane that takes no part gives junk.
#pragma once

#include <cstdint>
#include <functional>

namespace wavefronts {

struct Coordinate {
  unsigned x;
};

struct Place {
  Coordinate thread, block, threads, blocks;
  unsigned width;
};

/// Aborts if some lanes wait for others that will never come.
void launch(unsigned width, unsigned blocks, unsigned threads, const std::function<void()>& kernel);

// For the kernel.

const Place& place();
/// A bit for each lane of the wavefront.
std::uint64_t ballot(bool condition);
std::uint64_t shuffle(std::uint64_t value, unsigned source_lane);
/// Returns for how many of the block's threads the condition holds.
int barrier(bool condition);

}  // namespace wavefronts
