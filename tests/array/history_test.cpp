// What an array remembers follows its present uses, and not all that it has had.
#include <gtest/gtest.h>

#include <random>
#include <runnel/atomic.hpp>
#include <runnel/queue.hpp>

#include "array/transaction.hpp"
#include "support/blocked.hpp"

namespace {

namespace rn = runnel;
using rn::Index;

/// The ranges and events that a submission may have to look at.
std::size_t remembered(const rn::Array<int>& array) {
  rn::detail::ArrayState& state = *rn::detail::Internal::state(rn::detail::raw(array));
  const rn::detail::Guard guard(state.lock);
  std::size_t count = state.ranges.size();
  for (const auto& [begin, range] : state.ranges.all()) {
    range.for_each_event([&](rn::Event /*use*/) { ++count; });
  }
  return count;
}

TEST(History, ReadersAndSharedWritersDoNotPileUp) {
  const rn::Array<int> array(10);
  const rn::Queue queues[] = {rn::Queue(rn::Device{}), rn::Queue(rn::Device{})};
  for (int round = 0; round < 5000; ++round) {
    queues[round % 2].host_task([view = array.write_shared()] {}).wait();
  }
  EXPECT_LE(remembered(array), 20U);
  rn::UserEvent gate;
  for (int round = 0; round < 5000; ++round) {
    queues[round % 2].host_task([view = array.read()] {}, {.after = gate.event()});
  }
  EXPECT_LE(remembered(array), 20U);
  gate.trigger();
}

TEST(History, RangesJoinAgainOnceTheirUsesAreOver) {
  const rn::Array<int> array(1'000'000);
  const rn::Queue queue(rn::Device{});
  queue.fill(array, 0).wait();
  std::mt19937 random(1);
  std::size_t most = 0;
  for (int round = 0; round < 5000; ++round) {
    const auto begin = static_cast<Index>(random() % 999'990);
    queue.fill(array.slice(begin, begin + 10), round).wait();
    most = std::max(most, remembered(array));
  }
  EXPECT_LE(most, 200U);
  queue.fill(array, 0).wait();
  EXPECT_EQ(remembered(array), 2U);
}

using Numbers = rn::Array<int>;
constexpr Index many = 300;

rn::Queue dataflow(rn::Device device = rn::default_device()) {
  return rn::Queue(device, {.order = rn::Order::dataflow});
}
rn::Device remote() { return rn::find_device("emulated:0"); }
Numbers element(const Numbers& array, Index i) { return array.slice(i, i + 1); }
rn::detail::ArrayState& state_of(const Numbers& array) {
  return *rn::detail::Internal::state(rn::detail::raw(array));
}
std::size_t ranges_of(const Numbers& array) {
  rn::detail::ArrayState& state = state_of(array);
  const rn::detail::Guard guard(state.lock);
  return state.ranges.size();
}

/// How many events a use would have to follow if it were submitted now.
std::size_t dependencies_of(const Numbers& array, rn::detail::Access access) {
  rn::detail::Uses uses;
  uses.push_back(use_of(rn::detail::raw(array), access));
  rn::detail::Work user;
  rn::detail::Transaction(uses, rn::default_device()).plan(user);
  return user.dependencies.size();
}

void add_one(const rn::Queue& queue, const rn::View<int>& view, rn::Event after = {}) {
  queue.parallel_for(view.size(), [view](Index i) { rn::atomic_add(view[i], 1); },
                     {.after = after});
}

rn::Future<int> total(const rn::Queue& queue, const Numbers& array, rn::Event after = {}) {
  return queue.reduce(array.size(), 0, rn::Sum{},
                      [view = array.read()](Index i) { return view[i]; }, {.after = after});
}

Numbers edited_on_host() {
  const Numbers array(2 * many);
  for (Index i = 0; i < many; ++i) element(array, 2 * i).host_write()[0] = 1;
  return array;
}

TEST(History, OldEditsJoinTheZerosBetweenThem) {
  const Numbers array = edited_on_host();
  for (int round = 0; round < 2; ++round)
    EXPECT_EQ(total(rn::Queue(rn::Device{}), array).get(), many);
  EXPECT_EQ(ranges_of(array), 1U);
}

TEST(History, OldEditsJoinOnADeviceWhileOneSliceStaysInUse) {
  const Numbers array = edited_on_host();
  const rn::Queue queue(remote());
  const std::uint64_t copied = remote().counters().bytes_copied_out;
  for (int round = 1; round <= 20; ++round) {
    element(array, 100).host_write()[0] += 1;
    EXPECT_EQ(total(queue, array).get(), many + round);
  }
  EXPECT_LE(ranges_of(array), 64U);
  // The host still has all the data, so the device's copy can be dropped in a shortage.
  array.evict(remote()).wait();
  EXPECT_EQ(remote().counters().bytes_copied_out - copied, 20 * sizeof(int));
  EXPECT_EQ(total(queue, array).get(), many + 20);
}

TEST(History, CopiesOfIdleSlicesAreForgottenButNotThoseInUse) {
  const Numbers array(2 * many);
  const rn::Queue queue(remote());
  queue.fill(array, 1);
  const auto read_on_host = [&](Index count) {
    for (Index i = 0; i < count; ++i) EXPECT_EQ(element(array, 2 * i).host_read()[0], 1);
  };
  read_on_host(many);
  const std::uint64_t copied = remote().counters().bytes_copied_out;
  for (int round = 0; round < 30; ++round) {
    queue.fill(element(array, 1), 1);
    queue.single([view = array.read()] {}).wait();
    read_on_host(50);
  }
  EXPECT_EQ(remote().counters().bytes_copied_out, copied);
  EXPECT_LE(ranges_of(array), 110U);
  read_on_host(many);
}

TEST(History, SlicesThatComeBackLessOftenSoonKeepTheirCopies) {
  const Numbers array(2 * many);
  const rn::Queue queue(remote());
  queue.fill(array, 1);
  std::uint64_t copied = 0;
  for (int round = 0; round < 6; ++round) {
    copied = remote().counters().bytes_copied_out;
    for (Index i = 0; i < 100; ++i) EXPECT_EQ(element(array, 2 * i).host_read()[0], 1);
    for (int step = 0; step < 20; ++step) {
      queue.fill(element(array, 1), 1);
      queue.single([view = array.read()] {}).wait();
    }
  }
  EXPECT_EQ(remote().counters().bytes_copied_out, copied);
}

/// Work behind `gate()` stays pending until `open()`.
class Pending : public testing::Test {
 protected:
  rn::Event gate() { return gate_.event(); }
  void open() { gate_.trigger(); }
  void write_each_element() {
    for (Index i = 0; i < many; ++i) queue.fill(element(array, i), 1, {.after = gate()});
  }

  const rn::Queue queue = dataflow();
  const Numbers array{many};

 private:
  rn::UserEvent gate_;
};

using enum rn::detail::Access;
constexpr std::size_t few = 40;

TEST_F(Pending, ReadersAreNotCopiedToEachSlice) {
  std::vector<rn::Future<int>> totals;
  for (Index i = 0; i < many; ++i) totals.push_back(total(queue, array, gate()));
  for (Index i = 0; i < many; i += 2) queue.fill(element(array, i), 1);
  EXPECT_LE(remembered(array), 5U * many);
  EXPECT_LE(dependencies_of(element(array, 1), write), few);
  open();
  for (const auto& each : totals) EXPECT_EQ(each.get(), 0);
}

TEST_F(Pending, NorToEachSliceThatIsCloned) {
  queue.fill(array, 1);
  for (Index i = 0; i < many; ++i) total(queue, array, gate());
  for (Index i = 0; i < many; ++i) (void)element(array, i).clone();
  EXPECT_LE(remembered(array), 5U * many);
  open();
}

TEST_F(Pending, ReadersAndSharedWritersFollowEachOtherThroughOneEvent) {
  for (Index i = 0; i < many; ++i) add_one(queue, array.write_shared(), gate());
  EXPECT_LE(dependencies_of(array, read), few);
  std::vector<rn::Future<int>> totals;
  for (Index i = 0; i < many; ++i) totals.push_back(total(queue, array));
  EXPECT_LE(dependencies_of(array, write_shared), few);
  add_one(queue, array.write_shared());
  open();
  for (const auto& each : totals) EXPECT_EQ(each.get(), many * many);
}

TEST_F(Pending, JoinedSharedWritersKeepTheirFailure) {
  rn::UserEvent broken;
  for (Index i = 0; i < many; ++i) {
    add_one(queue, array.write_shared(), i == 7 ? broken.event() : gate());
  }
  for (Index i = 0; i < many; i += 2) queue.fill(element(array, i), 5);
  EXPECT_LE(remembered(array), 5U * many);
  broken.fail(std::make_exception_ptr(std::runtime_error("on purpose")));
  open();
  EXPECT_EQ(element(array, 0).host_read()[0], 5);
  EXPECT_THROW(element(array, 1).host_read(), rn::Error);
}

TEST_F(Pending, WritersOfSlicesAreFollowedOnceByManyWideReaders) {
  write_each_element();
  const Numbers most = array.slice(1, many);
  std::vector<rn::Future<int>> totals;
  for (Index i = 0; i < many; ++i) {
    totals.push_back(total(queue, i % 2 == 0 ? array : most));
    total(queue, element(array, i));
  }
  EXPECT_EQ(dependencies_of(array, read), 1U);
  EXPECT_EQ(dependencies_of(most, read), 1U);
  EXPECT_LE(remembered(array), 2 * few * many);
  queue.fill(element(array, 5), 1000);
  open();
  for (Index i = 0; i < many; ++i) EXPECT_EQ(totals[i].get(), many - i % 2);
}

TEST_F(Pending, AndByManyWideSharedWriters) {
  write_each_element();
  for (Index i = 0; i < many; ++i) add_one(queue, array.write_shared());
  EXPECT_EQ(dependencies_of(array, write_shared), 1U);
  EXPECT_LE(remembered(array), few * many);
  const rn::Future<int> one = total(queue, element(array, 9));
  open();
  EXPECT_EQ(one.get(), 1 + many);
}

TEST_F(Pending, AWriterFollowsARepeatedWideRead) {
  write_each_element();
  rn::UserEvent late;
  total(queue, array);
  const rn::Future<int> repeat = total(queue, array, late.event());
  const rn::Event written = queue.fill(element(array, 5), 1000);
  open();
  EXPECT_TRUE(waits_for_user_event(written));
  late.trigger();
  EXPECT_EQ(repeat.get(), many);
}

TEST_F(Pending, AReaderOfOneSliceIgnoresTheWritersOfOthers) {
  rn::UserEvent broken;
  write_each_element();
  queue.fill(element(array, 7), 1, {.after = broken.event()});
  std::vector<rn::Future<int>> totals;
  for (Index i = 0; i < many; ++i) totals.push_back(total(queue, array));
  const rn::Future<int> early = total(queue, element(array, 8));
  open();
  EXPECT_EQ(early.get(), 1);
  broken.fail(std::make_exception_ptr(std::runtime_error("on purpose")));
  for (const auto& each : totals) EXPECT_THROW((void)each.get(), rn::Error);
  EXPECT_EQ(total(queue, array.slice(8, many)).get(), many - 8);
}

TEST_F(Pending, AnyOfManyReadersMayDropTheLastHandleToALoan) {
  std::vector<int> memory(many);
  auto loan = std::make_shared<Numbers>(Numbers::borrow(memory.data(), many, {}, {}));
  rn::UserEvent last;
  const rn::Event dropped =
      queue.host_task([loan, view = loan->read()] {}, {.after = last.event()});
  std::vector<rn::Event> others;
  for (Index i = 0; i < many; ++i) {
    others.push_back(queue.host_task([view = loan->read()] {}, {.after = gate()}));
  }
  others.push_back(queue.host_task([view = element(*loan, 3).read()] {}));
  loan.reset();
  open();
  rn::when_all(others).wait();
  last.trigger();
  dropped.wait();
}

}  // namespace
