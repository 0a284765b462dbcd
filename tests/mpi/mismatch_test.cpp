// Ranks whose calls differ, or of which one leaves early.
#include <atomic>
#include <functional>
#include <optional>
#include <stdexcept>

#include "mpi/fixture.hpp"
#include "support/expect_error.hpp"

namespace {
std::atomic<int> communicators_freed = 0;
}

// MPI's profiling interface lets a program replace it.
int MPI_Comm_free(MPI_Comm* comm) {  // NOLINT(readability-identifier-naming)
  ++communicators_freed;
  return PMPI_Comm_free(comm);
}

namespace runnel::halo_test {
namespace {

struct Velocity {
  float x, y;
};
struct Color {
  float hue, value;
};

/// A new communicator with a plan, in which values go one way.
struct Trial {
  template <class T>
  [[nodiscard]] Array<T> array() const {
    return Array<T>(plan.pieces()[0].local_count);
  }
  template <class T>
  [[nodiscard]] Array<T, 2> table(Index width) const {
    return Array<T, 2>({plan.pieces()[0].local_count, width});
  }
  template <class T, class Combine = Sum>
  void reduce(Index count) const {
    mpi::all_reduce(ranks, queue, Array<T>(count), Combine{});
  }
  void make_plan() const { chain(ranks, 10, {}); }

  mpi::Communicator ranks{MPI_COMM_WORLD};
  Queue queue;
  HaloPlan plan = chain(ranks, 5000, {.queues = {queue}});
};

struct Call {
  const char* words;
  std::function<void(const Trial&)> make;
};

/// Each rank in turn makes the odd call. All must get an error that names both.
void expect_mismatch(const Call& usual, const Call& odd) {
  SCOPED_TRACE(std::string(usual.words) + " against " + odd.words);
  for (int odd_rank = 0, size = 1; odd_rank < size; ++odd_rank) {
    const Trial trial;
    size = trial.ranks.size();
    const std::string message = message_of(ErrorCode::invalid_argument, [&] {
      (trial.ranks.rank() == odd_rank ? odd : usual).make(trial);
      trial.queue.wait();
      trial.reduce<int>(1);  // It tells the ranks that are not neighbours of the odd one.
      trial.queue.wait();
    });
    EXPECT_NE(message.find(usual.words), message.npos) << message;
    EXPECT_NE(message.find(odd.words), message.npos) << message;
    MPI_Barrier(MPI_COMM_WORLD);
  }
}

TEST(Mismatch, OfExchangesIsNamedOnAllRanks) {
  using T = const Trial&;
  const Call update{"update of {1 x double}", [](T t) { t.plan.update(t.array<double>()); }};
  for (const Call& odd : std::vector<Call>{
           {"accumulate of {1 x double}", [](T t) { t.plan.accumulate(t.array<double>()); }},
           {"{1 x int64_t}", [](T t) { t.plan.update(t.array<Index>()); }},
           {"{2 x float}", [](T t) { t.plan.update(t.table<float>(2)); }},
           {"{8 x double}", [](T t) { t.plan.update(t.table<double>(8)); }},
           {"{0 x double}", [](T t) { t.plan.update(t.table<double>(0)); }},
           {"update of {}", [](T t) { t.plan.update(std::vector<HaloArrays>()); }},
           {"{1 x double and 1 more}", [](T t) {
              t.plan.update({t.array<double>(), t.table<double>(8)});
            }}}) {
    expect_mismatch(update, odd);
  }
  expect_mismatch({"Velocity", [](T t) { t.plan.update(t.array<Velocity>()); }},
                  {"Color", [](T t) { t.plan.update(t.array<Color>()); }});
}

TEST(Mismatch, OfCollectivesIsNamedOnAllRanks) {
  using T = const Trial&;
  const Call sum{"1 x double with Sum", [](T t) { t.reduce<double>(1); }};
  const Call large{"9000 x double", [](T t) { t.reduce<double>(9000); }};
  const Call plan{"mpi::make_halo_plan", &Trial::make_plan};
  const Call agree{"Communicator::agree", [](T t) { t.ranks.agree(nullptr); }};
  for (const Call& odd :
       std::vector<Call>{{"with Max", [](T t) { t.reduce<double, Max>(1); }},
                         {"with a custom operation", [](T t) { t.reduce<double, std::plus<>>(1); }},
                         {"1 x int64_t", [](T t) { t.reduce<Index>(1); }},
                         {"200 x int8_t", [](T t) { t.reduce<std::int8_t>(200); }},
                         {"0 x double", [](T t) { t.reduce<double>(0); }},
                         large,
                         plan,
                         agree}) {
    expect_mismatch(sum, odd);
  }
  expect_mismatch(large, {"20000 x double", [](T t) { t.reduce<double>(20'000); }});
  expect_mismatch(plan, agree);
  expect_mismatch(plan, {"mpi::image", [](T t) {
                           const IndexSpace<> all = Box<>(0, 4);
                           mpi::image(t.ranks, affine<1, 1>({1}, 0), Partition<>({all}), all);
                         }});
  expect_mismatch(
      {"bytes_per_point of 64", &Trial::make_plan},
      {"bytes_per_point of 8", [](T t) { chain(t.ranks, 10, {.bytes_per_point = 8}); }});
}

TEST_F(Ranks, NumbersOfOneKindAndSizeMatchWhateverTheyAreCalled) {
  const auto total = [&](auto one) {
    const Array<decltype(one)> value(std::vector{one});
    mpi::all_reduce(ranks, queue, value, Sum{});
    return static_cast<Index>(to_vector(value)[0]);
  };
  EXPECT_EQ(is_last() ? total(1L) : total(1LL), ranks.size());
}

TEST_F(Ranks, AFailureThatIsAgreedOnReachesRanksInAnotherCall) {
  const auto failure = std::make_exception_ptr(Error(ErrorCode::unsupported, "a bad mesh"));
  if (!is_last()) {
    EXPECT_TRUE(throws_error(ErrorCode::unsupported, "a bad mesh", [&] { chain(ranks, 10, {}); }));
  }
  EXPECT_TRUE(throws_error(ErrorCode::unsupported, "a bad mesh",
                           [&] { ranks.agree(is_last() ? failure : nullptr); }));
}

TEST(Departure, OfOneRankEndsEveryKindOfWait) {
  using T = const Trial&;
  const auto exchange = [](T t) {
    // Failure spreads one rank further with each exchange, unless a notice comes first.
    for (int i = 0; i < t.ranks.size(); ++i) t.plan.update(t.array<double>());
  };
  for (const Call& call :
       std::vector<Call>{{"this exchange", exchange},
                         {"this all-reduce", [](T t) { t.reduce<double>(1); }},
                         {"this all-reduce", [](T t) { t.reduce<double>(9000); }},
                         {"this plan", &Trial::make_plan},
                         {"calling agree", [](T t) { t.ranks.agree(nullptr); }}}) {
    std::optional<Trial> trial(std::in_place);
    if (trial->ranks.rank() == 0) {
      trial.reset();
    } else {
      EXPECT_TRUE(throws_error(ErrorCode::invalid_state, call.words, [&] {
        call.make(*trial);
        trial->queue.wait();
      }));
    }
    MPI_Barrier(MPI_COMM_WORLD);
  }
}

// MPICH has only 2048 communicators. Each is freed a little later, once all ranks are known to
// have left it, so the last few may remain.
TEST(Departure, OfAllRanksFreesTheCommunicator) {
  constexpr int rounds = 30, duplicates = 4;
  const int before = communicators_freed;
  for (int round = 0; round < rounds; ++round) mpi::Communicator(MPI_COMM_WORLD).agree(nullptr);
  EXPECT_GE(communicators_freed - before, duplicates * rounds / 2);
}

}  // namespace
}  // namespace runnel::halo_test
