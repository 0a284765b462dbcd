#include <runnel/runnel.hpp>

void halve(const runnel::Queue& queue, const runnel::Array<double>& array) {
  auto values = array.write();
  queue.parallel_for(array.size(), [=] RUNNEL_FN(runnel::Index i) { values[i] /= 2; });
}
