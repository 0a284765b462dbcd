#include "mpi/reductions.hpp"

#include <cstring>
#include <deque>
#include <string>
#include <utility>

#include "core/internal.hpp"
#include "core/libraries.hpp"
#include "core/watchdog.hpp"
#include "halo/remote.hpp"
#include "mpi/calls.hpp"
#include "mpi/communicator_state.hpp"
#include "mpi/engine.hpp"
#include "mpi/summary.hpp"
#include "queue/conditions.hpp"
#include "runnel/mpi/all_reduce.hpp"

namespace runnel::detail {
namespace {

/// One pending all-reduce. The ranks first merge their Summary structs, which checks that the calls
/// match and combines small arrays. A larger array is combined in a second collective.
struct Reduction {
  enum class Step { staging, merging, combining };

  [[nodiscard]] std::size_t bytes() const { return count * combination.type.bytes; }

  std::string name;
  Combination combination;
  std::size_t count;
  std::byte* staging;
  std::vector<Event> staged;
  Summary summary;
  std::uint64_t number = 0;  ///< Among the communicator's collective calls.
  Event end;

  Step step = Step::staging;
  /// MPI works on a copy, since it cannot be made to let go of an abandoned collective.
  std::vector<std::byte> values;
  std::vector<MPI_Request> requests;
  std::optional<Event> failed;  ///< Failed local work, which fails the all-reduce too.
};

class ReductionChannel final : public Channel {
 public:
  using Channel::Channel;

  void add(std::shared_ptr<Reduction> reduction) {
    CommunicatorState& ranks = communicator();
    if (!pending_.empty()) inherit_obstacles(reduction->end, pending_.back()->end);
    pending_.push_back(std::move(reduction));
    try {
      pending_.back()->number = ranks.begin_call(pending_.back()->summary.call);
    } catch (...) {
      pending_.pop_back();
      throw;
    }
    ++ranks.begun.all_reduces;
    ++ranks.pending;
  }

  bool advance() noexcept override {
    CommunicatorState& ranks = communicator();
    for (; !pending_.empty(); pending_.pop_front()) {
      Reduction& first = *pending_.front();
      try {
        if (const auto& cause = ranks.abandonment()) std::rethrow_exception(cause);
        if (!advance(first)) return true;
      } catch (...) {
        ranks.abandon(std::current_exception());
        ranks.poll_notices();
        if (!first.failed) first.failed = ranks.failed_event(first.name);
        if (!first.requests.empty()) Engine::instance().keep_forever(pending_.front());
      }
      if (!first.failed && first.summary.state == Summary::State::failed) {
        close_outside_event(first.end, first.name, std::make_exception_ptr(first.summary.error()));
      } else {
        close_outside_event_like(first.end, first.failed.value_or(Event()));
      }
      ranks.end_call(first.number);
      --ranks.pending;
      count_end();
    }
    return false;
  }

  void list_inputs(std::size_t place, std::vector<Event>& inputs) const override {
    inputs.insert(inputs.end(), pending_[place]->staged.begin(), pending_[place]->staged.end());
  }

  [[nodiscard]] bool ends_from(std::size_t place, Event event) const override {
    return std::any_of(pending_.begin() + static_cast<std::ptrdiff_t>(place), pending_.end(),
                       [&](const auto& reduction) { return same_event(reduction->end, event); });
  }

 private:
  /// Returns whether it has ended.
  bool advance(Reduction& reduction) {
    using Step = Reduction::Step;
    if (reduction.step == Step::staging) {
      if (!drop_done(reduction.staged, &reduction.failed)) return false;
      start_merging(reduction);
    }
    if (!have_ended(reduction.requests)) return false;
    reduction.requests.clear();

    const Summary& summary = reduction.summary;
    if (summary.state == Summary::State::calls_differ) {
      communicator().abandon(std::make_exception_ptr(summary.error()), true);
      throw summary.error();
    }
    if (summary.state == Summary::State::failed) return true;
    if (!summary.holds_values() && reduction.step == Step::merging) {
      start_combining(reduction);
      return false;
    }
    std::copy_n(summary.holds_values() ? summary.contents.data() : reduction.values.data(),
                reduction.bytes(), reduction.staging);
    return true;
  }

  void start_merging(Reduction& reduction) {
    Summary& summary = reduction.summary;
    // Once this rank has failed, no values follow.
    if (reduction.failed || summary.holds_values()) count_post();
    if (const std::optional<Error> error = peek_at_failure(reduction.failed.value_or(Event()))) {
      summary.fail(SerializedError::of(std::make_exception_ptr(*error)));
    } else if (summary.holds_values()) {
      std::copy_n(reduction.staging, reduction.bytes(), summary.contents.data());
    }
    check_mpi(summary.start_merging(communicator().reducing, reduction.combination.summaries,
                                    &reduction.requests.emplace_back()),
              "MPI_Iallreduce");
    communicator().bytes_sent += reduction.bytes();
    reduction.step = Reduction::Step::merging;
  }

  void start_combining(Reduction& reduction) {
    reduction.values.assign(reduction.staging, reduction.staging + reduction.bytes());
    const std::size_t width = reduction.combination.type.bytes;
    const Combiner combiner =
        Engine::instance().combiners().get(reduction.combination.elements, width);
    const std::size_t most = std::max<std::size_t>(longest_part / width, 1);
    for (std::size_t first = 0; first < reduction.count; first += most) {
      check_mpi(MPI_Iallreduce(MPI_IN_PLACE, &reduction.values[first * width],
                               static_cast<int>(std::min(most, reduction.count - first)),
                               combiner.type, combiner.operation, communicator().reducing,
                               &reduction.requests.emplace_back()),
                "MPI_Iallreduce");
    }
    count_post();
    reduction.step = Reduction::Step::combining;
  }

  std::deque<std::shared_ptr<Reduction>> pending_;
};

Event submit(CommunicatorState& ranks, const Queue& queue, const RawArray& array,
             const Combination& combination, const LaunchOptions& options) {
  const std::string_view name = options.name.empty() ? "all_reduce" : options.name;
  refuse_condition("all_reduce", options);
  require_pinned_access(queue.device());
  const std::size_t count = array.size();
  const auto free = [&](std::byte* memory) { queue.free(memory); };
  const std::unique_ptr<std::byte, decltype(free)> staging(
      static_cast<std::byte*>(queue.allocate_pinned(count * combination.type.bytes)), free);

  // An empty array takes part too, so that the other ranks notice if theirs is not.
  const Event staged = count == 0 ? when_all(options.after)
                                  : stage_out(queue, array, staging.get(), {name, options.after});
  auto reduction = std::make_shared<Reduction>(
      Reduction{std::string(name),
                combination,
                count,
                staging.get(),
                {staged},
                {.rank = ranks.rank, .call = CollectiveSignature::of(combination, array.size())}});
  Event combined;
  Engine::instance().submit(ranks.reductions, [&] {
    NewOutsideEvent end;
    combined = reduction->end = end.get();
    inherit_obstacles(combined, staged);
    if (watchdog_is_on()) {
      introduce(combined, "the all-reduce '" + reduction->name + "' with other ranks",
                {&staged, 1});
    }
    static_cast<ReductionChannel&>(*ranks.reductions).add(std::move(reduction));
    end.release();
  });
  return stage_in(queue, array, staging.get(), {name, combined});
}

}  // namespace

std::shared_ptr<Channel> make_reduction_channel(CommunicatorState& ranks) {
  return std::make_shared<ReductionChannel>(ranks);
}

Event submit_all_reduce(const mpi::Communicator& ranks, const Queue& queue, const RawArray& array,
                        const Combination& combination, const LaunchOptions& options) {
  make_resident(*combination.is_resident);
  try {
    CommunicatorState& state = CommunicatorState::of(ranks);
    const Event end = submit(state, queue, array, combination, options);
    Engine::instance().post(*state.reductions, end);
    return end;
  } catch (...) {
    ranks.abandon(std::current_exception());
    throw;
  }
}

}  // namespace runnel::detail
