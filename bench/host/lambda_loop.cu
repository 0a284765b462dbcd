// What a RUNNEL_FN lambda costs on the host, where nvcc calls it through a pointer.
#include "host/loops.hpp"

namespace bench {
namespace {

void submit_lambda(const runnel::Queue& queue, const HostTriad& body) {
  const auto& a = body.a;
  const auto &b = body.b, &c = body.c;
  queue.parallel_for(a.size(), [=] RUNNEL_FN(runnel::Index i) { a[i] = b[i] + 3 * c[i]; });
}

const Registration cases({
    {"host.loop.lambda", "us", std::nullopt, "host.loop.1e6 with a RUNNEL_FN lambda under nvcc",
     Needs::host, [] { return measure_host_triad(1'000'000, 200, submit_lambda); }},
});

}  // namespace
}  // namespace bench
