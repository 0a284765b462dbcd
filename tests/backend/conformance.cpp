// What every backend must do, checked below the scheduler.
#include <gtest/gtest.h>

#include <deque>
#include <numeric>

#include "backend/backend.hpp"
#include "core/waiting.hpp"
#include "runnel/detail/payloads.hpp"

namespace {

namespace rn = runnel;
using namespace rn::detail;
using rn::Index;

struct Append {
  RUNNEL_FN void operator()(Index i) const {
    for (int spin = 0; spin < delay; ++spin) static_cast<volatile int*>(values)[i] = values[i];
    values[i] = values[i] * 10 + digit;
  }
  int* values;
  int digit;
  int delay = 0;
};
using Payload = LoopPayload<CountDomain, Append>;

struct TestCommand final : Command {
  bool start() noexcept override { return true; }
  void fail(const std::exception_ptr& /*cause*/) noexcept override { ADD_FAILURE(); }
  void retire() noexcept override { retired = true; }

  std::optional<Payload> body;
  bool retired = false;
};

class Conformance : public testing::Test {
 protected:
  static constexpr Index count = 1000;
  static constexpr std::size_t bytes = count * sizeof(int);

  /// A timeline and its stream, which must last for ever.
  struct Track {
    Timeline& timeline;
    Stream& stream;
  };

  void TearDown() override {
    for (const TestCommand& command : commands) await(Stage::done, command.event);
    backend.free(values, 2 * bytes);
  }

  Track make_track(StreamOptions options = {}) {
    auto* timeline = new Timeline(device);
    timeline->publish();
    auto& streams = immortal<std::vector<std::unique_ptr<Stream>>>();
    return {*timeline, *streams.emplace_back(backend.make_stream(*timeline, options))};
  }

  TestCommand& command_on(Track track, const Action& action) {
    TestCommand& command = commands.emplace_back();
    command.event = track.timeline.at(track.timeline.advance());
    command.action = action;
    return command;
  }

  TestCommand& kernel_on(Track track, Append body) {
    TestCommand& command = command_on(track, NoOperation{});
    command.action = Kernel{&Erased<Payload, Compiler>::type(),
                            &command.body.emplace(Payload::Parts{{}, body}), count};
    return command;
  }

  static rn::Event send(Track track, TestCommand& command) {
    track.stream.enqueue(command);
    track.timeline.release(number_of(command.event));
    return command.event;
  }

  rn::Event zero(Track track) { return send(track, command_on(track, Fill{values, 2 * bytes})); }

  rn::Event append(Track track, int digit, int delay = 0) {
    return send(track, kernel_on(track, {values, digit, delay}));
  }

  void expect_all(const int* where, rn::Event after, int expected) {
    after.wait();
    std::vector<int> found(count);
    backend.make_side_stream()->copy(found.data(), where, bytes);
    EXPECT_EQ(found, std::vector<int>(count, expected));
  }

  const rn::Device device = rn::default_device();
  Backend& backend = backend_of(device);
  int* const values = static_cast<int*>(backend.allocate(2 * bytes));
  std::deque<TestCommand> commands;
};

TEST_F(Conformance, MemoryIsAlignedAndAnImpossibleRequestGivesNull) {
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(values) % 256, 0U);
  EXPECT_EQ(backend.allocate(std::size_t{1} << 50), nullptr);
  EXPECT_GT(backend.free_bytes(), 0U);
}

TEST_F(Conformance, CommandsRunInOrderOnEveryKindOfStream) {
  for (const auto kind : {StreamOptions::Kind::exclusive, StreamOptions::Kind::shared}) {
    for (const rn::Priority priority : {rn::Priority::low, rn::Priority::high}) {
      const Track track = make_track({kind, priority});
      zero(track);
      append(track, 1, 2000);
      send(track, command_on(track, NoOperation{}));
      append(track, 2);
      TestCommand& copy = command_on(track, Copy{values + count, values, bytes});
      send(track, copy);
      expect_all(values, append(track, 3), 123);
      expect_all(values + count, copy.event, 12);
    }
  }
}

TEST_F(Conformance, AFillWritesItsByte) {
  const Track track = make_track();
  expect_all(values, send(track, command_on(track, Fill{values, bytes, std::byte{1}})), 0x01010101);
}

TEST_F(Conformance, AKernelCoversItsIndicesInAnyShape) {
  const Track track = make_track();
  zero(track);
  for (const auto& [grid, block] : {std::pair{1U, 32U}, {3U, 64U}, {100U, 1024U}}) {
    TestCommand& command = kernel_on(track, {values, 1});
    command.as<Kernel>().grid = grid;
    command.as<Kernel>().block = block;
    command.as<Kernel>().shared_bytes = 8 * block;
    send(track, command);
  }
  expect_all(values, commands.back().event, 111);
}

TEST_F(Conformance, AStreamWorksAgainAfterItHasShrunk) {
  for (const auto kind : {StreamOptions::Kind::exclusive, StreamOptions::Kind::shared}) {
    const Track track = make_track({kind});
    zero(track);
    append(track, 1).wait();
    track.stream.shrink();
    append(track, 2);
    expect_all(values, send(track, command_on(track, NoOperation{})), 12);
  }
}

TEST_F(Conformance, AStreamWaitsForAnyCommandOfAnother) {
  const Track first = make_track();
  const Track second = make_track();
  for (int behind = 0; behind < 30; ++behind) {
    zero(first);
    const rn::Event awaited = append(first, 1, 2000);
    // The command may be the last on its stream, or have a kernel or something else behind it.
    if (behind % 3 == 1) send(first, kernel_on(first, {values + count, 9}));
    if (behind % 3 == 2) send(first, command_on(first, NoOperation{}));
    second.stream.wait(awaited);
    expect_all(values, append(second, 2), 12);
  }
}

TEST_F(Conformance, ASmallCopyRightBehindAnotherStreamKeepsItsPlaceInItsOwn) {
  const Track first = make_track();
  const Track second = make_track();
  for (int next = 0; next < 30; ++next) {
    zero(first).wait();
    const rn::Event written = append(first, 1, 4000);
    TestCommand& copy = command_on(second, Copy{values + count, values, bytes});
    if (!second.stream.copy_right_behind(written, copy)) {
      second.stream.wait(written);
      second.stream.enqueue(copy);
    }
    second.timeline.release(number_of(copy.event));
    // What is waited for may be the copy, or a kernel or something else behind it.
    if (next % 3 == 0) expect_all(values + count, copy.event, 1);
    if (next % 3 == 1)
      expect_all(values + count, send(second, kernel_on(second, {values + count, 2})), 12);
    if (next % 3 == 2)
      expect_all(values + count, send(second, command_on(second, NoOperation{})), 1);
  }
}

TEST_F(Conformance, OnlyAStreamOnTheCpuKeepsAndRetiresItsCommands) {
  zero(make_track()).wait();
  EXPECT_EQ(commands.back().retired, backend.runs_on_cpu());
}

TEST_F(Conformance, AGraphFollowsItsEdgesAcrossStreamsWithNewArguments) {
  const std::array tracks{make_track(), make_track()};
  const std::array<std::uint32_t, 3> before{0, 1, 2};
  std::unique_ptr<Graph> graph;
  for (int round = 1; round < 6; ++round) {
    tracks[0].stream.wait(zero(tracks[1]));
    std::vector<GraphNode> nodes;
    for (int node = 0; node < 4; ++node) {
      const Track track = tracks[node % 2];
      nodes.push_back({&kernel_on(track, {values, round + node, 500}), &track.stream,
                       std::span(before).subspan(std::max(node - 1, 0), node == 0 ? 0 : 1)});
    }
    if (!graph) graph = backend.make_graph(nodes);
    graph->enqueue(nodes);
    for (const Track& track : tracks) track.timeline.release(track.timeline.submitted());
    expect_all(values, nodes.back().command->event, 1111 * round + 123);
  }
}

}  // namespace
