// Handles that outlive their meaning.
#include <memory>
#include <runnel/partitioning.hpp>
#include <span>

#include "array/support.hpp"

namespace array_test {
namespace {

template <class Access>
constexpr bool gives_iterators = requires {
  std::declval<Access>().begin();
}
|| requires { std::declval<Access>().end(); };
template <class Access>
constexpr bool gives_a_span = std::is_convertible_v<Access, std::span<const int>>;

static_assert(gives_a_span<const rn::HostAccess<const int>&> && gives_a_span<rn::HostAccess<int>&>);
static_assert(!gives_a_span<rn::HostAccess<const int>> && !gives_a_span<rn::HostAccess<int>>);
static_assert(gives_iterators<rn::HostAccess<int>&> && !gives_iterators<rn::HostAccess<int>>);
static_assert(std::is_same_v<decltype(Numbers().host_read()[0]), int>);

template <int N>
constexpr bool takes_two_coordinates = requires {
  rn::Point<N>{1, 2};
}
|| requires { rn::Array<int, N>({1, 2}); }
|| requires(rn::View<int, N> view) { view[{1, 2}]; };
static_assert(takes_two_coordinates<2> && !takes_two_coordinates<3> && !takes_two_coordinates<4>);

template <int To>
constexpr bool takes_two_rows = requires {
  rn::affine<1, To>({1, 2}, {});
}
|| requires { rn::affine<2, To>({{{1, 0}, {0, 1}}}, {}); };
static_assert(takes_two_rows<2> && !takes_two_rows<3>);
static_assert(sizeof(rn::affine<2, 2>({{{1, 0}, {0, 1}}}, {})) > 0);

constexpr const char* resized = "before that array was resized";

TEST(AfterResize, AnEarlierViewIsRefusedOnceNoArrayHasItsData) {
  const rn::Queue queue;
  Numbers numbers(counting(10), "particles");
  const auto view = numbers.write();
  Numbers part = numbers.slice(0, 5);
  numbers.resize(20);
  add(queue, view, 1);
  EXPECT_EQ(values_of(part), counting(5, 1));
  part = {};
  EXPECT_ERROR(invalid_state, resized, add(queue, view, 1));
  EXPECT_ERROR(invalid_state, "'particles'", sum(queue, view));
  EXPECT_EQ(sum(queue, numbers.read()).get(), 45);
}

TEST(AfterResize, SoIsAViewOfAnArrayThatWasEmpty) {
  Numbers numbers(0);
  const auto view = numbers.write();
  numbers.resize(20);
  EXPECT_ERROR(invalid_state, resized, add(rn::Queue(), view, 1));
}

TEST(AfterResize, ALaterViewOfTheOldDataStillKeepsItAlive) {
  Numbers numbers(counting(10));
  Numbers(numbers).resize(20);
  const auto view = numbers.read();
  numbers = {};
  EXPECT_EQ(sum(rn::Queue(), view).get(), 45);
}

TEST(AfterResize, EarlierFieldsAndRelationsAreRefused) {
  const rn::IndexSpace<> space(rn::Box<>(0, 4));
  const rn::Partition<> whole = rn::partition_equally(space, 1);
  Numbers colors(Values{0, 1, 1, 0}), none(0);
  const rn::Field field{colors}, empty{none};
  const rn::Relation<> table = rn::table(colors, 1);
  const rn::Relation<> rows = rn::csr(Numbers(counting(5)), colors);
  const rn::Partition<> earlier = rn::partition_by_field(space, field, 2);
  colors.resize(5);
  none.resize(4);
  EXPECT_EQ(earlier[1].volume(), 2);
  EXPECT_ERROR(invalid_state, resized, rn::partition_by_field(space, field, 2));
  EXPECT_ERROR(invalid_state, resized, rn::partition_by_field(space, empty, 2));
  EXPECT_ERROR(invalid_state, resized, rn::image(table, whole, space));
  EXPECT_ERROR(invalid_state, resized, rn::preimage(rows, whole, space));
  EXPECT_ERROR(invalid_state, resized, rn::Queue().host_task([field] {}));
}

TEST(AfterResize, AnEarlierTaskMayReadItsCopyButNotWriteIt) {
  Numbers numbers(counting(10));
  rn::UserEvent gate;
  Values seen;
  const Options held{.after = gate.event()};
  const rn::Event read =
      rn::Queue().host_task([numbers, &seen] { seen = values_of(numbers); }, held);
  const rn::Event lost = rn::Queue().host_task([numbers] { numbers.host_write()[0] = 7; }, held);
  numbers.resize(20);
  gate.trigger();
  read.wait();
  EXPECT_EQ(seen, counting(10));
  EXPECT_ERROR(task_failed, resized, lost.wait());
}

TEST(AfterResize, AnEarlierTaskMayNotWriteASliceOfItsCopyEither) {
  Numbers numbers(10);
  rn::UserEvent gate;
  const rn::Event lost = rn::Queue().host_task(
      [numbers] { numbers.slice(0, 1).host_write()[0] = 7; }, {.after = gate.event()});
  numbers.resize(20);
  gate.trigger();
  EXPECT_ERROR(task_failed, resized, lost.wait());
}

TEST(AfterResize, ACopyThatLeftATaskKeepsTheOldData) {
  const rn::Queue queue;
  Numbers numbers(counting(10)), kept;
  const auto view = numbers.write();
  queue.host_task([numbers, &kept] { kept = numbers; }).wait();
  numbers.resize(20);
  kept.host_write()[0] = 7;
  add(queue, view, 1);
  queue.host_task([kept] { kept.host_write()[0] += 1; }).wait();
  EXPECT_EQ(kept.host_read()[0], 9);
  kept.resize(30);
  EXPECT_ERROR(invalid_state, resized, add(queue, view, 1));
}

TEST(AfterResize, ATaskKeepsItsArrayWhenItResizesACopy) {
  rn::UserEvent gate;
  int seen = 0;
  const rn::Event done = rn::Queue().host_task(
      [numbers = Numbers(10), &seen] {
        Numbers copy = numbers;
        copy.resize(20);
        numbers.host_write()[0] = 7;
        seen = numbers.host_read()[0] + copy.host_read()[0];
      },
      {.after = gate.event()});
  gate.trigger();
  done.wait();
  EXPECT_EQ(seen, 7);
}

TEST(EmptyView, MayBeCapturedByALoopThatDoesNotIndexIt) {
  const Numbers numbers(100);
  rn::Queue(host).parallel_for(
      100, [to = numbers.write(), none = rn::View<int>(), empty = Numbers(0).read()](Index i) {
        to[i] = static_cast<int>(i) + (i < none.size() ? none[i] + empty[i] : 0);
      });
  EXPECT_EQ(values_of(numbers), counting(100));
}

TEST(UnboundView, IsANamedErrorOnTheCpu) {
  const Numbers numbers(100, "numbers");
  const auto view = numbers.write();
  const auto shared = std::make_shared<rn::View<int>>(view);
  for (const rn::Queue& queue : {rn::Queue(host), rn::Queue(peer())}) {
    const auto is_refused = [&](rn::Event /*submitted*/) {
      return throws(rn::ErrorCode::task_failed, "'numbers' has no data", [&] { queue.wait(); });
    };
    EXPECT_TRUE(is_refused(queue.parallel_for(100, [&](Index i) { view[i] = 1; })));
    EXPECT_TRUE(is_refused(queue.parallel_for(
        100, [shared, own = view](Index i) { own[i] = i == 99 ? (*shared)[i] : 0; })));
    queue.fill(numbers, 0);
    EXPECT_TRUE(
        is_refused(queue.reduce(100, 0, rn::Sum{}, [&](Index i) { return view[i]; }).event()));
    EXPECT_TRUE(is_refused(queue.host_task([&] { view(0) = 1; })));
  }
}

}  // namespace
}  // namespace array_test
