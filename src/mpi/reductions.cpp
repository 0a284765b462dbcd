#include "mpi/reductions.hpp"

#include <deque>
#include <map>
#include <string>
#include <utility>

#include "core/sync.hpp"
#include "core/watchdog.hpp"
#include "halo/remote.hpp"
#include "mpi/calls.hpp"
#include "mpi/communicator_state.hpp"
#include "mpi/verdict.hpp"
#include "runnel/mpi/all_reduce.hpp"

namespace runnel::detail {
namespace {

/// Beside the values, the ranks find the lowest among them that has failed, which then says why.
struct Reduction {
  enum class Step { staging, combining, explaining };

  std::shared_ptr<CommunicatorState> ranks;
  std::string name;
  MPI_User_function* combine;
  std::size_t count, element_bytes;
  std::byte* staging;
  std::vector<Event> staged;
  Event end;

  Step step = Step::staging;
  /// MPI works on a copy, since it cannot be made to let go of an abandoned collective.
  std::vector<std::byte> values;
  std::vector<MPI_Request> requests;
  int culprit = 0;
  std::unique_ptr<Verdict> verdict;
  std::exception_ptr failure;
};

struct Combiner {
  MPI_Datatype type;
  MPI_Op operation;
};

/// Kept for the life of MPI, under the engine's lock.
Combiner combiner_of(const Reduction& reduction) {
  auto& known = immortal<std::map<std::pair<MPI_User_function*, std::size_t>, Combiner>>();
  const std::pair key(reduction.combine, reduction.element_bytes);
  if (const auto found = known.find(key); found != known.end()) return found->second;
  Combiner made{};
  check_mpi(MPI_Type_contiguous(static_cast<int>(reduction.element_bytes), MPI_BYTE, &made.type),
            "MPI_Type_contiguous");
  check_mpi(MPI_Type_commit(&made.type), "MPI_Type_commit");
  check_mpi(MPI_Op_create(reduction.combine, 0, &made.operation), "MPI_Op_create");
  return known[key] = made;
}

void start_combining(Reduction& reduction) {
  CommunicatorState& ranks = *reduction.ranks;
  const std::size_t width = reduction.element_bytes;
  reduction.values.assign(reduction.staging, reduction.staging + reduction.count * width);
  reduction.culprit = reduction.failure ? ranks.rank : ranks.size;
  check_mpi(MPI_Iallreduce(MPI_IN_PLACE, &reduction.culprit, 1, MPI_INT, MPI_MIN, ranks.traffic,
                           &reduction.requests.emplace_back()),
            "MPI_Iallreduce");
  const Combiner combiner = combiner_of(reduction);
  const std::size_t most = std::max<std::size_t>(longest_part / width, 1);
  for (std::size_t first = 0; first < reduction.count; first += most) {
    check_mpi(
        MPI_Iallreduce(MPI_IN_PLACE, &reduction.values[first * width],
                       static_cast<int>(std::min(most, reduction.count - first)), combiner.type,
                       combiner.operation, ranks.traffic, &reduction.requests.emplace_back()),
        "MPI_Iallreduce");
  }
  ranks.bytes_sent += sizeof(int) + reduction.values.size();
}

void start_explaining(Reduction& reduction) {
  reduction.verdict =
      std::make_unique<Verdict>(reduction.failure ? Verdict::of(reduction.failure) : Verdict());
  check_mpi(MPI_Ibcast(reduction.verdict.get(), sizeof(Verdict), MPI_BYTE, reduction.culprit,
                       reduction.ranks->traffic, &reduction.requests.emplace_back()),
            "MPI_Ibcast");
}

bool messages_are_through(Reduction& reduction) {
  int all = 0;
  check_mpi(MPI_Testall(static_cast<int>(reduction.requests.size()), reduction.requests.data(),
                        &all, MPI_STATUSES_IGNORE),
            "MPI_Testall");
  return all != 0;
}

/// Returns whether it has ended.
bool advance_one(Reduction& reduction) {
  using Step = Reduction::Step;
  if (reduction.step == Step::staging) {
    if (!drop_done(reduction.staged, &reduction.failure)) return false;
    start_combining(reduction);
    reduction.step = Step::combining;
  }
  if (!messages_are_through(reduction)) return false;
  if (reduction.culprit == reduction.ranks->size) {
    std::ranges::copy(reduction.values, reduction.staging);
    return true;
  }
  if (std::exchange(reduction.step, Step::explaining) == Step::combining) {
    start_explaining(reduction);
    return false;
  }
  if (!reduction.failure) {
    reduction.failure = std::make_exception_ptr(reduction.verdict->from_rank(reduction.culprit));
  }
  return true;
}

class ReductionChannel final : public Channel {
 public:
  void add(std::shared_ptr<Reduction> reduction) { pending_.push_back(std::move(reduction)); }

  bool advance() noexcept override {
    for (; !pending_.empty(); pending_.pop_front()) {
      Reduction& first = *pending_.front();
      try {
        if (const auto& cause = first.ranks->abandonment()) std::rethrow_exception(cause);
        if (!advance_one(first)) return true;
      } catch (...) {
        first.failure = std::current_exception();
        first.ranks->abandon_in_channel(first.failure);
        if (!first.requests.empty()) Engine::instance().strand(pending_.front());
      }
      close_outside_event(first.end, first.name, first.failure);
      count_end();
    }
    return false;
  }

 private:
  std::deque<std::shared_ptr<Reduction>> pending_;
};

Event submit(CommunicatorState& ranks, const Queue& queue, const RawArray& array,
             MPI_User_function* combine, const LaunchOptions& options) {
  const std::string_view name = options.name.empty() ? "all_reduce" : options.name;
  require_pinned_access(queue.device());
  const std::size_t count = array.size();
  const auto free = [&](std::byte* memory) { queue.free(memory); };
  const std::unique_ptr<std::byte, decltype(free)> staging(
      static_cast<std::byte*>(queue.allocate_pinned(count * array.element_bytes())), free);

  const Event staged = stage_out(queue, array, staging.get(), {name, options.after});
  auto reduction = std::make_shared<Reduction>(Reduction{ranks.shared_from_this(),
                                                         std::string(name),
                                                         combine,
                                                         count,
                                                         array.element_bytes(),
                                                         staging.get(),
                                                         {staged}});
  Event combined;
  Engine::instance().submit(ranks.reductions, [&] {
    combined = reduction->end = open_outside_event();
    if (watchdog_is_on()) {
      introduce(combined, "the all-reduce '" + reduction->name + "' with other ranks",
                {&staged, 1});
    }
    static_cast<ReductionChannel&>(*ranks.reductions).add(std::move(reduction));
  });
  return stage_in(queue, array, staging.get(), {name, combined});
}

}  // namespace

std::shared_ptr<Channel> make_reduction_channel() { return std::make_shared<ReductionChannel>(); }

Event submit_all_reduce(const mpi::Communicator& ranks, const Queue& queue, const RawArray& array,
                        MPI_User_function* combine, const LaunchOptions& options) {
  if (array.size() == 0) return when_all(options.after);
  try {
    return submit(CommunicatorState::of(ranks), queue, array, combine, options);
  } catch (...) {
    ranks.abandon(std::current_exception());
    throw;
  }
}

}  // namespace runnel::detail
