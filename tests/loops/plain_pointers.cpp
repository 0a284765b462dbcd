// Which bodies the default mode may hold back. Each waits behind an event with many others of its
// kind, so whether it goes out in a graph does not depend on how fast it was submitted.
#include <gtest/gtest.h>

#include <cstdint>
#include <runnel/runnel.hpp>

namespace plain_pointers {

namespace rn = runnel;
using rn::Index;
using Ints = rn::Array<int>;

constexpr int launches = 400;

template <class Capture>
struct AddOne {
  RUNNEL_FN void operator()(Index i) const { ++total[i]; }

  float before;
  rn::View<int> total;
  Capture capture;
};

struct Numbers {
  int rows, columns;
  Index size, large, negative;
  double factor;
  char letters[8];  // Padding would hold whatever was on the stack, which may be an address.
};
struct Nested {
  double factor;
  struct {
    int count;
    int* pointers[2];
  } inner;
};
struct [[gnu::packed]] Packed {
  char tag;
  int* pointer;
};

class PlainPointers : public testing::Test {
 public:
  void SetUp() override {
    if (queue.device().kind() == rn::DeviceKind::host) GTEST_SKIP() << "nothing is launched";
    memory = static_cast<int*>(queue.allocate(sizeof(int)));
  }
  void TearDown() override {
    if (memory != nullptr) queue.free(memory);
  }

  template <class Body>
  bool is_batched(const Body& body) {
    const int before = total.host_read()[0];
    queue.parallel_for(1, body).wait();
    const std::uint64_t in_graphs = queue.device().counters().replayed_launches;
    rn::UserEvent start;
    queue.depend_on(start.event());
    for (int launch = 0; launch < launches; ++launch) queue.parallel_for(1, body);
    start.trigger();
    EXPECT_EQ(total.host_read()[0], before + 1 + launches);
    return queue.device().counters().replayed_launches > in_graphs;
  }
  template <class Capture>
  bool is_batched_with(const Capture& capture) {
    return is_batched(AddOne<Capture>{1, total.write(), capture});
  }
  bool is_lambda_batched() {
    const auto view = total.write();
    const double one = 1;
    return is_batched([=] RUNNEL_FN(Index i) { view[i] += static_cast<int>(one); });
  }
  bool is_lambda_batched_with(int* pointer) {
    const auto view = total.write();
    return is_batched([=] RUNNEL_FN(Index i) {
      ++view[i];
      if (pointer != nullptr) *pointer = 1;
    });
  }

  rn::Queue queue{rn::default_device(), {.submission = rn::Submission::batched}};
  Ints total{1};
  int* memory = nullptr;
};

TEST_F(PlainPointers, ViewsAndNumbersAreBatched) {
  EXPECT_TRUE(is_batched_with(0));
  EXPECT_TRUE(is_batched_with(Numbers{300, 0, 3000, 3'000'000'000, -1, 2.5, "x"}));
  EXPECT_TRUE(is_lambda_batched());
}

TEST_F(PlainPointers, APointerIsFoundWhereverItLies) {
  static int global = 0;
  int local = 0;
  const std::vector<int> small(1), large(1 << 20);
  EXPECT_FALSE(is_batched_with(memory));
  EXPECT_FALSE(is_batched_with(memory - 1'000'000));
  EXPECT_FALSE(is_batched_with(reinterpret_cast<std::uintptr_t>(memory)));
  EXPECT_FALSE(is_batched_with(Nested{1, {2, {nullptr, memory}}}));
  EXPECT_FALSE(is_batched_with(Packed{'x', memory}));
  for (const int* pointer : {small.data(), large.data(), &std::as_const(global)}) {
    EXPECT_FALSE(is_batched_with(pointer));
  }
  EXPECT_FALSE(is_batched_with(&local));
}

TEST_F(PlainPointers, EachLaunchOfATypeIsJudgedAfresh) {
  EXPECT_TRUE(is_lambda_batched_with(nullptr));
  EXPECT_FALSE(is_lambda_batched_with(memory));
  EXPECT_TRUE(is_lambda_batched_with(nullptr));
}

TEST_F(PlainPointers, MemoryWhoseAddressTheProgramKnowsCountsAsAPointer) {
  total.reserve(queue.device());
  EXPECT_TRUE(is_batched_with(0));
  queue.task([view = total.read()](rn::Task&) { static_cast<void>(view.data()); });
  EXPECT_FALSE(is_batched_with(0));

  total = Ints(1, "pinned", rn::Memory::pinned);
  EXPECT_FALSE(is_batched_with(0));

  total = Ints::borrow(memory, 1, queue.device(), queue.mark());
  queue.fill(total, 0);
  EXPECT_FALSE(is_batched_with(0));
  total.give_back().wait();
}

TEST_F(PlainPointers, InstantNeverBatches) {
  const rn::Queue usual = std::exchange(
      queue, rn::Queue(rn::default_device(), {.submission = rn::Submission::instant}));
  usual.wait();
  EXPECT_FALSE(is_batched_with(0));
}

}  // namespace plain_pointers
