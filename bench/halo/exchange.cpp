#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "halo/by_hand.hpp"
#include "halo/runs.hpp"
#include "harness/case.hpp"

namespace bench {
namespace {

using runnel::Index;

class OnHost final : public ByHand {
 public:
  OnHost(std::vector<double> values, std::vector<std::int32_t> sent)
      : values_(std::move(values)), sent_(std::move(sent)), packed_(sent_.size()) {}

  void exchange(const Swap& swap, int times) override {
    for (int time = 0; time < times; ++time) {
      for (std::size_t i = 0; i < sent_.size(); ++i) packed_[i] = values_[sent_[i]];
      swap(packed_.data(), &values_[values_.size() - sent_.size()]);
    }
  }
  [[nodiscard]] std::vector<double> values() const override { return values_; }

 private:
  std::vector<double> values_;
  std::vector<std::int32_t> sent_;
  std::vector<double> packed_;
};

}  // namespace

// Each rank reads every second point of the other.
void time_exchange(const runnel::mpi::Communicator& ranks, Index ghosts) {
  require(ranks.size() == 2, "there are two ranks");
  const int peer = 1 - ranks.rank();
  const Index owned = 2 * ghosts;
  const Index first = ranks.rank() * owned;
  std::vector<double> start(owned + ghosts);
  std::iota(start.begin(), start.begin() + owned, static_cast<double>(first));
  std::vector<double> expected = start;
  std::vector<std::int32_t> sent(ghosts);
  for (Index i = 0; i < ghosts; ++i) {
    sent[i] = static_cast<std::int32_t>(2 * i);
    expected[owned + i] = static_cast<double>(peer * owned + 2 * i);
  }

  const runnel::Queue queue;
  const runnel::HaloPlan plan = runnel::mpi::make_halo_plan(
      ranks, runnel::Partition<>({runnel::Box<>(first, first + owned)}),
      runnel::affine<1, 1>({2}, peer * owned), runnel::Partition<>({runnel::Box<>(0, ghosts)}),
      {.queues = {queue}});
  const runnel::Array<double> values(start);

  const std::unique_ptr<ByHand> by_hand =
      queue.device().is_gpu() ? by_hand_on_gpu(queue.device().ordinal(), start, sent)
                              : std::make_unique<OnHost>(start, sent);
  const ByHand::Swap swap = [&](const double* out, double* in) {
    std::array<MPI_Request, 2> requests{};
    const int count = static_cast<int>(ghosts);
    MPI_Irecv(in, count, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(out, count, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE);
  };

  const int times = static_cast<int>(std::clamp<Index>(10'000'000 / ghosts, 1, 200));
  const auto with_plan = [&] {
    for (int time = 0; time < times; ++time) plan.update(values);
    queue.wait();
  };
  const auto without = [&] { by_hand->exchange(swap, times); };
  const Measurement measured =
      alternate(9, together(with_plan, 1, 1e6 / times), together(without, 1, 1e6 / times));

  require(std::ranges::equal(values.host_read(), expected), "the plan fills the ghosts");
  require(by_hand->values() == expected, "the baseline fills the ghosts");
  if (ranks.rank() == 0) fmt::print("{} {}\n", measured.runnel, measured.baseline);
}

}  // namespace bench
