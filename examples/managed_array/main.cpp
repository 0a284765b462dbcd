// Reads a small managed array on the host while later work on the same queue is still pending.
#include <cstdio>
#include <runnel/runnel.hpp>

#include "managed_array.hpp"

namespace rn = runnel;

int main() try {
  rn::add_plugin(managed::make_plugin());
  const rn::Queue queue;
  managed::Array<int> small(queue.device(), 4);
  managed::Array<int> large(queue.device(), 1'000'000);

  small.host_write()[3] = 5;
  const auto doubled = small.write();
  queue.parallel_for(4, [=] RUNNEL_FN(rn::Index i) { doubled[i] *= 2; });

  // This launch stands for a long kernel: it cannot end until the program says so.
  rn::UserEvent go;
  const auto from = small.read();
  const auto to = large.write();
  const rn::Event spread = queue.parallel_for(
      1'000'000, [=] RUNNEL_FN(rn::Index i) { to[i] = from[i % 4] + 1; }, {.after = go.event()});

  const int early = small.host_read()[3];
  const bool was_pending = !spread.done();
  go.trigger();
  const int late = large.host_read().back();
  const auto wide_waits = queue.device().counters().device_wide_waits;
  std::printf("read %d with the later launch %s, then %d, with %d device-wide waits\n", early,
              was_pending ? "pending" : "done", late, static_cast<int>(wide_waits));
  return early == 10 && was_pending && late == 11 && wide_waits == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
