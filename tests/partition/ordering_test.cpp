#include <stdexcept>
#include <thread>

#include "partition/setting.hpp"

namespace runnel::test {
namespace {

IndexSpace<> four() { return Box<>{0, 4}; }

TEST(PartitionOrder, AChainReturnsAtOnceAndSeesTheFieldsPendingWriter) {
  const Array<int> values(4);
  UserEvent gate;
  Queue().copy(values, placed<int>({1, 1, 0, 3}), {.after = gate.event()});
  const Partition<> colored = partition_by_field(four(), Field{values}, 2);
  const Partition<> reached = image(pointers(Field{values}), colored, four());
  const IndexSpace<> all = union_of(Partition<>({reached[1], colored[0]}));
  // A later writer must wait for the operations that read the field.
  Queue().copy(values, placed<int>({0, 0, 0, 0}));
  EXPECT_EQ(reached.size(), 2);
  EXPECT_FALSE(colored.ready().done() || reached.ready().done() || all.ready().done());
  gate.trigger();
  EXPECT_TRUE(same(all, {{1}, {2}}));
  EXPECT_TRUE(same(colored, {{{2}}, {{0}, {1}}}));
  EXPECT_TRUE(same(reached, {{{0}}, {{1}}}));
}

TEST(PartitionOrder, AFailedInputFailsEveryResultThatFollows) {
  UserEvent gate;
  const Partition<> pieces = partition_equally(four(), 2, {.after = gate.event()});
  const Partition<> reached = image(pointers(Field{placed<int>({0, 1})}), pieces, four());
  const IndexSpace<> all = union_of(reached);
  gate.fail(std::make_exception_ptr(std::runtime_error("no mesh")));
  EXPECT_TRUE(fails(ErrorCode::task_failed, "no mesh", [&] { (void)all.volume(); }));
  EXPECT_TRUE(fails(ErrorCode::task_failed, "no mesh", [&] { (void)reached.report(); }));
  EXPECT_TRUE(fails(ErrorCode::task_failed, "no mesh", [&] { (void)unite(all, all).boxes(); }));
}

TEST(PartitionOrder, AFailedWriterOfTheFieldFailsTheResult) {
  const Array<int> values(4);
  UserEvent gate;
  Queue().copy(values, Array<int>(4), {.after = gate.event()});
  const Partition<> colored = partition_by_field(four(), Field{values}, 2);
  gate.fail(std::make_exception_ptr(std::runtime_error("no colours")));
  EXPECT_TRUE(fails(ErrorCode::task_failed, "no colours", [&] { colored.ready().wait(); }));
}

TEST(PartitionOrder, PiecesOfAFieldAreProcessedWhereTheyLieAndMerged) {
  Field<int> field;
  field.add(placed<int>({0, 1}), {0, 2}, four());
  field.add(placed<int>({1, 0}, find_device("emulated:1")), {2, 4}, four());
  const Partition<> colored = partition_by_field(four(), field, 2);
  EXPECT_TRUE(same(colored, {{{0}, {3}}, {{1}, {2}}}));
  EXPECT_EQ(colored.report().path, on_host() ? PartitionPath::mixed : PartitionPath::device);
  EXPECT_TRUE(same(image(pointers(field), partition_equally(four(), 1), four()), {{{0}, {1}}}));
  EXPECT_TRUE(same(preimage(pointers(field), colored, four()), {{{0}, {3}}, {{1}, {2}}}));

  field.add(Array<int>(std::vector{1}), {4, 5}, Box<>{4, 5});
  const Partition<> more = partition_by_field(IndexSpace<>(Box<>{0, 5}), field, 2);
  EXPECT_EQ(more.volumes(), (std::vector<Index>{2, 3}));
  EXPECT_EQ(more.report().path, PartitionPath::mixed);
  EXPECT_EQ(more.report().reason, "the data is on the host");
}

TEST(PartitionOrder, ThreadsShareFieldsAndSets) {
  std::vector<int> values(5000);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<int>(i * 7 % 5000);
  const auto relation = pointers(Field{placed(values)});
  const IndexSpace<> points = Box<>{0, 5000};
  const Partition<> pieces = partition_equally(points, 8);
  const Partition<> shared = image(relation, pieces, points);
  std::vector<std::jthread> threads;
  for (Index k = 0; k < 8; ++k) {
    threads.emplace_back([&, k] {
      for (int round = 0; round < 5; ++round) {
        EXPECT_TRUE(shared[k].contains(values[k * 625]));
        EXPECT_TRUE(preimage(relation, shared, points)[k] == pieces[k]);
      }
    });
  }
}

TEST(PartitionOrder, AFieldLiesWhereItWasLastWrittenWhateverTheHostHasRead) {
  const Array<int> colors = placed<int>({0, 1, 1, 0});
  EXPECT_EQ(colors.host_read()[1], 1);
  EXPECT_EQ(partition_by_field(four(), Field{colors}, 2).report().path,
            on_host() ? PartitionPath::host : PartitionPath::device);
  colors.host_write()[1] = 0;
  EXPECT_EQ(partition_by_field(four(), Field{colors}, 2).report().path, PartitionPath::host);
}

TEST(PartitionOrder, AFieldLiesAtTheCallWhereItsLastPendingWriterOrPrefetchPutsIt) {
  const Device device = on_host() ? find_device("emulated") : default_device();
  const Array<int> colors(4);
  UserEvent gate;
  const auto partition = [&] { return partition_by_field(four(), Field{colors}, 2); };
  Queue(device).fill(colors, 1, {.after = gate.event()});
  const Partition<> written = partition();
  Queue(Device{}).fill(colors, 0);
  const Partition<> rewritten = partition();
  colors.prefetch(device);
  const Partition<> prefetched = partition();
  gate.trigger();
  EXPECT_EQ(written.report().path, PartitionPath::device);
  EXPECT_EQ(rewritten.report().path, PartitionPath::host);
  EXPECT_EQ(prefetched.report().path, PartitionPath::device);
}

TEST(PartitionOrder, APendingSetLiesWhereItIsPlannedToBe) {
  const Device device = on_host() ? find_device("emulated") : default_device();
  for (const bool to_host : {false, true}) {
    UserEvent gate;
    const Partition<> pending = partition_equally(
        four(), 2, {.after = gate.event(), .device = device, .results_on_host = to_host});
    const Partition<> united = unite(pending, pending);
    gate.trigger();
    EXPECT_EQ(united.report().path, to_host ? PartitionPath::host : PartitionPath::device);
  }
}

}  // namespace
}  // namespace runnel::test
