// The cost of one task on the host, against oneTBB.
#include <oneapi/tbb/flow_graph.h>
#include <oneapi/tbb/task_group.h>

#include <algorithm>
#include <deque>
#include <runnel/queue.hpp>

#include "host/quiet.hpp"

namespace bench {
namespace {

namespace rn = runnel;
namespace flow = tbb::flow;

constexpr int tasks = 100'000;
constexpr int rounds = 9;

/// A round in which `run(marks)` must have task i set marks[i] to i + 1.
template <class Run>
Round marking(Run run) {
  return after_quiet([run] {
    std::vector<int> marks(tasks);
    const double time = run(marks.data());
    for (int i = 0; i < tasks; ++i) require(marks[i] == i + 1, "every task ran, in its order");
    return 1e6 * time / tasks;
  });
}

void follow(int* marks, int i) { marks[i] = i == 0 ? 1 : marks[i - 1] + 1; }

Measurement chain() {
  const rn::Queue queue(rn::Device{});
  const auto ours = [&](int* marks) {
    return seconds([&] {
      for (int i = 0; i < tasks; ++i) queue.host_task([=] { follow(marks, i); });
      queue.wait();
    });
  };
  const auto theirs = [](int* marks) {
    flow::graph graph;
    std::deque<flow::continue_node<flow::continue_msg>> nodes;
    return seconds([&] {
      for (int i = 0; i < tasks; ++i) {
        nodes.emplace_back(graph, [=](flow::continue_msg) { follow(marks, i); });
        if (i > 0) flow::make_edge(nodes[i - 1], nodes[i]);
      }
      nodes.front().try_put({});
      graph.wait_for_all();
    });
  };
  return alternate(rounds, marking(ours), marking(theirs));
}

Measurement independent() {
  const rn::Queue queue(rn::Device{}, {.order = rn::Order::dataflow});
  const auto ours = [&](int* marks) {
    return seconds([&] {
      for (int i = 0; i < tasks; ++i) queue.host_task([=] { marks[i] = i + 1; });
      queue.wait();
    });
  };
  const auto theirs = [](int* marks) {
    tbb::task_group group;
    return seconds([&] {
      for (int i = 0; i < tasks; ++i) group.run([=] { marks[i] = i + 1; });
      group.wait();
    });
  };
  return alternate(rounds, marking(ours), marking(theirs));
}

const Registration cases({
    {"host.chain", "us", 0.5,
     "100,000 dependent tasks that each store a number, against building and running a oneTBB flow "
     "graph",
     Needs::host, chain},
    {"host.independent", "us", 1.0,
     "100,000 such tasks on a dataflow queue, against a oneTBB task_group", Needs::host,
     independent},
});

}  // namespace
}  // namespace bench
