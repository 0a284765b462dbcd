// Built twice, with WIDTH as 1 and as 2, so that two libraries have different types of one name.
#include "runnel/mpi.hpp"

struct Record {
  runnel::Index words[WIDTH];
};

struct KeepFirst {
  Record operator()(const Record& first, const Record& /*second*/) const { return first; }
};

/// Gives the bytes of an all-reduce of one record, and of an update of an array of them.
extern "C" void measure_bytes_sent(const runnel::mpi::Communicator& ranks,
                                   const runnel::HaloPlan& plan, std::uint64_t* sent) {
  const runnel::HaloPiece& piece = plan.pieces()[0];
  const std::uint64_t before = ranks.bytes_sent();
  runnel::mpi::all_reduce(ranks, piece.queue, runnel::Array<Record>(1), KeepFirst{}).wait();
  sent[0] = ranks.bytes_sent() - before;
  plan.update(runnel::Array<Record>(piece.local_count)).wait();
  sent[1] = ranks.bytes_sent() - before - sent[0];
}
