#include <atomic>
#include <runnel/runnel.hpp>
#include <stdexcept>

#include "runtime/every_mode.hpp"
#include "support/expect_error.hpp"

namespace {

namespace rn = runnel;
using namespace kernels;

class Failure : public EveryMode {};
INSTANTIATE_TEST_SUITE_P(, Failure, EveryMode::modes(), EveryMode::name);

rn::Event break_on(const rn::Queue& queue, const char* name, const rn::View<const Word>& read = {},
                   const rn::View<Word>& written = {}) {
  return queue.host_task([read, written] { throw std::out_of_range("no such mesh"); },
                         {.name = name});
}

template <class Call>
testing::AssertionResult fails(std::string_view words, Call call) {
  return throws_error(rn::ErrorCode::task_failed, words, call);
}

TEST_P(Failure, NamesItsRootAndNestsTheCause) {
  const rn::Event dependent = append(queue, digits, 1, {.after = break_on(make_queue(), "load")});
  EXPECT_TRUE(fails("'load' failed: no such mesh", [&] { dependent.wait(); }));
  try {
    dependent.wait();
  } catch (const rn::Error& error) {
    EXPECT_THROW(std::rethrow_if_nested(error), std::out_of_range);
  }
  EXPECT_TRUE(dependent.done());
}

TEST_P(Failure, StaysWithTheDataUntilThatIsOverwritten) {
  break_on(make_queue(), "load", {}, digits.write());
  EXPECT_TRUE(fails("load", [&] { (void)sum(make_queue(), digits).get(); }));
  EXPECT_TRUE(fails("load", [&] { digits.host_write(); }));
  EXPECT_TRUE(fails("load", [&] { digits.host_read(); }));
  queue.fill(digits, 8);
  EXPECT_EQ(digits.host_read()[0], 8U);
}

TEST_P(Failure, OfAReaderHarmsNoLaterWriter) {
  const rn::Event reader = break_on(make_queue(), "plot", digits.read());
  append(queue, digits, 6);
  EXPECT_EQ(digits.host_read()[0], 6U);
  EXPECT_TRUE(fails("plot", [&] { reader.wait(); }));
}

TEST_P(Failure, IsReportedOnceByTheQueueWhichThenWorksAgain) {
  const rn::Event broken = break_on(queue, "load");
  append(queue, Words(1), 1, {.after = broken});
  const rn::Event mark = queue.mark();
  EXPECT_TRUE(fails("load", [&] { mark.wait(); }));
  EXPECT_TRUE(fails("load", [&] { queue.wait(); }));
  queue.wait();
  queue.mark().wait();
  append(queue, digits, 2).wait();
  // The wait on the queue's own earlier work is left out, but not its failure.
  EXPECT_TRUE(fails("load", [&] { append(queue, digits, 3, {.after = broken}).wait(); }));
}

TEST_P(Failure, PassesThroughDependOnAndWhenAll) {
  const rn::Event broken = break_on(make_queue(), "load");
  queue.depend_on(rn::when_all({append(make_queue(), Words(1), 1), broken}));
  const rn::Event later = append(queue, Words(1), 1);
  EXPECT_TRUE(fails("load", [&] { later.wait(); }));
  EXPECT_TRUE(fails("load", [&] { queue.wait(); }));
  append(queue, digits, 2).wait();
}

TEST_P(Failure, ComesFromAUserEventThatFailsOrIsDropped) {
  rn::UserEvent gate;
  const rn::Event first = append(queue, digits, 1, {.after = gate.event()});
  gate.fail(std::make_exception_ptr(std::runtime_error("no input")));
  EXPECT_TRUE(fails("no input", [&] { first.wait(); }));
  const rn::Event second = append(make_queue(), Words(1), 1, {.after = rn::UserEvent().event()});
  EXPECT_TRUE(fails("destroyed before", [&] { second.wait(); }));
}

TEST_P(Failure, OutlivesItsQueueAndSparesTheNextOne) {
  const rn::Event broken = break_on(make_queue(), "load");
  EXPECT_TRUE(fails("load", [&] { broken.wait(); }));
  for (int later = 0; later < 10; ++later) append(make_queue(), digits, 1).wait();
  EXPECT_TRUE(fails("load", [&] { broken.wait(); }));
}

TEST(InOrderFailure, SkipsAllLaterWorkUntilItIsReported) {
  const rn::Queue queue;
  std::atomic<int> ran = 0;
  break_on(queue, "load");
  const rn::Event skipped = queue.host_task([&] { ++ran; });
  EXPECT_TRUE(fails("load", [&] { skipped.wait(); }));
  queue.host_task([&] { ++ran; });
  EXPECT_TRUE(fails("load", [&] { queue.wait(); }));
  queue.host_task([&] { ran += 10; }).wait();
  EXPECT_EQ(ran, 10);
}

TEST(DataflowFailure, SeveralAtOnceAreEachReportedAndIndependentWorkFinishes) {
  const rn::Queue queue(rn::default_device(), {.order = rn::Order::dataflow});
  const Words digits(1);
  break_on(queue, "first");
  const rn::Event odd = queue.host_task([] { throw 42; });  // NOLINT(misc-throw-by-value-*)
  break_on(queue, "third");
  append(queue, digits, 5);
  EXPECT_TRUE(fails("not a std::exception", [&] { odd.wait(); }));
  for (int failure = 0; failure < 3; ++failure) EXPECT_TRUE(fails("failed", [&] { queue.wait(); }));
  queue.wait();
  EXPECT_EQ(digits.host_read()[0], 5U);
}

TEST(LoopFailure, OnTheCpuReachesSuccessorsThatAreOnAStreamAlready) {
  for (const char* id : {"host", "emulated"}) {
    const rn::Queue queue(rn::find_device(id));
    const Words values(1000);
    const auto body = [view = values.write()](rn::Index i) {
      if (i == 617) throw std::runtime_error("bad cell");
    };
    queue.parallel_for(values.size(), body, {.name = "flux"});
    const auto total = sum(rn::Queue(queue.device()), values);
    EXPECT_TRUE(fails("'flux' failed: bad cell", [&] { (void)total.get(); }));
  }
}

TEST(WrongCall, IsRefusedWithItsCause) {
  const rn::Queue queue;
  const Words values(8, "values");
  const auto refused = [](std::string_view words, auto call) {
    return throws_error(rn::ErrorCode::invalid_argument, words, call);
  };
  EXPECT_TRUE(refused("negative", [&] { queue.parallel_for(-1, [](rn::Index) {}); }));
  EXPECT_TRUE(
      refused("negative", [&] { queue.reduce(-1, 0, rn::Sum{}, [](rn::Index) { return 1; }); }));
  EXPECT_TRUE(refused("block size", [&] { append(queue, values, 1, {.block_size = 48}); }));
  EXPECT_TRUE(refused("'values' has 8", [&] { sum_into(queue, values, Words(1)); }));
  EXPECT_TRUE(refused("extent", [&] { queue.copy(values, Words(7)); }));
  EXPECT_TRUE(refused("overlap", [&] { queue.copy(values.slice(0, 4), values.slice(3, 7)); }));
  const rn::Box<2> vast({0, 0}, {rn::Index{1} << 32, rn::Index{1} << 31});
  EXPECT_TRUE(refused("2^63", [&] { queue.parallel_for(vast, [](rn::Point<2>) {}); }));
  queue.wait();
}

TEST(WrongCall, ALoopsBodyCannotSubmit) {
  const rn::Queue queue(rn::Device{});
  const rn::Event loop = queue.parallel_for(4, [&](rn::Index) { queue.host_task([] {}); });
  EXPECT_TRUE(fails("cannot submit", [&] { loop.wait(); }));
}

TEST(WrongCall, ABodyThatNvccDidNotCompileCannotGoToAGpu) {
  const rn::Queue queue;
  if (!queue.device().is_gpu()) GTEST_SKIP() << "needs a GPU";
  EXPECT_TRUE(throws_error(rn::ErrorCode::unsupported, "compile this file with",
                           [&] { queue.single([] {}); }));
}

}  // namespace
