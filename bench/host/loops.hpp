#pragma once

#include <runnel/queue.hpp>

#include "harness/case.hpp"

namespace bench {

struct HostTriad {
  RUNNEL_FN void operator()(runnel::Index i) const { a[i] = b[i] + 3 * c[i]; }

  runnel::View<double> a;
  runnel::View<const double> b, c;
};

/// Times `submit`, which does the triad once, against OpenMP.
Measurement measure_host_triad(runnel::Index length, int repeats,
                               void (*submit)(const runnel::Queue&, const HostTriad&));

}  // namespace bench
