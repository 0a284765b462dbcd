#include <sched.h>

#include <latch>
#include <runnel/runnel.hpp>

/// The CPUs that one of Runnel's workers may run on.
extern "C" void get_worker_mask(cpu_set_t* mask) {
  const runnel::Queue queue(runnel::Device{});
  std::latch ran(1);  // A wait on the queue might run the task on this thread.
  cpu_set_t found{};
  queue.host_task([&] {
    sched_getaffinity(0, sizeof found, &found);
    ran.count_down();
  });
  ran.wait();
  queue.wait();
  *mask = found;
}
