#pragma once

#include "harness/case.hpp"

namespace bench {

/// Gives the milliseconds of one CUB radix sort of so many random 64-bit keys, with its memory
/// already allocated, and checks the order.
Round radix_sort_baseline(int count = 100'000'000);

}  // namespace bench
