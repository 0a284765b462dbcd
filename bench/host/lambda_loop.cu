// What a RUNNEL_FN lambda costs on the host, where nvcc calls it through a pointer.
#include <algorithm>

#include "host/loops.hpp"
#include "loop/rounds.hpp"

namespace bench {

namespace flux {

using runnel::Index;
using State = runnel::View<const double, 3>;
using Fluxes = runnel::View<double, 3>;
constexpr Index variables = 4, rows = 200, columns = 400;

/// The flux of density, two momenta and a tracer through one face of a grid of gas. The values at
/// the face are of fourth order, and their third differences damp the shortest waves.
RUNNEL_FN inline void through_face(const State& state, const Fluxes& flux, Index j, Index i) {
  double face[variables], ripple[variables];
  for (Index v = 0; v < variables; ++v) {
    const double a = state(v, j, i), b = state(v, j, i + 1);
    const double c = state(v, j, i + 2), d = state(v, j, i + 3);
    face[v] = (7 * (b + c) - (a + d)) / 12;
    ripple[v] = d - a + 3 * (b - c);
  }
  const double speed = face[1] / face[0];
  for (Index v = 0; v < variables; ++v) {
    flux(v, j, i) = speed * face[v] + (v == 1 ? face[0] : 0) + 0.05 * ripple[v];
  }
}

struct Functor {
  RUNNEL_FN void operator()(Index j, Index i) const { through_face(state, flux, j, i); }
  State state;
  Fluxes flux;
};

Measurement measure() {
  const runnel::Queue queue(runnel::Device{});
  const runnel::Array<double, 3> states({variables, rows, columns + 3});
  {
    const auto open = states.host_write();
    for (Index at = 0; at < states.size(); ++at) open.data()[at] = 65'536 + scrambled(at);
  }
  const runnel::Array<double, 3> ours({variables, rows, columns}),
      theirs({variables, rows, columns});
  const runnel::Box<2> faces({0, 0}, {rows, columns});
  const State state = states.read();
  const Fluxes flux = ours.overwrite();
  const auto lambda = [=] RUNNEL_FN(Index j, Index i) { through_face(state, flux, j, i); };
  const Functor functor{state, theirs.overwrite()};
  const auto timed = [&](const auto& body) {
    return repeated(
        100, [&] { queue.parallel_for(faces, body); }, [&] { queue.wait(); });
  };
  const Measurement measured = alternate(9, timed(lambda), timed(functor));
  const auto found = ours.host_read(), expected = theirs.host_read();
  require(std::ranges::equal(found, expected) && found.data()[0] > 0, "the fluxes agree");
  return measured;
}

}  // namespace flux

namespace {

void submit_lambda(const runnel::Queue& queue, const HostTriad& body) {
  const auto& a = body.a;
  const auto &b = body.b, &c = body.c;
  queue.parallel_for(a.size(), [=] RUNNEL_FN(runnel::Index i) { a[i] = b[i] + 3 * c[i]; });
}

const Registration cases({
    {"host.loop.lambda", "us", std::nullopt, "host.loop.1e6 with a RUNNEL_FN lambda under nvcc",
     Needs::host, [] { return measure_host_triad(1'000'000, 200, submit_lambda); }},
    {"host.loop.lambda.flux", "ms", std::nullopt,
     "fourth-order fluxes of four variables on 200 by 400 cells as such a lambda, against a "
     "functor",
     Needs::host, flux::measure},
});

}  // namespace
}  // namespace bench
