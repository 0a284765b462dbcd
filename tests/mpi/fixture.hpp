// What the tests of exchanges between ranks share.
#pragma once

#include <gtest/gtest.h>

#include "halo/model.hpp"
#include "runnel/mpi.hpp"

namespace runnel::halo_test {

template <class T, class Value>
std::vector<Array<T>> fill(const HaloPlan& plan, const Value& value) {
  std::vector<Array<T>> arrays;
  for (const HaloPiece& piece : plan.pieces()) {
    std::vector<T> values;
    for (const Index point : to_vector(piece.points)) values.push_back(value(piece.id, point));
    arrays.emplace_back(values);
  }
  return arrays;
}

/// Each rank owns `width` points and reads all those of the next rank, if there is one.
inline HaloPlan chain(const mpi::Communicator& ranks, Index width, const HaloOptions& options) {
  const Index first = ranks.rank() * width;
  return mpi::make_halo_plan(ranks, Partition<>({Box<>(first, first + width)}),
                             affine<1, 1>({1}, width), options);
}

class Ranks : public testing::Test {
 protected:
  [[nodiscard]] bool is_last() const { return ranks.rank() == ranks.size() - 1; }

  mpi::Communicator ranks{MPI_COMM_WORLD};
  Queue queue;
};

}  // namespace runnel::halo_test
