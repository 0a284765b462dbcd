// What the manual's code takes the reader's program to have.
#pragma once

#include <cublas_v2.h>

#include <algorithm>
#include <map>
#include <runnel/algorithms.hpp>
#include <runnel/mpi.hpp>
#include <runnel/random.hpp>
#include <runnel/runnel.hpp>

namespace rn = runnel;

using In = rn::View<const double>;
using Out = rn::View<double>;
using Doubles = rn::Array<double>;
using Integers = rn::Array<int>;

struct Body {
  RUNNEL_FN void operator()(rn::Index) const {}
};
struct NewLoop {
  RUNNEL_FN void operator()(rn::Index) const {}
  double* values;
};
struct Forces {
  RUNNEL_FN void operator()(rn::Index) const {}
  In positions;
  Out forces;
};
struct Advance {
  RUNNEL_FN void operator()(rn::Index) const {}
  In forces;
  Out positions;
  int step;
};

extern int blocks, threads;
__global__ void old_kernel(double*) {}
__global__ void another_kernel(double*) {}

void load(const char* mesh);
void simulate();
void step(const rn::Queue&);
