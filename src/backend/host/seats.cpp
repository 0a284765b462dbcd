#include "backend/host/seats.hpp"

#include <sched.h>

#include <algorithm>

namespace runnel::detail {

Seats::Seats(int workers) : cpus_(workers) {
  for (int worker = 0; worker < workers; ++worker) leave(worker);
}

void Seats::take(int worker) {
  // All workers read these, so one is written only when it changes.
  const int cpu = sched_getcpu();
  if (cpus_[worker].load(std::memory_order_relaxed) != cpu) cpus_[worker] = cpu;
}

void Seats::move_if_shared(int worker) {
  take(worker);
  const int own = cpus_[worker];
  if (own == nowhere || std::count(cpus_.begin(), cpus_.end(), own) < 2) return;
  cpu_set_t permitted;
  if (sched_getaffinity(0, sizeof permitted, &permitted) != 0) return;
  cpu_set_t vacant = permitted;
  for (const int cpu : cpus_) {
    if (cpu != nowhere) CPU_CLR(cpu, &vacant);
  }
  if (CPU_COUNT(&vacant) == 0) return;
  leave(worker);  // Or the other would move too.
  if (sched_setaffinity(0, sizeof vacant, &vacant) == 0) {
    sched_setaffinity(0, sizeof permitted, &permitted);
  }
  take(worker);
}

}  // namespace runnel::detail
