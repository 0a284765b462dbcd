#include "array/transfer.hpp"

#include <bit>
#include <optional>
#include <utility>

#include "array/join_events.hpp"
#include "schedule/scheduler.hpp"

namespace runnel::detail {
namespace {

/// One end of a transfer.
struct Side {
  Side(ArrayState& state, Index element, Device device)
      : array(state), first(element), replica(state.replica_on(device)) {}

  [[nodiscard]] Device device() const { return replica.device(); }
  [[nodiscard]] std::size_t offset() const { return array.bytes_of(first); }

  ArrayState& array;
  Index first;
  Replica& replica;
};

/// Without a source, it fills with zeros.
class Transfer final : public Work {
 public:
  Transfer(Side target, std::optional<Side> source, Index elements, const Work& cause)
      : target_(target), source_(source), elements_(elements) {
    if (moves_are_reported()) cause_ = cause.label();
    // The driver copies pageable memory while the calling thread waits.
    if (source && (is_pageable(target) || is_pageable(*source))) {
      route = Route::worker;
      waits_on_host = true;
    }
    may_be_passenger = source && is_host(target.device()) && !is_host(source->device()) &&
                       !target.replica.is_borrowed() && route == Route::any_thread && !observed &&
                       bytes() <= Passenger::most_bytes;
    has_own_preparation = true;
    memory.add(target.replica, &to_, target.offset(), elements == target.array.size(),
               dependencies);
    if (source) memory.add(source->replica, &from_, source->offset(), false, dependencies);
    target.array.retain();
    if (source) source->array.retain();
  }
  ~Transfer() override {
    target_.array.release();
    if (source_) source_->array.release();
  }

  /// The device whose stream does it: a GPU if there is one, and the host only if both are.
  [[nodiscard]] Device mover() const {
    const Device target = target_.device();
    if (!source_ || is_host(source_->device())) return target;
    return is_host(target) || backend_of(target).runs_on_cpu() ? source_->device() : target;
  }

  [[nodiscard]] std::string label() const override {
    return (source_ ? "moving " : "zeroing ") + describe_array(target_.array.name());
  }
  [[nodiscard]] std::string cause() const override { return cause_; }

  [[nodiscard]] Description describe() const override {
    return {mover(), source_ ? Operation::copy : Operation::fill, label(), bytes(),
            std::string(target_.array.name())};
  }

 private:
  [[nodiscard]] std::size_t bytes() const { return target_.array.bytes_of(elements_); }

  /// Data that has been evicted to the host does not go through the device to get to the host.
  Event before_binding() override {
    if (!source_ || !is_host(target_.device()) || reads_saved_) return {};
    std::byte* saved = source_->replica.read_saved(*this);
    if (saved == nullptr) return {};
    reads_saved_ = true;
    memory.cancel();
    memory.add(target_.replica, &to_, target_.offset(), false, dependencies);
    from_ = saved + source_->offset();
    route = Route::cpu;
    dependencies_met = 0;  // A stream could wait for them, but now they must be done.
    return {};
  }

  void after_binding() override {
    if (reads_saved_) {
      action = Copy{to_, from_, bytes()};
      return;
    }
    make_ready(target_);
    if (source_) {
      make_ready(*source_);
      action = Copy{to_, from_, bytes()};
      count_transfer(target_.device(), source_->device(), bytes());
    } else {
      action = Fill{to_, bytes()};
    }
    if (cause_.empty()) return;
    report({source_ ? Move::Kind::copy : Move::Kind::zero, bytes(),
            target_.replica.spot(target_.offset()),
            source_ ? source_->replica.spot(source_->offset()) : Spot{}, target_.first,
            target_.first + elements_},
           cause_);
  }

  [[nodiscard]] bool is_pageable(const Side& side) const {
    return side.replica.is_borrowed() &&
           backend_of(mover()).copy_may_block(side.replica.block()->memory);
  }

  void make_ready(const Side& side) {
    // The mover's own stream notices if it has been reset.
    const bool is_shared = !side.replica.is_borrowed() && side.replica.pool()->is_shared();
    if (side.device() != mover() || is_shared) side.replica.check_not_reset();
    if (source_ && is_host(side.device()) && !is_host(mover()) && !side.replica.is_borrowed()) {
      may_be_passenger &= Pool::pin(*side.replica.block()->slab, backend_of(mover()), false);
    }
  }

  const Side target_;
  const std::optional<Side> source_;
  const Index elements_;
  void* to_ = nullptr;
  void* from_ = nullptr;
  bool reads_saved_ = false;
  std::string cause_;  // Empty unless moves are reported.
};

/// Prefers a copy that is complete, and then one on a device like the target, which is the faster.
std::optional<Device> source_for(const Range& range, Device target) {
  std::optional<Device> best;
  int best_score = -1;
  for (DeviceSet rest = range.never_written ? 0 : range.valid; rest != 0; rest &= rest - 1) {
    const Device device = device_at(std::countr_zero(rest));
    if (device == target) continue;
    const int score = (range.is_valid_on(device) ? 4 : 0) +
                      (has_reached(Stage::done, range.arrival_on(device)) ? 2 : 0) +
                      (device.kind() == target.kind() ? 1 : 0);
    if (score <= best_score) continue;
    best = device;
    best_score = score;
  }
  return best;
}

/// A later reader of one range alone must not come to wait for, or fail with, the other's writer.
bool can_travel_together(const Range& a, const Range& b) {
  const auto is_settled = [](const Range& range) {
    return std::all_of(range.writers.begin(), range.writers.end(),
                       [](const Dependency& writer) { return writer.is_spent(); });
  };
  const auto has_arrived = [](const Range& range) {
    return std::all_of(range.arrivals.begin(), range.arrivals.end(),
                       [](const Range::Arrival& r) { return Dependency::on(r.event).is_spent(); });
  };
  return (a.writers == b.writers || (is_settled(a) && is_settled(b))) &&
         (a.arrivals == b.arrivals || (has_arrived(a) && has_arrived(b)));
}

/// Where a copy of the range needs no transfer. Nothing, if it is all zeros.
std::optional<Device> best_holder(const Range& range, const ArrayState& array) {
  if (range.never_written) return std::nullopt;
  const Device home = array.site_for(range.home);
  return range.is_valid_on(home) ? home : source_for(range, home).value_or(home);
}

Event place(std::unique_ptr<Transfer> transfer, Placements& placements) {
  LaneSet& lanes = scheduler_of(transfer->mover()).housekeeping();
  placements.push_back(lanes.place(std::move(transfer)));
  return placements.back().event;
}

}  // namespace

void make_valid(ArrayState& array, RangeMap::Span span, Device device, const Work& cause,
                Placements& placements) {
  for (auto first = span.first; first != span.past;) {
    if (first->second.is_valid_on(device)) {
      ++first;
      continue;
    }
    const std::optional<Device> source = source_for(first->second, device);
    auto past = std::next(first);
    while (past != span.past && !past->second.is_valid_on(device) &&
           source_for(past->second, device) == source &&
           can_travel_together(first->second, past->second)) {
      ++past;
    }
    const RangeMap::Span run{std::exchange(first, past), past};
    auto transfer = std::make_unique<Transfer>(
        Side(array, run.first->first, device),
        source ? std::optional(Side(array, run.first->first, *source)) : std::nullopt,
        run.elements(), cause);
    for (auto& [begin, range] : run) {
      if (source) {
        range.collect(Access::read, *source, *transfer);
      } else if (!range.never_written) {
        range.note_loss();
      }
    }
    const Event event = place(std::move(transfer), placements);
    for (auto& [begin, range] : run) range.note_arrival(device, event);
  }
}

void duplicate(ArrayState& array, Index first, Index count, ArrayState& fresh, const Work& cause,
               Placements& placements) {
  join_before_split(array, first, first + count, Access::read, placements);
  const RangeMap::Span span = array.ranges.cut(first, first + count);
  for (auto& [begin, range] : span) range.begin_use(Access::read, Device{});
  for (auto next = span.first; next != span.past;) {
    const std::optional<Device> site = best_holder(next->second, array);
    auto past = std::next(next);
    while (past != span.past && best_holder(past->second, array) == site &&
           can_travel_together(next->second, past->second)) {
      ++past;
    }
    const RangeMap::Span run{std::exchange(next, past), past};
    if (!site) continue;
    const Index place_in_fresh = run.first->first - first;
    auto transfer =
        std::make_unique<Transfer>(Side(fresh, place_in_fresh, *site),
                                   Side(array, run.first->first, *site), run.elements(), cause);
    for (const auto& [begin, range] : run) range.collect(Access::read, *site, *transfer);
    const Event event = place(std::move(transfer), placements);
    for (auto& [begin, range] : run) range.record(Access::read, *site, *site, event);
    for (auto& [begin, range] : fresh.ranges.cut(place_in_fresh, place_in_fresh + run.elements())) {
      range.record(Access::overwrite, *site, *site, event);
    }
  }
  array.ranges.join(span);
  array.ranges.tidy();
}

}  // namespace runnel::detail
