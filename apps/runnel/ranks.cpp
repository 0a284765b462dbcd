#include "ranks.hpp"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <numeric>

#include "bad_input.hpp"
#include "runnel/error.hpp"
#include "runnel/mpi.hpp"

namespace runnel::command {
namespace {

struct Session {
  Session() {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  }
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() { MPI_Finalize(); }
};

class MpiRanks final : public Ranks {
 public:
  [[nodiscard]] int rank() const override { return world_.rank(); }
  [[nodiscard]] int size() const override { return world_.size(); }

  void together(const std::function<void()>& step) const override {
    std::exception_ptr failure;
    try {
      step();
    } catch (const BadInput& error) {
      failure = std::make_exception_ptr(Error(ErrorCode::invalid_argument, error.what()));
    } catch (const std::overflow_error&) {
      failure = std::current_exception();  // Every rank sees the same sums overflow.
    } catch (const std::range_error&) {
      failure = std::current_exception();  // Every rank sees the solution leave the range too.
    } catch (...) {
      failure = std::current_exception();
      world_.abandon(failure);
    }
    try {
      world_.agree(failure);
    } catch (const Error& error) {
      if (error.code() == ErrorCode::invalid_argument) throw BadInput("{}", error.what());
      throw;
    }
  }

  [[nodiscard]] HaloPlan plan(const Partition<>& owned, const Relation<>& relation,
                              const Partition<>& sources,
                              const HaloOptions& options) const override {
    return mpi::make_halo_plan(world_, owned, relation, sources, options);
  }

  [[nodiscard]] bool can_color_by_graph() const override { return mpi::can_color_by_graph(world_); }
  [[nodiscard]] Array<int> color(const Relation<>& graph, Index pieces,
                                 const ColoringOptions& options) const override {
    return everyones(mpi::color_by_graph(world_, graph, pieces, options));
  }
  [[nodiscard]] Array<int> color(const Array<double, 2>& places, Index pieces,
                                 const ColoringOptions& options) const override {
    return everyones(mpi::color_by_coordinates(world_, places, pieces, options));
  }

  [[nodiscard]] double fold(Fold how, double value) const override {
    const Array<double> all(std::span<const double>(&value, 1));
    const Queue queue{Device()};
    if (how == Fold::sum) mpi::all_reduce(world_, queue, all, Sum{});
    if (how == Fold::greatest) mpi::all_reduce(world_, queue, all, Max{});
    return all.host_read()[0];
  }
  void sum(const Queue& queue, const Array<double>& values) const override {
    mpi::all_reduce(world_, queue, values, Sum{});
  }
  void sum(const Queue& queue, const Array<Progress>& values) const override {
    mpi::all_reduce(world_, queue, values, Sum{});
  }

 private:
  [[nodiscard]] Array<int> everyones(const Array<int>& own) const {
    const auto count = static_cast<int>(own.size());
    std::vector<int> counts(size()), starts(size());
    MPI_Allgather(&count, 1, MPI_INT, counts.data(), 1, MPI_INT, MPI_COMM_WORLD);
    std::exclusive_scan(counts.begin(), counts.end(), starts.begin(), 0);
    Array<int> all(Index{starts.back()} + counts.back(), "colors");
    HostAccess<const int> from;
    HostAccess<int> to;
    together([&] {
      from = own.host_read();
      to = all.host_write();
    });
    MPI_Allgatherv(from.data(), count, MPI_INT, to.data(), counts.data(), starts.data(), MPI_INT,
                   MPI_COMM_WORLD);
    return all;
  }

  void gather_bytes(std::span<const std::byte> own, const MakeRoom& room) const override {
    const std::uint64_t own_size = own.size();
    std::vector<std::uint64_t> sizes(size());
    MPI_Gather(&own_size, 1, MPI_UINT64_T, sizes.data(), 1, MPI_UINT64_T, 0, MPI_COMM_WORLD);
    std::byte* next = nullptr;
    together([&] { next = room(std::reduce(sizes.begin(), sizes.end())); });

    constexpr std::uint64_t part = 1 << 30;
    if (rank() != 0) {
      for (std::uint64_t at = 0; at < own_size; at += part) {
        MPI_Send(&own[at], static_cast<int>(std::min(part, own_size - at)), MPI_BYTE, 0, 0,
                 MPI_COMM_WORLD);
      }
      return;
    }
    next = std::copy(own.begin(), own.end(), next);
    for (int sender = 1; sender < size(); next += sizes[sender++]) {
      for (std::uint64_t at = 0; at < sizes[sender]; at += part) {
        MPI_Recv(next + at, static_cast<int>(std::min(part, sizes[sender] - at)), MPI_BYTE, sender,
                 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      }
    }
  }

  Session session_;
  mpi::Communicator world_{MPI_COMM_WORLD};
};

}  // namespace

std::unique_ptr<Ranks> join_ranks() {
  // Starting MPI without a launcher would only cost time.
  for (const char* name : {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "PALS_RANKID"}) {
    if (std::getenv(name) != nullptr) return std::make_unique<MpiRanks>();
  }
  return std::make_unique<Ranks>();
}

}  // namespace runnel::command
