#include <gtest/gtest.h>

#include <limits>
#include <string>

#include "halo/model.hpp"

namespace runnel::halo_test {
namespace {

using Locals = std::vector<LocalIndex>;

void expect_set(const IndexSpace<>& found, Points expected) {
  std::sort(expected.begin(), expected.end());
  expected.erase(std::unique(expected.begin(), expected.end()), expected.end());
  EXPECT_EQ(to_vector(found.points()), expected);
}

void expect_rows(const Model& model, const HaloPiece& piece) {
  const auto local = model.local_indices(piece.id);
  Points offsets = {0}, points[2];
  Locals indices, rows[2];
  for (const Index source : model.sources[piece.id]) {
    bool boundary = false;
    for (const Index point : model.rows[source]) {
      indices.push_back(local.contains(point) ? local.at(point) : -1);
      boundary = boundary || model.is_ghost(point, piece.id);
    }
    points[boundary].push_back(source);
    rows[boundary].push_back(static_cast<LocalIndex>(offsets.size()) - 1);
    offsets.push_back(std::ssize(indices));
  }
  EXPECT_EQ(to_vector(piece.offsets), offsets);
  EXPECT_EQ(to_vector(piece.indices), indices);
  EXPECT_EQ(to_vector(piece.interior_rows), rows[0]);
  EXPECT_EQ(to_vector(piece.boundary_rows), rows[1]);
  expect_set(piece.interior, points[0]);
  expect_set(piece.boundary, points[1]);
}

/// Returns the points in the list.
Points expect_list(const Model& model, const HaloPiece& piece, bool sending) {
  const auto local = model.local_indices(piece.id);
  Points neighbors, offsets = {0}, points;
  Locals indices;
  for (Index other = 0; other < model.pieces(); ++other) {
    for (const Index ghost : model.ghosts(sending ? other : piece.id)) {
      if (model.owner.at(ghost) != (sending ? piece.id : other)) continue;
      points.push_back(ghost);
      indices.push_back(local.at(ghost));
    }
    if (std::ssize(indices) == offsets.back()) continue;
    neighbors.push_back(other);
    offsets.push_back(std::ssize(indices));
  }
  const HaloList& list = sending ? piece.sends : piece.receives;
  EXPECT_EQ(list.neighbors, neighbors);
  EXPECT_EQ(list.offsets, offsets);
  EXPECT_EQ(to_vector(list.indices), indices);
  return points;
}

/// The points that each row of a piece or a group reaches, by way of its local numbering.
template <class Piece>
std::vector<Points> rows_of(const Piece& piece) {
  const Points points = to_vector(piece.points), offsets = to_vector(piece.offsets);
  const Locals indices = to_vector(piece.indices);
  std::vector<Points> rows(offsets.size() - 1);
  for (std::size_t row = 0; row < rows.size(); ++row) {
    for (Index e = offsets[row]; e < offsets[row + 1]; ++e) {
      rows[row].push_back(indices[e] < 0 ? -1 : points[indices[e]]);
    }
  }
  return rows;
}

/// Of the points 0 to 3 in two pieces.
std::vector<Points> rows_under(const Relation<>& relation) {
  const HaloPlan plan(partition_of({{0, 1}, {2, 3}}), relation);
  std::vector<Points> rows = rows_of(plan.pieces()[0]);
  for (const Points& row : rows_of(plan.pieces()[1])) rows.push_back(row);
  return rows;
}

template <class T>
Array<T> array_of(const std::vector<T>& values) {
  return Array<T>(values);
}

TEST(HaloPlan, MatchesBruteForce) {
  for (unsigned seed = 0; seed < 42 && !HasFailure(); ++seed) {
    const Model model(seed);
    const HaloPlan plan = model.plan({.queues = queues_for(model.pieces(), seed % 4 >= 2)});
    ASSERT_EQ(std::ssize(plan.pieces()), model.pieces());
    for (const HaloPiece& piece : plan.pieces()) {
      SCOPED_TRACE("seed " + std::to_string(seed) + ", piece " + std::to_string(piece.id));
      EXPECT_EQ(piece.owned_count, std::ssize(model.owned[piece.id]));
      EXPECT_EQ(piece.local_count, std::ssize(model.local_points(piece.id)));
      EXPECT_EQ(to_vector(piece.points), model.local_points(piece.id));
      expect_set(piece.owned, model.owned[piece.id]);
      expect_set(piece.shared, expect_list(model, piece, true));
      expect_set(piece.ghosts, expect_list(model, piece, false));
      expect_rows(model, piece);
    }
  }
}

TEST(HaloPlan, RewritesEveryKindOfRelation) {
  using Rows = std::vector<Points>;
  constexpr Index vast = Index{1} << 61;
  EXPECT_EQ(rows_under(Relation<>()), Rows(4));
  EXPECT_EQ(rows_under(pointers(Field(array_of<std::int8_t>({3, -1, 0})))),
            (Rows{{3}, {-1}, {0}, {}}));
  EXPECT_EQ(rows_under(table(array_of<std::uint16_t>({1, 2, 9, 0, 3, 3, 1, 0}), 2)),
            (Rows{{1, 2}, {-1, 0}, {3, 3}, {1, 0}}));
  EXPECT_EQ(rows_under(csr(array_of<int>({1, 1, 3, 4}), array_of<unsigned>({9, 3, 0, 1}))),
            (Rows{{}, {3, 0}, {1}, {}}));
  EXPECT_EQ(rows_under(ranges(Field(array_of<Box<>>({{1, 3}, {2, 1}, {-vast, vast}, {3, 9}})))),
            (Rows{{1, 2}, {}, {0, 1, 2, 3}, {3}}));
  EXPECT_EQ(rows_under(affine<1, 1>({-2}, 5)), (Rows{{-1}, {3}, {1}, {-1}}));

  Field<int> in_pieces;
  in_pieces.add(array_of<int>({2, 9, 1}), Box<>(0, 3), IndexSpace<>::from_points(Points{0, 2}));
  in_pieces.add(array_of<int>({3, 9, 0}), Box<>(1, 4), IndexSpace<>::from_points(Points{1, 3}));
  EXPECT_EQ(rows_under(pointers(in_pieces)), (Rows{{2}, {3}, {1}, {0}}));
}

TEST(HaloPlan, TakesNoMoreLaunchesForMorePieces) {
  const auto launches = [](Index pieces) {
    constexpr Index points = 64;
    Points everyone(points * points);
    for (Index i = 0; i < std::ssize(everyone); ++i) everyone[i] = i % points;
    const auto before = default_device().counters().launches;
    const HaloPlan plan(partition_equally(IndexSpace<>(Box<>(0, points)), pieces),
                        table(array_of(everyone), points));
    EXPECT_EQ(std::ssize(plan.pieces()[0].sends.neighbors), pieces - 1);
    return default_device().counters().launches - before;
  };
  // The slack is for a further level of each scan.
  EXPECT_LE(launches(64), launches(4) + 8);
}

void expect_group(const HaloPlan& plan, const HaloGroup& group) {
  std::vector<Points> points;
  for (const HaloPiece& piece : plan.pieces()) points.push_back(to_vector(piece.points));
  EXPECT_EQ(to_vector(group.points), in_group(plan, group, points));

  Points first_owned = {0}, first_ghost = {group.owned_count}, first_row = {0};
  std::vector<Points> rows;
  Locals indices, interior, boundary;
  for (const Index k : group.pieces) {
    const HaloPiece& piece = plan.pieces()[k];
    EXPECT_EQ(piece.queue.device(), group.queue.device());
    for (const Index i : to_vector(piece.indices)) {
      const Index first =
          i < piece.owned_count ? first_owned.back() : first_ghost.back() - piece.owned_count;
      indices.push_back(i < 0 ? -1 : static_cast<LocalIndex>(first + i));
    }
    const auto before = static_cast<LocalIndex>(rows.size());
    for (const LocalIndex row : to_vector(piece.interior_rows)) interior.push_back(before + row);
    for (const LocalIndex row : to_vector(piece.boundary_rows)) boundary.push_back(before + row);
    for (const Points& row : rows_of(piece)) rows.push_back(row);
    first_owned.push_back(first_owned.back() + piece.owned_count);
    first_ghost.push_back(first_ghost.back() + piece.local_count - piece.owned_count);
    first_row.push_back(std::ssize(rows));
  }
  EXPECT_EQ(rows_of(group), rows);
  EXPECT_EQ(to_vector(group.indices), indices);
  EXPECT_EQ(to_vector(group.interior_rows), interior);
  EXPECT_EQ(to_vector(group.boundary_rows), boundary);
  EXPECT_EQ(group.first_owned, first_owned);
  EXPECT_EQ(group.first_ghost, first_ghost);
  EXPECT_EQ(group.first_row, first_row);
  EXPECT_EQ((Points{group.owned_count, group.local_count, group.row_count}),
            (Points{first_owned.back(), first_ghost.back(), first_row.back()}));
}

TEST(HaloPlan, AGroupNumbersThePiecesOfADeviceAsOne) {
  for (unsigned seed = 1; seed < 9; ++seed) {
    SCOPED_TRACE(seed);
    const Model model(seed);
    const HaloPlan plan = model.plan({.queues = queues_for(model.pieces(), seed % 4 >= 2)});
    std::set<std::string> devices;
    Points grouped;
    for (const HaloGroup& group : plan.groups()) {
      expect_group(plan, group);
      EXPECT_TRUE(devices.insert(group.queue.device().id()).second);
      grouped.insert(grouped.end(), group.pieces.begin(), group.pieces.end());
    }
    EXPECT_EQ(std::ssize(std::set(grouped.begin(), grouped.end())), model.pieces());
  }
}

TEST(HaloPlan, OfNoPiecesIsEmpty) {
  const HaloPlan plan(Partition<>{}, Relation<>{});
  EXPECT_TRUE(plan.pieces().empty() && plan.groups().empty());
  EXPECT_TRUE(plan.update(plan.make_arrays<int>()).done());
}

TEST(HaloPlan, RefusesArgumentsThatDoNotFit) {
  const Partition<> two = partition_of({{0}, {1}});
  const Partition<> vast({IndexSpace<>(Box<>(0, Index{1} << 31))});
  const Relation<> none;
  const auto says = [](const char* part, const auto& call) {
    const std::string message = refusal(call);
    EXPECT_NE(message.find(part), message.npos) << message;
  };
  says("overlap", [&] { return HaloPlan(partition_of({{0, 1}, {1}}), none); });
  says("1 sources", [&] { return HaloPlan(two, none, partition_of({{0}})); });
  says("3 queues", [&] { return HaloPlan(two, none, {.queues = queues_for(3, false)}); });
  says("32-bit", [&] { return HaloPlan(vast, none); });
  EXPECT_THROW(HaloPlan(two, csr(array_of<int>({0, 5, 1}), array_of<int>({1}))), Error);
}

}  // namespace
}  // namespace runnel::halo_test
