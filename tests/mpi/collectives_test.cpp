#include "mpi/collectives.hpp"

#include <gtest/gtest.h>

#include <string>

#include "runnel/error.hpp"

namespace runnel::detail {
namespace {

TEST(Communicator, RefusesANullCommunicator) {
  EXPECT_THROW(mpi::Communicator{MPI_COMM_NULL}, Error);
}

TEST(Collectives, MessagesArriveBySenderRoundAfterRound) {
  const mpi::Communicator ranks(MPI_COMM_WORLD);
  const auto contents = [](int from, int to, int round) {
    const std::size_t thousands = (from + 2 * to + round) % 3;
    return Bytes(thousands * 50'000, static_cast<std::byte>(from + round));
  };
  for (int round = 0; round < 12; ++round) {
    std::vector<RankMessage> messages;
    std::vector<int> senders;
    for (int other = 0; other < ranks.size(); ++other) {
      messages.push_back({other, contents(ranks.rank(), other, round)});
      if (!contents(other, ranks.rank(), round).empty()) senders.push_back(other);
    }
    std::vector<int> received;
    for (const RankMessage& message : deliver(ranks, messages)) {
      received.push_back(message.rank);
      EXPECT_TRUE(message.bytes == contents(message.rank, ranks.rank(), round));
    }
    EXPECT_EQ(received, senders);
  }
}

TEST(Collectives, GatherAllTakesPartsOfAnySize) {
  const mpi::Communicator ranks(MPI_COMM_WORLD);
  const auto part = [](int rank) { return Bytes(rank, static_cast<std::byte>(rank)); };
  const std::vector<Bytes> all = gather_all(ranks, part(ranks.rank()));
  ASSERT_EQ(std::ssize(all), ranks.size());
  for (int rank = 0; rank < ranks.size(); ++rank) EXPECT_EQ(all[rank], part(rank));
}

TEST(Collectives, AFailureOnOneRankIsThrownOnAll) {
  const mpi::Communicator ranks(MPI_COMM_WORLD);
  try {
    together(ranks, [&] {
      if (ranks.rank() == ranks.size() - 1) throw Error(ErrorCode::out_of_memory, "no room");
    });
    ADD_FAILURE() << "nothing was thrown";
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), ErrorCode::out_of_memory);
    EXPECT_TRUE(std::string(error.what()).ends_with("no room"));
  }
  EXPECT_NO_THROW(agree(ranks, nullptr));
}

}  // namespace
}  // namespace runnel::detail
