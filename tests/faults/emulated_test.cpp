#include <runnel/algorithms.hpp>

#include "backend/emulated/faults.hpp"
#include "faults/program.hpp"

namespace faults {
namespace {

using rn::detail::Fault;

void reduce_and_sort(rn::Device device) {
  const rn::Queue queue(device);
  const Numbers array(std::vector{3, 1, 2});
  rn::sort(queue, array);
  rn::inclusive_scan(queue, array, array);
  const auto total =
      queue.reduce(3, 0, rn::Sum{}, [values = array.read()](rn::Index i) { return values[i]; });
  EXPECT_EQ(total.get(), 1 + 3 + 6);
}

void partition_and_exchange(rn::Device device) {
  const Numbers colors(std::vector{0, 1, 1, 0});
  const Numbers next(std::vector{1, 2, 3, 0});
  colors.prefetch(device);
  next.prefetch(device);
  const rn::IndexSpace<> all = rn::Box<>(0, 4);
  const rn::Relation<> links = rn::pointers(rn::Field(next));
  const rn::Partition<> owned = rn::partition_by_field(all, rn::Field(colors), 2);
  EXPECT_TRUE(rn::preimage(links, owned, all)[1] == rn::IndexSpace<>(rn::Box<>(0, 2)));

  const rn::HaloPlan plan(owned, links, {.queues = {rn::Queue(device)}});
  const std::vector values{Numbers(std::vector{10, 13, 0}), Numbers(std::vector{11, 12, 0})};
  plan.update(values);
  EXPECT_EQ(values[0].host_read()[2], 11);
  EXPECT_EQ(values[1].host_read()[2], 13);
}

int try_every(Fault fault, std::string_view words) {
  return for_every_place([=](int n) {
    setenv("RUNNEL_MEMORY_LIMIT", "64M", 1);  // Each block is then an allocation of its own.
    const rn::Device device = rn::find_device("emulated:0");
    const rn::Device other = rn::find_device("emulated:1");
    const Program<rn::detail::Compiler> program(device, other);
    Trial trial{{}, rn::detail::fault_has_struck, words, fault == Fault::allocations};
    auto stages = program.stages();
    stages.emplace_back([=] { reduce_and_sort(device); });
    stages.emplace_back([=] { partition_and_exchange(device); });
    for (const auto& stage : stages) {
      trial.stages.emplace_back([=] {
        rn::trim_memory(device);  // No stage gets by on what the last one left in the cache.
        stage();
      });
    }
    rn::detail::plan_fault(fault, n);
    run(trial, {device, other, rn::Device{}});
  });
}

TEST(EmulatedFault, AtAnyCallGivesAClearErrorOrTheRightAnswer) {
  EXPECT_GT(try_every(Fault::call, "a planned fault"), 100);
}

TEST(EmulatedFault, AtAnyOneAllocationDoesToo) {
  EXPECT_GT(try_every(Fault::one_allocation, "out of memory"), 10);
}

TEST(EmulatedFault, AtAnyAllocationAndAllLaterOnesDoesToo) {
  EXPECT_GT(try_every(Fault::allocations, "out of memory"), 10);
}

}  // namespace
}  // namespace faults
