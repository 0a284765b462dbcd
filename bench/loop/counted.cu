// A loop whose count lies on the GPU, against the same with a count from the host.
#include <algorithm>

#include "loop/on_gpu.cuh"

namespace bench::counted {

namespace rn = runnel;
using rn::Index;

struct AddOne {
  RUNNEL_FN void operator()(Index i) const { values[i] += 1; }
  rn::View<double> values;
};

Measurement measure(Index count, int repeats) {
  const rn::Queue queue(gpu());
  const rn::Array<Index> on_device(1);
  queue.fill(on_device, count);
  const rn::Array<double> ours(count), theirs(count);
  double loops = 0;
  const auto counted = [&] { queue.parallel_for(on_device, AddOne{ours.write()}); };
  const auto given = [&] {
    queue.parallel_for(count, AddOne{theirs.write()});
    ++loops;
  };
  const auto wait = [&] { queue.wait(); };
  const Measurement measured =
      alternate(9, repeated(repeats, counted, wait), repeated(repeats, given, wait));
  for (const auto& array : {ours, theirs}) {
    const auto found = array.host_read();
    require(std::count(found.begin(), found.end(), loops) == count, "each loop reached each point");
  }
  return measured;
}

const Registration cases({
    {"loop.counted.1e4", "ms", 1.10, "1e4 points with the count on the GPU, against it given",
     Needs::gpu, [] { return measure(10'000, 5000); }},
    {"loop.counted.1e7", "ms", 1.10, "the same with 1e7", Needs::gpu,
     [] { return measure(10'000'000, 200); }},
});

}  // namespace bench::counted
