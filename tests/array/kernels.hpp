// The loop bodies of the array tests, in one file so that nvcc compiles no other.
#pragma once

#include <chrono>

#include "managed_array/managed_array.hpp"
#include "runnel/queue.hpp"

namespace array_test {

namespace rn = runnel;
using rn::Index;
using Numbers = rn::Array<int>;
using Options = rn::LaunchOptions;

/// numbers[i] = first + i
rn::Event count_up(const rn::Queue&, const rn::View<int>& numbers, int first, const Options& = {});
/// Adds atomically, so it suits shared writes.
rn::Event add(const rn::Queue&, const rn::View<int>& numbers, int amount, const Options& = {});

/// Its result depends on the order in which it is applied.
RUNNEL_FN inline int mixed(int target, int source) { return (3 * target + source) % 1000003; }
/// to[i] = mixed(to[i], from[i])
rn::Event mix(const rn::Queue&, const rn::View<int>& to, const rn::View<const int>& from,
              const Options& = {});

rn::Future<Index> sum(const rn::Queue&, const rn::View<const int>& numbers, const Options& = {});
/// Keeps the queue's stream busy for a while.
rn::Event linger(const rn::Queue&, std::chrono::microseconds duration, const Options& = {});
/// The same until the host sets a flag in pinned memory. It gives up after some seconds, so that a
/// wrong wait fails its test and does not hang it.
rn::Event run_until_set(const rn::Queue&, int* flag);

/// Views inside a struct inside an array inside the body.
struct Nested {
  struct Pair {
    rn::View<const int> from;
    rn::View<int> to;
  };
  Pair pairs[2];
};
rn::Event copy_pairs(const rn::Queue&, const Nested& nested);

/// Each element becomes its coordinates, as decimal digits.
rn::Event write_digits(const rn::Queue&, const rn::View<int, 2>& grid);
rn::Event write_digits(const rn::Queue&, const rn::View<int, 3>& grid);
rn::Event write_digits(const rn::Queue&, const rn::View<int, 4>& grid);

/// As mix(), on the arrays of the example plugin.
rn::Event mix_managed(const rn::Queue&, Index count, const managed::Pointer<int>& to,
                      const managed::Pointer<const int>& from, const Options& = {});

/// As mix(), the way a caller's own launch on the default stream would do it.
void mix_directly(rn::Device device, int* to, const int* from, Index count);

}  // namespace array_test
