// A lambda's payload for a GPU has no copy of the lambda on the heap, where its captures allow.
#include <gtest/gtest.h>

#include <runnel/runnel.hpp>

namespace lambdas {

namespace rn = runnel;

struct Holder {
  rn::View<int> view;
};

/// The array is gone before the kernel runs, so the payload has to keep its data.
int add_from_a_dropped_array() {
  const rn::Queue queue;
  const rn::Array<int> total(1);
  rn::UserEvent start;
  queue.depend_on(start.event());
  {
    const auto to = total.write();
    const auto from = rn::Array<int>(std::vector{20}).read();
    const Holder holder{to};
    const int one = 1;
    const auto of_views = [=] RUNNEL_FN(rn::Index i) { to[i] += from[i] + one; };
    const auto of_a_struct = [=] RUNNEL_FN(rn::Index i) { holder.view[i] += from[i]; };
    EXPECT_TRUE(rn::detail::can_shed_host_copy<std::decay_t<decltype(of_views)>>);
    EXPECT_FALSE(rn::detail::can_shed_host_copy<std::decay_t<decltype(of_a_struct)>>);
    queue.parallel_for(1, of_views);
    queue.parallel_for(1, of_a_struct);
    rn::Queue(rn::Device{}).parallel_for(1, of_views);
  }
  start.trigger();
  return total.host_read()[0];
}

TEST(Lambda, KeepsItsArraysAndStillRunsOnTheHostAfterALaunch) {
  EXPECT_EQ(add_from_a_dropped_array(), 62);
}

}  // namespace lambdas
