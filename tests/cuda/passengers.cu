// Small reads by the host in a repeated step, which are copied inside the step's graph.
#include <gtest/gtest.h>

#include <cstdint>
#include <runnel/runnel.hpp>
#include <vector>

#include "gate.cuh"
#include "support/effort.hpp"

namespace passengers {

namespace rn = runnel;
using Byte = std::uint8_t;
using rn::Index;

constexpr Index length = 300;

RUNNEL_FN Byte stamp_of(Index i, int round) { return static_cast<Byte>(3 * i + round); }

struct Stamp {
  RUNNEL_FN void operator()(Index i) const { to[i] = stamp_of(i, round); }
  rn::View<Byte> to;
  int round;
};

struct Idle {
  RUNNEL_FN void operator()() const {}
};

bool has_stamps(const rn::Array<Byte>& all, Index first, Index past, int round) {
  const auto seen = all.slice(first, past).host_read();
  for (Index i = first; i < past; ++i) {
    if (seen[i - first] != stamp_of(i, round)) return false;
  }
  return true;
}

TEST(Passengers, BringAnyBytesFromAnyPlaceInTheStep) {
  const rn::Queue queue;
  const rn::Array<Byte> stamps(length);
  rn::Replay replay;
  for (const bool replays : {false, true}) {
    for (int round = 0; round < scaled(30'000); ++round) {
      const int behind = round / 1000 % 3;
      const Index first = round % 17, past = first + 1 + round % 270;
      const auto step = [&] {
        for (int before = 0; before < 3; ++before) queue.single(Idle{});
        const rn::Event stamped = queue.parallel_for(length, Stamp{stamps.overwrite(), round});
        for (int after = 0; after < behind; ++after) queue.single(Idle{});
        ASSERT_TRUE(has_stamps(stamps, first, past, round)) << "round " << round;
        ASSERT_TRUE(stamped.done()) << "round " << round;
      };
      replays ? replay(step) : step();
      if (HasFailure()) return;
    }
  }
}

TEST(Passengers, LeaveTheBytesBesideThemAlone) {
  const rn::Queue queue;
  const rn::Array<Byte> stamps(length);
  const auto before = stamps.slice(0, 5), middle = stamps.slice(5, 8), after = stamps.slice(8, 13);
  for (const auto& part : {before, after}) std::ranges::fill(part.host_write(), Byte{7});
  rn::Replay replay;
  for (int round = 0; round < 100; ++round) {
    replay([&] {
      queue.parallel_for(3, Stamp{middle.overwrite(), round});
      EXPECT_TRUE(has_stamps(middle, 0, 3, round));
    });
  }
  for (const auto& part : {before, after}) EXPECT_EQ(std::ranges::count(part.host_read(), 7), 5);
}

// The copy is made by the kernel that it follows, which must not do its own work again.
void read_after_every_kind() {
  const rn::Queue queue;
  const rn::Array<int> sum(1), runs(1), never(1);
  rn::Replay replay;
  for (int round = 1; round <= 200; ++round) {
    replay([&] {
      queue.reduce_into(sum, 100'000, 0, rn::Sum{}, [=] RUNNEL_FN(Index) { return round; });
      EXPECT_EQ(sum.host_read()[0], 100'000 * round);
      const auto count = runs.write();
      queue.single([=] RUNNEL_FN() { ++count[0]; });
      EXPECT_EQ(runs.host_read()[0], 4 * round - 3);
      const rn::Teams teams{.count = 3, .size = 64, .shared_bytes = 1024};
      queue.parallel_for(teams, [=] RUNNEL_FN(const rn::Team& team) {
        team.once([&] { rn::atomic_add(count[0], 1); });
      });
      EXPECT_EQ(runs.host_read()[0], 4 * round);
      queue.single([=] RUNNEL_FN() { count[0] = -1; }, {.only_if = never});
      EXPECT_EQ(runs.host_read()[0], 4 * round);
    });
  }
}

TEST(Passengers, FollowEveryKindOfKernel) { read_after_every_kind(); }

// Beyond 128 queues, streams are shared and have no progress word.
TEST(Passengers, NeverArriveBeforeTheirKernelIsKnownToBeDone) {
  const std::vector<rn::Queue> queues(140);
  for (const rn::Queue& queue : queues) queue.single(Idle{});
  const rn::Array<Byte> stamps(length), large(1 << 26);
  rn::Replay replay;
  for (int round = 0; round < 20; ++round) {
    replay([&] {
      const rn::Event stamped =
          queues.back().parallel_for(length, Stamp{stamps.overwrite(), round});
      queues.back().parallel_for(large.size(), Stamp{large.overwrite(), round});
      EXPECT_TRUE(has_stamps(stamps, 0, 8, round));
      EXPECT_TRUE(stamped.done());
    });
  }
}

TEST(Passengers, DoNotWaitForTheKernelsBehindThem) {
  const rn::Queue queue;
  const rn::Array<Byte> stamps(length);
  rn::Replay replay;
  for (int round = 0; round < 10; ++round) {
    Gate gate;
    rn::Event behind;
    replay([&] {
      queue.parallel_for(length, Stamp{stamps.overwrite(), round});
      behind = queue.single(gate.body());
      EXPECT_TRUE(has_stamps(stamps, 0, 8, round));
    });
    EXPECT_FALSE(behind.done());
  }
}

TEST(Passengers, AreOrderedBeforeALaterWriterOnAnotherQueue) {
  const rn::Queue queue, other, host(rn::find_device("host"));
  const rn::Array<Byte> stamps(8), seen(8);
  rn::Replay replay;
  for (int round = 0; round < scaled(3000); ++round) {
    replay([&] {
      queue.parallel_for(8, Stamp{stamps.overwrite(), round});
      host.copy(seen, stamps);
    });
    other.parallel_for(8, Stamp{stamps.overwrite(), round + 1});
    ASSERT_TRUE(has_stamps(seen, 0, 8, round)) << "round " << round;
  }
}

}  // namespace passengers
