#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <future>
#include <stdexcept>
#include <string>
#include <thread>

#include "halo/model.hpp"
#include "halo/nesting_plugin.hpp"

namespace runnel::halo_test {
namespace {

template <class T>
using Values = std::vector<std::vector<T>>;
using Bytes = std::array<char, 3>;

template <class T, class Make>
Values<T> values_for(const HaloPlan& plan, const Make& make) {
  Values<T> values;
  for (const HaloPiece& piece : plan.pieces()) {
    values.emplace_back(piece.local_count);
    std::generate(values.back().begin(), values.back().end(), make);
  }
  return values;
}

template <class T>
std::vector<Array<T>> arrays_of(const Values<T>& values) {
  std::vector<Array<T>> arrays;
  for (const auto& part : values) arrays.emplace_back(part);
  return arrays;
}

template <class T>
Values<T> values_of(const std::vector<Array<T>>& arrays) {
  Values<T> values;
  for (const Array<T>& array : arrays) values.push_back(to_vector(array));
  return values;
}

/// Calls `visit(ghost, owner)` with the values of every ghost, by ascending piece.
template <class T, class Visit>
Values<T> each_ghost(const Model& model, Values<T> values, const Visit& visit) {
  for (Index piece = 0; piece < model.pieces(); ++piece) {
    std::size_t index = model.owned[piece].size();
    for (const Index point : model.ghosts(piece)) {
      const Index owner = model.owner.at(point);
      const Points& owned = model.owned[owner];
      visit(values[piece][index++],
            values[owner][std::lower_bound(owned.begin(), owned.end(), point) - owned.begin()]);
    }
  }
  return values;
}

template <class T>
Values<T> updated(const Model& model, const Values<T>& values) {
  return each_ghost(model, values, [](T& ghost, const T& owner) { ghost = owner; });
}

template <class T>
Values<T> accumulated(const Model& model, const Values<T>& values) {
  return each_ghost(model, values, [](const T& ghost, T& owner) { owner += ghost; });
}

template <class Check>
void for_random_plans(const Check& check) {
  for (unsigned seed = 100; seed < 124 && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Model model(seed);
    check(model, model.plan({.queues = queues_for(model.pieces(), seed % 4 >= 2),
                             .bytes_per_point = seed % 3 == 0 ? 16U : 64U}));
  }
}

/// The points 0 to 5 in three pieces, each point reading the next around a ring.
HaloPlan ring(const std::vector<Queue>& queues) {
  return {partition_of({{0, 1}, {2, 3}, {4, 5}}),
          pointers(Field(Array<Index>(Points{1, 2, 3, 4, 5, 0}))),
          {.queues = queues}};
}
const Values<int> ring_before = {{1, 2, 0}, {3, 4, 0}, {5, 6, 0}};
const Values<int> ring_after = {{1, 2, 3}, {3, 4, 5}, {5, 6, 1}};

TEST(HaloExchange, UpdateCopiesOwnersToGhostsInArraysOfAnyTypes) {
  for_random_plans([](Model& model, const HaloPlan& plan) {
    const auto number = [&] { return model.below(100); };
    const auto a = values_for<double>(plan, number);
    const auto b = values_for<Bytes>(plan, [&] {
      return Bytes{char(number()), 1, char(number())};
    });
    const auto c = values_for<float>(plan, number);
    const auto d = values_for<short>(plan, number);
    const auto e = values_for<Box<>>(plan, [&] { return Box<>(number(), number()); });
    const auto [a1, b1, c1, d1, e1] =
        std::tuple(arrays_of(a), arrays_of(b), arrays_of(c), arrays_of(d), arrays_of(e));
    plan.update(std::vector<HaloArrays>{a1, b1, c1, d1, e1});
    EXPECT_EQ(values_of(a1), updated(model, a));
    EXPECT_EQ(values_of(b1), updated(model, b));
    EXPECT_EQ(values_of(c1), updated(model, c));
    EXPECT_EQ(values_of(d1), updated(model, d));
    EXPECT_TRUE(values_of(e1) == updated(model, e));
  });
}

// The host copies a few thousand points at a time, with a loop for each size up to 64 bytes.
TEST(HaloExchange, UpdatesThousandsOfGhostsOfAnySize) {
  constexpr Index owned = 10'000, ghosts = owned / 2;
  Points reached;
  for (Index point = 0; point < 2 * owned; ++point)
    reached.push_back((point | 1) + (point < owned ? owned : -owned));
  const HaloPlan plan(Partition<>({Box<>(0, owned), Box<>(owned, 2 * owned)}),
                      pointers(Field(Array<Index>(reached))), {.bytes_per_point = 128});
  for (const Index width : {1, 3, 8, 12, 64, 100}) {
    Values<char> before(2), after(2);
    for (const int piece : {0, 1}) {
      for (Index at = 0; at < (owned + ghosts) * width; ++at)
        before[piece].push_back(char(at % 127 + piece));
    }
    for (const int piece : {0, 1}) {
      after[piece] = before[piece];
      for (Index ghost = 0; ghost < ghosts; ++ghost) {
        std::copy_n(&before[1 - piece][(2 * ghost + 1) * width], width,
                    &after[piece][(owned + ghost) * width]);
      }
    }
    const auto rows_of = [&](const std::vector<char>& values) {
      const Array<char, 2> rows({std::ssize(values) / width, width});
      const auto open = rows.host_write();
      std::ranges::copy(values, open.begin());
      return rows;
    };
    const std::vector by_piece = {rows_of(before[0]), rows_of(before[1])};
    plan.update(by_piece);
    EXPECT_TRUE(to_vector(by_piece[0].flat()) == after[0]) << width << " bytes";
    EXPECT_TRUE(to_vector(by_piece[1].flat()) == after[1]) << width << " bytes";

    const auto grouped = [&](const Values<char>& parts) {
      std::vector<char> all;
      for (const auto& part : parts)
        all.insert(all.end(), part.begin(), part.begin() + owned * width);
      for (const auto& part : parts)
        all.insert(all.end(), part.begin() + owned * width, part.end());
      return all;
    };
    const Array<char, 2> by_group = rows_of(grouped(before));
    plan.update(by_group);
    EXPECT_TRUE(to_vector(by_group.flat()) == grouped(after)) << width << " bytes";
  }
}

TEST(HaloExchange, AccumulateAddsByAscendingPieceToTheLastBit) {
  for_random_plans([](Model& model, const HaloPlan& plan) {
    const auto real = [&] { return std::ldexp(model.below(2001) - 1000, model.below(80)) / 3; };
    const auto a = values_for<double>(plan, real);
    const auto b = values_for<float>(plan, real);
    const auto c = values_for<int>(plan, [&] { return model.below(100) - 50; });
    const auto [a1, b1, c1] = std::tuple(arrays_of(a), arrays_of(b), arrays_of(c));
    plan.accumulate({a1, b1, c1});
    EXPECT_EQ(values_of(a1), accumulated(model, a));
    EXPECT_EQ(values_of(b1), accumulated(model, b));
    EXPECT_EQ(values_of(c1), accumulated(model, c));
  });
}

struct alignas(16) Force {
  using Component = double;
  void operator+=(const Force& other) { *this = {x + other.x, y + other.y}; }
  bool operator==(const Force&) const = default;
  double x, y;
};

TEST(HaloExchange, AccumulateAddsAStructThatNamesItsComponent) {
  Model model(100);
  const HaloPlan plan = model.plan({});
  const auto forces = values_for<Force>(plan, [&] {
    return Force{model.below(100) / 3.0, model.below(100) / 7.0};
  });
  const auto arrays = arrays_of(forces);
  plan.accumulate(arrays);
  EXPECT_FALSE(values_of(arrays) == forces);
  EXPECT_TRUE(values_of(arrays) == accumulated(model, forces));
}

TEST(HaloExchange, AccumulateIsTheTransposeOfUpdate) {
  for_random_plans([](Model& model, const HaloPlan& plan) {
    const auto x = values_for<Index>(plan, [&] { return model.below(1 << 20); });
    const auto y = values_for<Index>(plan, [&] { return model.below(1 << 20); });
    const auto [x1, y1] = std::tuple(arrays_of(x), arrays_of(y));
    plan.update(x1);
    plan.accumulate(y1);
    const Values<Index> spread = values_of(x1), gathered = values_of(y1);
    Index over_local = 0, over_owned = 0;
    for (const HaloPiece& piece : plan.pieces()) {
      const Index k = piece.id;
      for (Index i = 0; i < piece.local_count; ++i) over_local += spread[k][i] * y[k][i];
      for (Index i = 0; i < piece.owned_count; ++i) over_owned += x[k][i] * gathered[k][i];
    }
    EXPECT_EQ(over_local, over_owned);
  });
}

/// The values of each group, from those of each piece.
template <class T>
Values<T> by_group(const HaloPlan& plan, const Values<T>& values) {
  Values<T> joined;
  for (const HaloGroup& group : plan.groups()) joined.push_back(in_group(plan, group, values));
  return joined;
}

TEST(HaloExchange, GroupsGetTheValuesThatTheirPiecesWould) {
  for_random_plans([](Model& model, const HaloPlan& plan) {
    const auto real = [&] { return std::ldexp(model.below(2001) - 1000, model.below(80)) / 3; };
    const auto a = values_for<double>(plan, real);
    const auto b = values_for<float>(plan, real);
    const auto a1 = arrays_of(by_group(plan, a)), a2 = arrays_of(by_group(plan, a));
    const auto a3 = arrays_of(by_group(plan, a));
    const auto b1 = arrays_of(by_group(plan, b));
    plan.update(a1);
    plan.accumulate({a2, b1});
    plan.update({b1, a3, a2});
    EXPECT_EQ(values_of(a1), by_group(plan, updated(model, a)));
    EXPECT_EQ(values_of(a3), values_of(a1));
    EXPECT_EQ(values_of(a2), by_group(plan, updated(model, accumulated(model, a))));
    EXPECT_EQ(values_of(b1), by_group(plan, updated(model, accumulated(model, b))));
  });
}

TEST(HaloExchange, AGroupTakesTheSameLaunchesForAnyNumberOfPieces) {
  for (const Index pieces : {2, 64}) {
    const HaloPlan plan(partition_equally(IndexSpace<>(Box<>(0, 128)), pieces),
                        affine<1, 1>({1}, 3));
    const Array<double> x(plan.groups()[0].local_count);
    const auto launches = [] { return default_device().counters().launches; };
    plan.update(x).wait();  // The first use also zeroes the array.
    const std::uint64_t before = launches();
    plan.update(x).wait();
    EXPECT_EQ(launches() - before, 1U);
    plan.accumulate(x).wait();
    EXPECT_EQ(launches() - before, 3U);
  }
}

TEST(HaloExchange, AGroupsUpdateWaitsForItsEventsAndLeavesOwnedPointsFreeToRead) {
  const HaloPlan plan = ring({});
  const Array<int> x(std::vector{1, 2, 3, 4, 5, 6, 0, 0, 0});
  UserEvent gate;
  const Event end = plan.update(x, {.after = gate.event()});
  EXPECT_EQ(to_vector(x.slice(0, 6)), (std::vector{1, 2, 3, 4, 5, 6}));
  EXPECT_FALSE(end.done());
  gate.trigger();
  EXPECT_EQ(to_vector(x), (std::vector{1, 2, 3, 4, 5, 6, 3, 5, 1}));
}

TEST(HaloExchange, MovesEveryComponentOfAPoint) {
  const HaloPlan plan = ring({});
  std::vector<Array<float, 2>> force;
  for (int piece = 0; piece < 3; ++piece) {
    const auto values = force.emplace_back(Point<2>{3, 3}).host_write();
    for (int i = 0; i < 9; ++i) values.data()[i] = static_cast<float>(10 * piece + i);
  }
  plan.accumulate(force);
  plan.update(force);
  const auto values = force[0].host_read();
  EXPECT_EQ(std::vector(values.begin(), values.end()),
            (std::vector<float>{26, 28, 30, 3, 4, 5, 16, 18, 20}));
}

TEST(HaloExchange, ReturnsAtOnceAndLeavesOwnedPointsFreeToRead) {
  const HaloPlan plan = ring(queues_for(3, true));
  const auto x = arrays_of(ring_before);
  UserEvent gate;
  const Event end = plan.update(x, {.after = gate.event()});
  EXPECT_EQ(to_vector(x[1].slice(0, 2)), (std::vector{3, 4}));
  EXPECT_FALSE(end.done());
  gate.trigger();
  end.wait();
  EXPECT_EQ(values_of(x), ring_after);
}

TEST(HaloExchange, AllocatesNothing) {
  for (const bool spread : {false, true}) {
    const HaloPlan plan = ring(queues_for(3, spread));
    const auto x = plan.make_arrays<double>();
    for (const HaloPiece& piece : plan.pieces()) x[piece.id].reserve(piece.queue.device());
    const auto allocations = [&] {
      return plan.pieces()[0].queue.device().counters().allocations +
             plan.pieces()[1].queue.device().counters().allocations;
    };
    // The host's count includes the staging of transfers between devices.
    if (spread && default_device().kind() == DeviceKind::host) continue;
    const auto before = allocations();
    plan.update(x).wait();
    plan.accumulate(x).wait();
    EXPECT_EQ(allocations(), before);
  }
}

TEST(HaloExchange, IsReplayed) {
  const HaloPlan plan = ring({});
  const auto x = arrays_of(ring_before);
  const auto before = default_device().counters().replayed_launches;
  Replay replay;
  for (int step = 0; step < 10; ++step) {
    replay([&] {
      plan.update(x);
      plan.accumulate(x);
    });
  }
  EXPECT_EQ(values_of(x), (Values<int>{{1024, 2, 1536}, {3072, 4, 2560}, {5120, 6, 512}}));
  if (default_device().kind() == DeviceKind::host) return;
  EXPECT_GE(default_device().counters().replayed_launches - before, 5U * 12);
}

TEST(HaloExchange, AFailureReachesTheGhostsAndSparesTheNextExchange) {
  const Queue queue;
  const HaloPlan plan = ring({queue});
  const auto x = arrays_of(ring_before), y = arrays_of(ring_before);
  UserEvent gate;
  const Event end = plan.update(x, {.after = gate.event()});
  gate.fail(std::make_exception_ptr(std::runtime_error("no data")));
  EXPECT_THROW(end.wait(), Error);
  EXPECT_THROW(x[0].host_read(), Error);
  EXPECT_THROW(queue.wait(), Error);
  plan.update(y);
  EXPECT_EQ(values_of(y), ring_after);
}

TEST(HaloExchange, ThreadsMayShareAPlanAndDropItEarly) {
  std::vector<std::jthread> threads;
  const HaloPlan plan = ring({});
  for (int thread = 0; thread < 4; ++thread) {
    threads.emplace_back([&plan, thread] {
      for (int i = 0; i < 50; ++i) {
        const auto x = arrays_of(Values<int>{{thread, 0, 0}, {i, 0, 0}, {-i, 0, 0}});
        (i % 25 == 0 ? ring({}) : plan).update(x);
        EXPECT_EQ(values_of(x), (Values<int>{{thread, 0, i}, {i, 0, -i}, {-i, 0, thread}}));
      }
    });
  }
  threads.clear();
}

const Values<int> other_before = {{10, 20, 0}, {30, 40, 0}, {50, 60, 0}};
const Values<int> other_after = {{10, 20, 30}, {30, 40, 50}, {50, 60, 10}};

TEST(HaloExchange, AHookMayExchangeAtAnyPointOfAnExchange) {
  for (const bool spread : {false, true}) {
    const HaloPlan plan = ring(queues_for(3, spread));
    for (int launch = 0; launch < (spread ? 9 : 6); ++launch) {
      const auto x = arrays_of(ring_before), y = arrays_of(other_before);
      with_nested_call(
          launch, [&] { plan.update(y); }, [&] { plan.update(x); });
      EXPECT_EQ(values_of(x), ring_after);
      EXPECT_EQ(values_of(y), other_after);
    }
  }
}

TEST(HaloExchange, ATaskMayExchangeWhileABorrowedQueuesExchangeWaitsForIt) {
  const HaloPlan plan = ring({Queue::borrow(nullptr, find_device("emulated"))});
  const auto x = arrays_of(ring_before), y = arrays_of(other_before);
  std::promise<void> half_packed;
  const Queue host{Device()};
  host.host_task([&, written = x[1].write()] {
    half_packed.get_future().wait();
    written[0] = 3;
    plan.update(y);
  });
  with_nested_call(
      1, [&] { half_packed.set_value(); }, [&] { plan.update(x); });
  host.wait();
  EXPECT_EQ(values_of(x), ring_after);
  EXPECT_EQ(values_of(y), other_after);
}

TEST(HaloExchange, RefusesArraysThatDoNotFitAndChangesNothing) {
  const HaloPlan plan = ring({});
  const auto x = arrays_of(ring_before);
  const auto says = [&](const char* part, const HaloArrays& wrong) {
    const std::string message = refusal([&] { plan.accumulate({x, wrong}); });
    EXPECT_NE(message.find(part), message.npos) << message;
  };
  const auto rows = [](Index width) { return Array<int, 2>(Point<2>{3, width}); };
  says("one for each of 3 pieces", x[0]);
  says("local_count is 3", std::vector{x[0], x[1], x[2].slice(0, 2)});
  says("cannot be added", plan.make_arrays<Bytes>());
  says("in an earlier piece", std::vector{rows(2), rows(2), rows(3)});
  says("raise HaloOptions::bytes_per_point", std::vector(3, rows(17)));
  EXPECT_EQ(values_of(x), ring_before);

  const Array<int> joined(9);
  const auto refuses = [&](const char* part, std::initializer_list<HaloArrays> arrays) {
    const std::string message = refusal([&] { plan.update(arrays); });
    EXPECT_NE(message.find(part), message.npos) << message;
  };
  refuses("3 pieces, or for each of 1 groups", {std::span(x).first(2)});
  refuses("1 groups, as quantity 0 has", {joined, x});
  refuses("3 points for group 0, whose local_count is 9", {x[0]});
}

}  // namespace
}  // namespace runnel::halo_test
