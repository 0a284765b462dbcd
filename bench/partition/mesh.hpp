// The inputs of the partitioning benchmarks, the operations on them, and their checks.
#pragma once

#include <cstdint>
#include <string>

#include "harness/case.hpp"
#include "runnel/partitioning.hpp"
#include "runnel/queue.hpp"

namespace bench {

using runnel::Index;

/// Well-mixed bits for each number of each series.
RUNNEL_FN inline std::uint64_t noise(Index number, std::uint64_t series) {
  std::uint64_t bits = static_cast<std::uint64_t>(number) * 0xd1342543de82ef95 + series;
  for (int round = 0; round < 3; ++round) bits = (bits ^ bits >> 32) * 0xd6e8feb86659fd93;
  return bits ^ bits >> 32;
}

/// Local: colours in blocks, and pointers within 1,000 of their source but for 5% that go anywhere.
/// Scattered: both at random.
enum class Family { local, scattered };

/// The set operations are of the image and the preimage. `overlapping` is the preimage of the
/// image.
enum class Step { by_field, image, preimage, unite, intersect, subtract, overlapping };

std::string name_of(Family family);
std::string name_of(Step step);

class Mesh {
 public:
  Mesh(runnel::Device device, Family family, Index points, Index pieces);

  /// Computes the inputs of a step, and waits for them.
  void prepare(Step step);
  [[nodiscard]] runnel::Partition<> run(Step step, const runnel::PartitionOptions& = {}) const;
  /// By-field, its image and their difference, with no wait between them.
  [[nodiscard]] runnel::Partition<> ghosts() const;
  [[nodiscard]] runnel::ScratchEstimate estimate(Step step) const;
  /// Compares up to 64 pieces, evenly spread, with what plain loops over the fields give.
  void check(Step step, const runnel::Partition<>& result) const;
  /// The milliseconds from the call until its result is ready.
  [[nodiscard]] double time(Step step, const runnel::PartitionOptions& = {}) const;

 private:
  runnel::Queue queue_;
  Index pieces_;
  runnel::IndexSpace<> points_;
  runnel::Array<std::int32_t> colors_;
  runnel::Array<Index> pointers_;
  runnel::Partition<> owned_, reached_, reaching_;
};

/// Checks a step, and then alternates it with a baseline that gives milliseconds.
Measurement measure_step(runnel::Device device, Family family, Index points, Index pieces,
                         Step step, const Round& baseline);

template <class Expected>
struct CountExpected {
  Expected expected;

  template <class Point>
  RUNNEL_FN Index operator()(const Point& point) const {
    return expected(point) ? 1 : 0;
  }
};

/// Throws unless `set` is exactly the points of `all` for which `expected` holds.
template <int N, class Expected>
void require_set(const runnel::Queue& queue, const runnel::IndexSpace<N>& set,
                 const runnel::IndexSpace<N>& all, const Expected& expected) {
  const CountExpected<Expected> count{expected};
  require(queue.reduce(all, Index{0}, runnel::Sum{}, count).get() == set.volume(),
          "a piece has as many points as it should");
  require(queue.reduce(set, Index{0}, runnel::Sum{}, count).get() == set.volume(),
          "a piece has only the points that it should");
}

}  // namespace bench
