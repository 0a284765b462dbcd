// Every rank draws the same whole problem from a seed, solves it alone, and then takes part in
// solving it with only its share of the field and of the pieces.
#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <runnel/mpi/partitioning.hpp>
#include <runnel/runnel.hpp>

#include "support/expect_error.hpp"

namespace {

using namespace runnel;

template <class T>
Array<T> placed(const std::vector<T>& values) {
  Array<T> array{std::span<const T>(values)};
  array.prefetch(default_device());
  return array;
}

class AcrossRanks : public testing::Test {
 protected:
  Index draw(Index least, Index most) {
    return std::uniform_int_distribution<Index>(least, most)(random);
  }

  /// This rank's part of a random cut of [0, count), which often leaves ranks with nothing.
  Box<> draw_share(Index count) {
    std::vector<Index> cuts{0, count};
    while (std::ssize(cuts) <= ranks.size()) {
      cuts.push_back(draw(0, 3) == 0 ? cuts[draw(0, std::ssize(cuts) - 1)] : draw(0, count));
    }
    std::ranges::sort(cuts);
    return {cuts[rank], cuts[rank + 1]};
  }

  template <int N>
  Point<N> draw_point(Box<N> box, Index margin = 0) {
    if constexpr (N == 1) {
      return draw(box.begin - margin, box.end - 1 + margin);
    } else {
      Point<N> point{};
      for (int axis = 0; axis < N; ++axis) {
        point[axis] = draw(box.begin[axis] - margin, box.end[axis] - 1 + margin);
      }
      return point;
    }
  }

  /// Empty, the whole box, a smaller one, or scattered points.
  template <int N>
  IndexSpace<N> draw_set(Box<N> box) {
    const Index kind = draw(0, 7);
    if (kind == 0) return {};
    if (kind == 1) return box;
    if (kind == 2) return Box<N>{box.begin, draw_point(box)};
    std::vector<Point<N>> points(draw(1, 1500));
    for (Point<N>& point : points) point = draw_point(box);
    return IndexSpace<N>::from_points(points);
  }

  template <int N>
  Partition<N> draw_pieces(Box<N> box, Index count) {
    std::vector<IndexSpace<N>> pieces(count);
    for (IndexSpace<N>& piece : pieces) piece = draw_set(box);
    return Partition<N>(pieces);
  }

  template <int N>
  static Partition<N> part(const Partition<N>& all, Box<> own) {
    return Partition<N>(std::vector(all.begin() + own.begin, all.begin() + own.end));
  }

  template <int N>
  static void expect_part(const Partition<N>& found, const Partition<N>& all, Box<> own) {
    ASSERT_EQ(found.size(), own.end - own.begin);
    EXPECT_TRUE(found.ready().done());
    for (Index k = 0; k < found.size(); ++k) {
      EXPECT_TRUE(found[k] == all[own.begin + k])
          << "piece " << own.begin + k << " has " << found[k].volume()
          << " points, and should have " << all[own.begin + k].volume();
    }
  }

  /// This rank's part of a field over `layout`: a slab, or points dealt out at random.
  template <class T, int N>
  Field<T, N> draw_part(const std::vector<T>& values, Box<N> layout) {
    Field<T, N> field;
    if (draw(0, 2) == 0) {
      const Array<Point<N>> all = IndexSpace<N>(layout).points();
      std::vector<Point<N>> own;
      const auto points = all.host_read();
      for (Index i = 0; i < all.size(); ++i) {
        if (draw(0, ranks.size() - 1) == rank) own.push_back(points[i]);
      }
      return field.add(placed(values), layout, IndexSpace<N>::from_points(own));
    }
    const Index top = detail::coordinate(layout.begin, 0);
    const Index rows = detail::coordinate(layout.end, 0) - top;
    const Index width = std::ssize(values) / rows;
    const auto add_rows = [&](Index first, Index past) {
      if (first == past) return;
      Box<N> slab = layout;
      if constexpr (N == 1) {
        slab = {top + first, top + past};
      } else {
        slab.begin[0] = top + first;
        slab.end[0] = top + past;
      }
      field.add(placed(std::vector(values.begin() + first * width, values.begin() + past * width)),
                slab, slab);
    };
    const Index middle = draw(0, rows);
    for (const Box<> half : {Box<>{0, middle}, Box<>{middle, rows}}) {
      const Box<> own = draw_share(half.end - half.begin);
      add_rows(half.begin + own.begin, half.begin + own.end);
    }
    return field;
  }

  template <int From, int To>
  void compare(const Relation<From, To>& whole, const Relation<From, To>& mine, Box<From> from,
               Box<To> to) {
    const Index count = draw(0, 9);
    const Box<> own = draw_share(count);
    const Partition<From> sources = draw_pieces(from, count);
    const Partition<To> targets = draw_pieces(to, count);
    const IndexSpace<From> in_from = draw(0, 2) > 0 ? from : draw_set(from);
    const IndexSpace<To> in_to = draw(0, 2) > 0 ? to : draw_set(to);

    const Partition<To> reached = image(whole, sources, in_to);
    expect_part(mpi::image(ranks, mine, part(sources, own), in_to), reached, own);
    expect_part(mpi::image_minus(ranks, mine, part(sources, own), in_to, part(targets, own)),
                subtract(reached, targets), own);
    // Random targets in a vast space would meet no pointer.
    for (const Partition<To>& sought : {targets, reached, make_disjoint(reached)}) {
      expect_part(mpi::preimage(ranks, mine, part(sought, own), in_from),
                  preimage(whole, sought, in_from), own);
    }
  }

  template <int From, int To>
  void compare_pointers(Box<From> from, Box<To> to) {
    std::vector<Point<To>> values(IndexSpace<From>(from).volume());
    for (Point<To>& value : values) value = draw_point(to, 2);
    compare(pointers(Field<Point<To>, From>(placed(values), from)),
            pointers(draw_part(values, from)), from, to);
  }

  template <class Check>
  void for_each_seed(int seeds, const Check& check) {
    for (int seed = 0; seed < seeds; ++seed) {
      SCOPED_TRACE(testing::Message() << "seed " << seed << ", rank " << rank);
      random.seed(seed);
      check();
    }
  }

  /// What a call makes this rank send.
  template <class Call>
  std::uint64_t bytes_of(const Call& call) {
    const std::uint64_t before = ranks.bytes_sent();
    call();
    return ranks.bytes_sent() - before;
  }

  const mpi::Communicator ranks{MPI_COMM_WORLD};
  const int rank = ranks.rank();
  const bool is_last = rank == ranks.size() - 1;
  std::mt19937_64 random;
};

TEST_F(AcrossRanks, ColorsMatchOneProcess) {
  for_each_seed(12, [&] {
    const Box<2> grid{{-20, 5}, {draw(1, 40), draw(6, 90)}};
    const Index count = draw(0, 11);
    std::vector<int> colors(IndexSpace<2>(grid).volume());
    for (int& color : colors) color = static_cast<int>(draw(-1, count + 1));
    const Field<int, 2> whole(placed(colors), grid);
    const Field<int, 2> mine = draw_part(colors, grid);
    const IndexSpace<2> space = draw(0, 1) == 0 ? grid : draw_set(grid);
    const Box<> own = draw_share(count);
    expect_part(mpi::partition_by_field(ranks, space, mine, own.end - own.begin),
                partition_by_field(space, whole, count), own);

    std::vector<int> list(count);
    std::iota(list.begin(), list.end(), -1);
    std::ranges::shuffle(list, random);
    const auto own_list = std::span<const int>(list).subspan(own.begin, own.end - own.begin);
    expect_part(mpi::partition_by_field(ranks, space, mine, own_list),
                partition_by_field(space, whole, list), own);
  });
}

TEST_F(AcrossRanks, PointersMatchOneProcess) {
  for_each_seed(12, [&] {
    const Index far = Index{1} << 61;
    const std::array<Box<>, 3> spaces{{{0, 500}, {-70'000, 200'000}, {-far, far}}};
    compare_pointers(Box<>{65'000, 65'000 + draw(1, 3000)}, spaces[draw(0, 2)]);
  });
}

TEST_F(AcrossRanks, PointersOfSeveralDimensionsMatchOneProcess) {
  for_each_seed(8, [&] {
    compare_pointers(Box<2>{{-3, 10}, {draw(1, 40), draw(11, 60)}},
                     Box<3>{{0, -5, 7}, {draw(1, 12), 9, 30}});
  });
}

TEST_F(AcrossRanks, RangesMatchOneProcess) {
  for_each_seed(8, [&] {
    const Box<> from{-100, draw(1, 900)};
    const Box<> to{0, 300'000};
    std::vector<Box<>> values(from.end - from.begin);
    for (Box<>& range : values) {
      range.begin = draw_point(to, 50);
      range.end = range.begin + draw(-5, draw(0, 99) == 0 ? 100'000 : 40);
    }
    compare(ranges(Field<Box<>>(placed(values), from)), ranges(draw_part(values, from)), from, to);
  });
}

TEST_F(AcrossRanks, RowsMatchOneProcess) {
  for_each_seed(8, [&] {
    const Box<> rows{0, draw(1, 2000)};
    const Box<> own = draw_share(rows.end);
    std::vector<int> offsets{0};
    while (std::ssize(offsets) <= rows.end) {
      offsets.push_back(offsets.back() + static_cast<int>(draw(0, 3)));
    }
    std::vector<Index> indices(3 * rows.end);
    for (Index& index : indices) index = draw_point(rows, 1);
    const auto slice = [&](Index first, Index past) {
      return placed(std::vector(indices.begin() + first, indices.begin() + past));
    };
    std::vector<int> own_offsets(offsets.begin() + own.begin, offsets.begin() + own.end + 1);
    for (int& offset : own_offsets) offset -= offsets[own.begin];
    const Relation<> sparse = csr(placed(own_offsets), slice(offsets[own.begin], offsets[own.end]));
    compare(csr(placed(offsets), placed(indices)), mpi::rows_from(own.begin, sparse), rows, rows);
    compare(table(placed(indices), 3),
            mpi::rows_from(own.begin, table(slice(3 * own.begin, 3 * own.end), 3)), rows, rows);
  });
}

TEST_F(AcrossRanks, AnAffineMapMatchesOneProcess) {
  for_each_seed(3, [&] {
    const Relation<> map = affine<1, 1>({draw(-3, 3)}, draw(0, 50));
    compare(map, map, Box<>{0, 900}, Box<>{-1000, 1000});
  });
}

TEST_F(AcrossRanks, SetsTravelCompressedAndOnlyWhereTheyAreNeeded) {
  // Each rank's random points lead to themselves, so no rank needs another's.
  constexpr Index n = 1 << 20;
  const IndexSpace<> all = Box<>{0, n * ranks.size()};
  const Box<> own{n * rank, n * (rank + 1)};
  std::vector<Index> values(n);
  std::iota(values.begin(), values.end(), own.begin);
  std::vector<Index> some;
  std::ranges::sample(values, std::back_inserter(some), n / 4, random);
  const Partition<> pieces({IndexSpace<>::from_points(some)});
  const Relation<> same = pointers(Field(placed(values), own));
  EXPECT_LT(bytes_of([&] { EXPECT_TRUE(mpi::image(ranks, same, pieces, all)[0] == pieces[0]); }),
            1000U);

  // Now all the field is on the next rank: a bitmap goes there and one comes back.
  const Index next = n * ((rank + ranks.size() - 1) % ranks.size());
  std::iota(values.begin(), values.end(), next);
  const Relation<> moved = pointers(Field(placed(values), Box<>{next, next + n}));
  EXPECT_LT(bytes_of([&] { EXPECT_TRUE(mpi::image(ranks, moved, pieces, all)[0] == pieces[0]); }),
            n / 3U);
}

TEST_F(AcrossRanks, FewScatteredPointersDoNotFetchAllTheTargets) {
  // Every rank's targets and pointers span the whole space.
  const Box<> all{0, 1 << 26};
  random.seed(rank);
  std::vector<Index> points(200'000);
  for (Index& point : points) point = draw_point(all);
  const Partition<> targets({IndexSpace<>::from_points(points)});
  points.resize(100);
  const Box<> own{Index{100} * rank, Index{100} * (rank + 1)};
  const std::uint64_t bytes = bytes_of([&] {
    const Relation<> few = pointers(Field(placed(points), own));
    const Partition<> found = mpi::preimage(ranks, few, targets, IndexSpace<>(own));
    EXPECT_EQ(intersect(found[0], IndexSpace<>(own)).volume(), 100);
  });
  EXPECT_LT(bytes, targets[0].storage_bytes() * 11 / 10);
}

class Refusals : public AcrossRanks {
 protected:
  template <class Call>
  void expect_on_all(std::string_view words, const Call& call,
                     ErrorCode code = ErrorCode::invalid_argument) {
    EXPECT_TRUE(throws_error(code, words, call)) << "rank " << rank << " lacks: " << words;
    EXPECT_EQ(mpi::image(ranks, to_zero, pieces, all)[0].volume(), 1);  // All go on working.
  }

  const IndexSpace<> all = Box<>{0, Index{4} * ranks.size()};
  const Box<> own{Index{4} * rank, Index{4} * (rank + 1)};
  const Partition<> pieces{{IndexSpace<>(own)}};
  const Field<int> zeros{placed<int>({0, 0, 0, 0}), own};
  const Relation<> to_zero = pointers(zeros);
};

TEST_F(Refusals, BadArgumentsOnOneRankThrowOnAll) {
  expect_on_all("pieces is -1",
                [&] { mpi::partition_by_field(ranks, all, zeros, is_last ? -1 : 1); });
  expect_on_all("1 sources and 0 excluded", [&] {
    mpi::image_minus(ranks, to_zero, pieces, all, is_last ? Partition<>() : pieces);
  });
  const Relation<> rows =
      mpi::rows_from(own.begin, csr(placed<int>({0, 1, is_last ? 0 : 1, 1, 1}), placed<int>({0})));
  expect_on_all("must not decrease", [&] { mpi::image(ranks, rows, pieces, all); });
  expect_on_all("must not decrease", [&] { mpi::preimage(ranks, rows, pieces, all); });
}

TEST_F(Refusals, AFailedWriterOfOneRanksFieldThrowsOnAll) {
  const Array<int> values(4);
  const Event written = Queue().host_task([fails = is_last, view = values.write()] {
    if (fails) throw std::runtime_error("the mesh is missing");
  });
  const Field<int> field(values, own);
  for (const auto& call : std::vector<std::function<void()>>{
           [&] { mpi::partition_by_field(ranks, all, field, 1); },
           [&] { mpi::image(ranks, pointers(field), pieces, all); },
           [&] { mpi::preimage(ranks, pointers(field), pieces, all); }}) {
    expect_on_all("the mesh is missing", call, ErrorCode::task_failed);
  }
  if (!is_last) written.wait();
}

TEST_F(Refusals, RanksThatDisagreeAllThrow) {
  if (ranks.size() == 1) GTEST_SKIP() << "it takes two";
  const Field<int> wide(placed<int>({0, 0, 0, 0}),
                        is_last ? Box<>{own.begin - 1, own.end - 1} : own);
  expect_on_all("overlap at 1 points", [&] { mpi::partition_by_field(ranks, all, wide, 1); });
  expect_on_all("7 is listed twice",
                [&] { mpi::partition_by_field(ranks, all, zeros, std::array{7}); });
  expect_on_all("calls mpi::preimage", [&] {
    is_last ? mpi::preimage(ranks, to_zero, pieces, all) : mpi::image(ranks, to_zero, pieces, all);
  });
  expect_on_all("calls mpi::image_minus", [&] {
    is_last ? mpi::image_minus(ranks, to_zero, pieces, all, pieces)
            : mpi::image(ranks, to_zero, pieces, all);
  });
  expect_on_all("an affine map",
                [&] { mpi::image(ranks, is_last ? affine<1, 1>({1}, 0) : to_zero, pieces, all); });
  const Index far = (is_last ? 1 : -1) * (Index{1} << 62);
  expect_on_all("all ranks' targets", [&] {
    mpi::preimage(ranks, to_zero, Partition<>({IndexSpace<>(Box<>{far, far + 1})}), all);
  });
}

TEST_F(Refusals, OnlyRowsThatFitCanBeRenumbered) {
  EXPECT_TRUE(throws_error(ErrorCode::invalid_argument, "not one array",
                           [] { mpi::rows_from(5, affine<1, 1>({1}, 0)); }));
  EXPECT_TRUE(throws_error(ErrorCode::invalid_argument, "pass 2^63", [] {
    mpi::rows_from(std::numeric_limits<Index>::max(), table(placed<int>({0, 1}), 1));
  }));
}

}  // namespace
