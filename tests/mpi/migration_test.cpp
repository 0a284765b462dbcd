#include <numeric>

#include "mpi/fixture.hpp"
#include "support/expect_error.hpp"

namespace {
int fake_highest_tag = 0;
}

// NOLINTNEXTLINE(readability-identifier-naming)
int MPI_Comm_get_attr(MPI_Comm comm, int key, void* value, int* is_known) {
  const int status = PMPI_Comm_get_attr(comm, key, value, is_known);
  if (key == MPI_TAG_UB && fake_highest_tag > 0) *static_cast<int**>(value) = &fake_highest_tag;
  return status;
}

namespace runnel::halo_test {
namespace {

using Moves = Ranks;

/// Every rank draws every rank's destinations. An element's name is 10,000 times its rank plus its
/// place.
struct Deal {
  Deal(const mpi::Communicator& ranks, unsigned seed) {
    std::mt19937 random(seed);
    for (int rank = 0; rank < ranks.size(); ++rank) {
      const auto count = static_cast<Index>(random() % 3 == 0 ? 0 : random() % 3000);
      for (Index i = 0; i < count; ++i) {
        const int to =
            seed % 2 == 0 && random() % 50 != 0 ? rank : static_cast<int>(random() % ranks.size());
        if (rank == ranks.rank()) destinations.push_back(static_cast<short>(to));
        if (rank == ranks.rank()) before.push_back(10'000 * Index{rank} + i);
        if (to == ranks.rank()) after.push_back(10'000 * Index{rank} + i);
      }
    }
  }

  std::vector<short> destinations;
  Points before, after;
};

TEST_F(Moves, NewPlansPassOverTheTagsOfThoseThatLive) {
  fake_highest_tag = 16;
  const mpi::Communicator few_tags(MPI_COMM_WORLD);
  fake_highest_tag = 0;
  const Array<int> to_next(std::vector{(ranks.rank() + 1) % ranks.size()});
  const auto make = [&] { return mpi::Migration(few_tags, Queue(), to_next); };
  const mpi::Migration lasting = make();
  const Array<int> one(std::vector{1}), two(std::vector{2});
  for (int step = 0; step < 20; ++step) {
    const mpi::Migration fresh = make();
    Array<int> ones, twos;
    if (ranks.rank() % 2 == 0) ones = lasting(one);
    twos = fresh(two);
    if (ranks.rank() % 2 != 0) ones = lasting(one);
    EXPECT_EQ(ones.host_read()[0], 1);
    EXPECT_EQ(twos.host_read()[0], 2);
  }
  std::vector<mpi::Migration> all;
  EXPECT_TRUE(throws_error(ErrorCode::unsupported, "all of MPI's tags", [&] {
    while (all.size() < 20) all.push_back(make());
  }));
}

/// Rows of 21 numbers, which take two rounds.
Array<int, 2> rows_named(const Points& names) {
  Array<int, 2> rows(Box<2>({0, -1}, {std::ssize(names), 20}));
  const auto open = rows.host_write();
  for (Index at = 0; at < rows.size(); ++at)
    open.data()[at] = static_cast<int>(names[at / 21] * 21 + at % 21);
  return rows;
}

/// A row has as many entries as its name leaves when divided by four.
std::pair<Points, Points> ragged(const Points& names) {
  Points offsets = {0}, entries;
  for (const Index name : names) {
    for (Index k = 0; k < name % 4; ++k) entries.push_back(4 * name + k);
    offsets.push_back(std::ssize(entries));
  }
  return {offsets, entries};
}

void expect_moves(const mpi::Migration& move, const Points& before, const Points& after,
                  bool goes_back) {
  const Array<Index> names(before);
  const Array<char> bytes(std::vector<char>(before.begin(), before.end()));
  const auto [new_bytes, new_rows, new_names] = move(bytes, rows_named(before), names);
  EXPECT_EQ(to_vector(new_names), after);
  EXPECT_EQ(to_vector(new_bytes), std::vector<char>(after.begin(), after.end()));
  EXPECT_EQ(new_rows.bounds(), rows_named(after).bounds());
  EXPECT_TRUE(to_vector(new_rows.flat()) == to_vector(rows_named(after).flat()));

  const auto [offsets, entries] = ragged(before);
  const mpi::MigratedRows rows = move.rows(Array<Index>(offsets));
  const Array<Index> new_entries = rows.entries(Array<Index>(entries));
  EXPECT_TRUE(std::pair(to_vector(rows.offsets), to_vector(new_entries)) == ragged(after));
  if (!goes_back) return;
  EXPECT_TRUE(to_vector(move.back(new_rows).flat()) == to_vector(rows_named(before).flat()));
  EXPECT_EQ(to_vector(rows.entries.back(new_entries)), entries);
}

TEST_F(Moves, BringElementsInOrderAndTakeThemBack) {
  for (unsigned seed = 0; seed < 6; ++seed) {
    SCOPED_TRACE(seed);
    const Deal deal(ranks, seed);
    const Queue own(default_device(), {.order = seed % 3 == 0 ? Order::dataflow : Order::in_order});
    expect_moves(mpi::Migration(ranks, own, Array<short>(deal.destinations)), deal.before,
                 deal.after, true);
  }
}

TEST_F(Moves, GoBetweenPartitions) {
  for (unsigned seed = 0; seed < 4; ++seed) {
    SCOPED_TRACE(seed);
    const bool copies = seed % 2 == 1;  // Each rank then wants any points.
    std::mt19937 random(seed);
    std::vector<Points> from(2), to(3);
    for (Index point = 0; point < 900; point += 1 + static_cast<Index>(random() % 3)) {
      const auto deal = [&](std::vector<Points>& pieces, int owner) {
        const std::size_t piece = random() % pieces.size();
        if (owner == ranks.rank()) pieces[piece].push_back(point);
      };
      deal(from, static_cast<int>(random() % std::max(ranks.size() - 1, 1)));
      if (!copies) deal(to, static_cast<int>(random() % ranks.size()));
      for (int rank = 0; copies && rank < ranks.size(); ++rank)
        deal(to, random() % 2 == 0 ? rank : -1);
    }
    const Partition<> held = partition_of(from), wanted = partition_of(to);
    expect_moves(mpi::Migration(ranks, queue, held, wanted), to_vector(held.points()),
                 to_vector(wanted.points()), !copies);
  }
}

TEST_F(Moves, WaitBehindAUserEventWithoutHoldingTheCaller) {
  const mpi::Migration move(ranks, queue,
                            Array<int>(std::vector{(ranks.rank() + 1) % ranks.size()}));
  const Array<int> value(1);
  UserEvent gate;
  queue.fill(value, ranks.rank(), {.after = gate.event()});
  const Array<int> arrived = move(value);
  gate.trigger();
  EXPECT_EQ(arrived.host_read()[0], (ranks.rank() + ranks.size() - 1) % ranks.size());
}

TEST_F(Moves, ThatCannotBePlannedThrowOnAllRanks) {
  const auto refused = [](const char* words, const auto& call) {
    return throws_error(ErrorCode::invalid_argument, words, call);
  };
  const Index me = ranks.rank();
  const Partition<> own({Box<>(me, me + 1)});
  const Array<int> nowhere(std::vector{0, is_last() ? ranks.size() : 0});
  EXPECT_TRUE(refused("1 of this rank's 2", [&] { mpi::Migration(ranks, queue, nowhere); }));
  EXPECT_TRUE(refused("no rank has 1", [&] {
    mpi::Migration(ranks, queue, own, Partition<>({Box<>(me, me + 2)}));
  }));
  EXPECT_TRUE(refused(
      "overlap", [&] { mpi::Migration(ranks, queue, Partition<>({Box<>(0, 1)}), Partition<>()); }));
  const mpi::Migration stay(ranks, queue, own, own);
  EXPECT_TRUE(refused("offset 1 is out of order", [&] {
    (void)stay.rows(Array<int>(std::vector{0, is_last() ? -1 : 1}));
  }));
  EXPECT_EQ(stay(Array<Index>(Points{me})).host_read()[0], me);
}

/// The last rank makes another call than the others, and then all wait for what they have.
class Misuse : public Ranks {
 protected:
  template <class Call>
  std::string errors_when_the_last_rank(const Call& call) {
    Points everyone(ranks.size());
    std::iota(everyone.begin(), everyone.end(), 0);
    std::optional<mpi::Migration> move(std::in_place, ranks, queue, Array<Index>(everyone));
    try {
      is_last() ? call(move) : (void)(*move)(Array<int>(ranks.size()));
      queue.wait();
      mpi::all_reduce(ranks, queue, Array<int>(1), Sum{});
      queue.wait();
    } catch (const Error& error) {
      return error.what();
    }
    return "nothing was thrown";
  }
};

TEST_F(Misuse, OfAnotherTypeIsAnErrorEverywhere) {
  const std::string error =
      errors_when_the_last_rank([&](auto& move) { (void)(*move)(Array<double>(ranks.size())); });
  EXPECT_NE(error.find("a migration of {1 x double}"), std::string::npos) << error;
}

TEST_F(Misuse, OfAnotherSizeIsAnErrorEverywhere) {
  const std::string error =
      errors_when_the_last_rank([&](auto& move) { (void)(*move)(Array<int>(99)); });
  EXPECT_NE(error.find("has 99 elements"), std::string::npos) << error;
}

TEST_F(Misuse, OfDroppingThePlanIsAnErrorEverywhere) {
  const std::string error = errors_when_the_last_rank([](auto& move) { move.reset(); });
  EXPECT_NE(error.find("has dropped the plan"), std::string::npos) << error;
}

TEST_F(Moves, DoNotGoBackFromSeveralPlaces) {
  const Partition<> own({Box<>(ranks.rank(), ranks.rank() + 1)}), all({Box<>(0, ranks.size())});
  const mpi::Migration spread(ranks, queue, own, all);
  EXPECT_TRUE(throws_error(ErrorCode::invalid_state, "to several",
                           [&] { (void)spread.back(Array<int>(ranks.size())); }));
}

}  // namespace
}  // namespace runnel::halo_test
