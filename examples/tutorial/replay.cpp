// Heat spreads along a rod. Every step submits the same two loops, so a Replay sends it to a GPU as
// one graph.
#include <cmath>
#include <cstdio>
#include <runnel/runnel.hpp>

namespace rn = runnel;

struct Smooth {
  RUNNEL_FN void operator()(rn::Index i) const {
    const rn::Index n = from.size();
    to[i] = (from[(i + n - 1) % n] + 2 * from[i] + from[(i + 1) % n]) / 4;
  }
  rn::View<const double> from;
  rn::View<double> to;
};

int main() {
  const rn::Index n = 1000;
  const rn::Queue queue;
  const rn::Array<double> heat(n, "heat"), next(n, "next");
  queue.fill(heat.slice(500, 501), 1.0);

  rn::Replay replay;
  for (int step = 0; step < 50; ++step) {
    replay([&] {
      queue.parallel_for(n, Smooth{heat.read(), next.overwrite()});
      queue.parallel_for(n, Smooth{next.read(), heat.overwrite()});
    });
  }

  // After 100 smoothings, the middle holds the chance of 100 heads in 200 tosses.
  const double middle = heat.host_read()[500];
  std::printf("The middle is at %.6f\n", middle);
  return std::abs(middle - 0.05634847900925642) < 1e-14 ? 0 : 1;
}
