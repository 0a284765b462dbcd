// The hooks around each submission.
#include <atomic>
#include <functional>
#include <runnel/algorithms.hpp>
#include <runnel/runnel.hpp>
#include <set>
#include <thread>

#include "array/support.hpp"

namespace array_test {
namespace {

/// Notes its hooks as the letters a to d, and a cancellation as x.
struct Probe : rn::Plugin {
  void pre_capture(rn::Launch& launch) override { note('a', launch); }
  void post_capture(rn::Launch& launch) override { note('b', launch); }
  void pre_launch(rn::Launch& launch) override { note('c', launch); }
  void post_launch(rn::Launch& launch, rn::Event event) override {
    done = event;
    note('d', launch);
  }
  void on_cancel(rn::Launch& /*launch*/) noexcept override { calls += 'x'; }

  void note(char hook, rn::Launch& launch) {
    calls += hook;
    if (action) action(hook, launch);
  }

  std::string calls;
  rn::Event done;
  std::function<void(char, rn::Launch&)> action;
};

class Hooks : public testing::Test {
 protected:
  void SetUp() override {
    for (const auto& plugin : {probe, second}) rn::add_plugin(plugin);
  }
  void TearDown() override {
    for (const auto& plugin : {probe, second}) rn::remove_plugin(plugin);
  }

  const std::shared_ptr<Probe> probe = std::make_shared<Probe>();
  const std::shared_ptr<Probe> second = std::make_shared<Probe>();
  const rn::Queue queue{device(), {.name = "watched"}};
  const Numbers numbers{100};
};

TEST_F(Hooks, SeeEveryKindOfOperationOnce) {
  using rn::Operation;
  std::set<std::uint64_t> ids;
  const auto expect = [&](Operation operation, auto submit) {
    const std::size_t earlier = ids.size();
    probe->calls.clear();
    probe->action = [&](char /*hook*/, rn::Launch& launch) {
      EXPECT_EQ(launch.operation(), operation);
      EXPECT_EQ(launch.name(), "it");
      if (operation < Operation::by_field) {
        EXPECT_EQ(launch.queue().name(), "watched");
      }
      ids.insert(launch.id());
    };
    auto result = submit();
    probe->action = nullptr;
    EXPECT_EQ(probe->calls, "abcd") << "for operation " << static_cast<int>(operation);
    EXPECT_EQ(ids.size(), earlier + 1);
    probe->done.wait();
    return result;
  };
  const Numbers other(100);
  int from = 1, to = 0;
  expect(Operation::parallel_for, [&] { return count_up(queue, numbers.write(), 0, {"it"}); });
  expect(Operation::single, [&] { return linger(queue, 0us, {"it"}); });
  expect(Operation::reduce, [&] { return sum(queue, numbers.read(), {"it"}); });
  expect(Operation::host_task, [&] { return queue.host_task([] {}, {"it"}); });
  expect(Operation::task, [&] { return queue.task([](rn::Task& /*task*/) {}, {"it"}); });
  expect(Operation::fill, [&] { return queue.fill(other, 1, {"it"}); });
  expect(Operation::copy, [&] { return queue.copy(other, numbers, {"it"}); });
  expect(Operation::copy, [&] { return queue.copy(&to, &from, sizeof to, {"it"}); });
  expect(Operation::gather, [&] { return rn::gather(other, numbers, numbers, {"it"}); });
  expect(Operation::scatter, [&] { return rn::scatter(other, numbers, numbers, {"it"}); });

  const rn::Queue on_cpu(peer(), {.name = "watched"});  // nvcc does not compile this file.
  expect(Operation::scan,
         [&] { return rn::inclusive_scan(on_cpu, other, other, rn::Sum{}, {"it"}); });
  expect(Operation::sort, [&] { return rn::sort(on_cpu, other, {}, {"it"}); });

  const rn::IndexSpace<> all(rn::Box<>(0, 100));
  const rn::Field<int> field(numbers);
  const auto pieces =
      expect(Operation::by_field, [&] { return rn::partition_by_field(all, field, 4, {"it"}); });
  expect(Operation::image, [&] { return rn::image(rn::pointers(field), pieces, all, {"it"}); });
  expect(Operation::preimage,
         [&] { return rn::preimage(rn::pointers(field), pieces, all, {"it"}); });
  expect(Operation::set, [&] { return rn::unite(pieces, pieces, {"it"}); });
}

TEST_F(Hooks, HaveTheBodyCopiedBetweenTheFirstTwo) {
  struct Body {
    explicit Body(std::string& log) : calls(&log) {}
    Body(const Body& other) : calls(other.calls) { *calls += '+'; }
    void operator()() const {}
    std::string* calls;
  };
  queue.host_task(Body(probe->calls)).wait();
  EXPECT_EQ(probe->calls, "a+bcd");
}

TEST_F(Hooks, CanHoldALaunchBackAndKeepItsEventForAnyThread) {
  rn::UserEvent gate;
  probe->action = [&](char hook, rn::Launch& launch) {
    if (hook == 'c') launch.depend_on(gate.event());
    if (hook == 'd') {
      EXPECT_ERROR(invalid_state, "too late", launch.depend_on(gate.event()));
    }
  };
  count_up(queue, numbers.overwrite(), 0);
  EXPECT_TRUE(waits_for_user_event(probe->done));
  std::vector<std::jthread> waiters;
  for (int index = 0; index < 4; ++index) {
    waiters.emplace_back([&] { EXPECT_TRUE(finishes(second->done)); });
  }
  gate.trigger();
  EXPECT_EQ(values_of(numbers), counting(100));
}

TEST_F(Hooks, KeepEventsWithoutKeepingNativeOnes) {
  std::vector<rn::Event> kept;
  const auto submit = [&](int count) {
    for (int index = 0; index < count; ++index) {
      add(queue, numbers.write(), 1);
      kept.push_back(probe->done);
      if (index % 50 == 0) queue.wait();
    }
  };
  submit(100);
  const auto before = device().counters().native_events_created;
  submit(2000);
  for (const rn::Event event : kept) event.wait();
  EXPECT_LE(device().counters().native_events_created, before + 50);
  EXPECT_EQ(values_of(numbers), Values(100, 2100));
}

TEST_F(Hooks, SubmitAheadOfTheLaunchWithoutCallingHooks) {
  const Values values = counting(100);
  auto* memory = static_cast<int*>(queue.allocate(400));
  queue.wait();
  rn::UserEvent gate;
  probe->action = [&](char hook, rn::Launch& launch) {
    if (hook == 'c') launch.queue().copy(memory, values.data(), 400, {.after = gate.event()});
  };
  Values seen(100);
  const rn::Event done = dataflow().copy(seen.data(), memory, 400);
  EXPECT_TRUE(waits_for_user_event(done));
  gate.trigger();
  done.wait();
  EXPECT_EQ(seen, values);
  EXPECT_EQ(probe->calls, "abcd");
  EXPECT_EQ(second->calls, "abcd");
  queue.free(memory);
}

TEST_F(Hooks, MayUseTheLaunchsOwnArraysWhichItTakesOnlyAfterTheThird) {
  probe->action = [&](char hook, rn::Launch& launch) {
    add(launch.queue(), numbers.write(), 1).wait();
    EXPECT_EQ(values_of(numbers)[0], hook == 'd' ? 3 * 3 + 3 + 1 : hook - 'a' + 1);
  };
  mix(queue, numbers.write(), numbers.read());
  EXPECT_EQ(probe->calls, "abcd");
}

TEST_F(Hooks, SubmitAheadOfTheLaunchThoughTheLastPluginHasGone) {
  rn::UserEvent gate;
  probe->action = [&](char hook, rn::Launch& launch) {
    if (hook != 'c') return;
    rn::remove_plugin(probe);
    rn::remove_plugin(second);
    launch.queue().host_task([] {}, {.after = gate.event()});
  };
  const rn::Event done = dataflow().host_task([] {});
  EXPECT_TRUE(waits_for_user_event(done));
  gate.trigger();
  done.wait();
}

TEST_F(Hooks, ThatThrowBeforeTheLaunchCancelItCleanly) {
  const auto held = std::make_shared<int>();
  const auto launches = device().counters().launches;
  for (const char thrower : {'a', 'b', 'c'}) {
    probe->action = [&](char hook, rn::Launch& /*launch*/) {
      if (hook == thrower) throw std::range_error("on purpose");
    };
    EXPECT_THROW(queue.host_task([held, view = numbers.write()] { view[0] = 1; }),
                 std::range_error);
  }
  EXPECT_EQ(probe->calls, "axabxabcx");
  EXPECT_EQ(second->calls, "axabx");
  EXPECT_EQ(held.use_count(), 1);
  EXPECT_EQ(device().counters().launches, launches);
  probe->action = nullptr;
  add(queue, numbers.write(), 2);
  queue.wait();
  EXPECT_EQ(values_of(numbers), Values(100, 2));
}

TEST_F(Hooks, AreToldWhenRunnelRefusesTheSubmission) {
  const auto open = numbers.host_read();
  EXPECT_ERROR(invalid_state, "holds it open", add(queue, numbers.write(), 1));
  EXPECT_EQ(probe->calls, "abcx");
}

TEST_F(Hooks, ThatThrowAfterTheLaunchStopNeitherItNorOtherPlugins) {
  probe->action = [](char hook, rn::Launch& /*launch*/) {
    if (hook == 'd') throw std::range_error("on purpose");
  };
  EXPECT_THROW(add(queue, numbers.write(), 1), std::range_error);
  EXPECT_EQ(probe->calls, "abcd");
  EXPECT_EQ(second->calls, "abcd");
  EXPECT_EQ(values_of(numbers), Values(100, 1));
}

TEST_F(Hooks, MayRemoveTheirOwnPlugin) {
  probe->action = [&](char /*hook*/, rn::Launch& /*launch*/) { rn::remove_plugin(probe); };
  add(queue, numbers.write(), 1);
  add(queue, numbers.write(), 1);
  EXPECT_EQ(probe->calls, "abcd");
  EXPECT_EQ(second->calls, "abcdabcd");
}

TEST_F(Hooks, RefuseANullOrRepeatedPlugin) {
  EXPECT_ERROR(invalid_argument, "null", rn::add_plugin(nullptr));
  EXPECT_ERROR(invalid_argument, "already", rn::add_plugin(probe));
  add(queue, numbers.write(), 1);
  EXPECT_EQ(probe->calls, "abcd");
}

TEST(Plugins, ComeAndGoWhileOtherThreadsSubmit) {
  struct Pairing : rn::Plugin {
    ~Pairing() override { EXPECT_EQ(begun, ended); }
    void pre_capture(rn::Launch& /*launch*/) override { ++begun; }
    void post_launch(rn::Launch& /*launch*/, rn::Event /*done*/) override { ++ended; }
    std::atomic<int> begun = 0, ended = 0;
  };
  const Numbers total(1);
  std::atomic<int> submitted = 0;
  {
    std::vector<std::jthread> submitters;
    for (int index = 0; index < 4; ++index) {
      submitters.emplace_back([&](const std::stop_token& stop) {
        for (const rn::Queue queue; !stop.stop_requested(); ++submitted) {
          add(queue, total.write_shared(), 1).wait();
        }
      });
    }
    for (int round = 0; round < 100; ++round) {
      const auto plugin = std::make_shared<Pairing>();
      rn::add_plugin(plugin);
      while (plugin->begun == 0) std::this_thread::yield();
      rn::remove_plugin(plugin);
    }
  }
  EXPECT_EQ(values_of(total), Values{submitted});
}

}  // namespace
}  // namespace array_test
