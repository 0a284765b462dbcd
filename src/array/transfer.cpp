#include "array/transfer.hpp"

#include <bit>
#include <optional>

#include "schedule/lane_set.hpp"

namespace runnel::detail {
namespace {

/// Without a source, it fills with zeros.
class Transfer final : public Work {
 public:
  Transfer(ArrayState& array, Index begin, Replica& target, Replica* source)
      : array_(array), offset_(array.bytes_of(begin)), target_(target), source_(source) {
    array.retain();
    kind = source == nullptr ? Kind::zero : Kind::copy;
  }
  ~Transfer() override { array_.release(); }

  /// The device whose stream does it: a GPU if there is one, and the host only if both are.
  [[nodiscard]] Device mover() const {
    const Device target = target_.device();
    if (source_ == nullptr || is_host(source_->device())) return target;
    return is_host(target) || backend_of(target).runs_on_cpu() ? source_->device() : target;
  }

  bool prepare(bool may_block) override {
    if (to != nullptr) return true;
    std::byte* target = target_.bind(*this, may_block);
    if (target == nullptr) return false;
    to = target + offset_;
    if (source_ == nullptr) return true;
    from = source_->bind(*this, true) + offset_;
    for (const Replica* side : {&target_, source_}) {
      if (side->device().kind() != mover().kind()) Pool::pin(*side->block(), backend_of(mover()));
    }
    count_transfer(target_.device(), source_->device(), count);
    return true;
  }

 private:
  [[nodiscard]] std::string label() const override {
    return (source_ == nullptr ? "zeroing " : "moving ") + describe_array(array_.name());
  }

  ArrayState& array_;
  const std::size_t offset_;
  Replica& target_;
  Replica* const source_;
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

}  // namespace

void make_valid(ArrayState& array, RangeMap::Span span, Device device, Placements& placements) {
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
    const RangeMap::Span run{first, past};
    auto transfer = std::make_unique<Transfer>(array, first->first, array.replica_on(device),
                                               source ? &array.replica_on(*source) : nullptr);
    transfer->count =
        static_cast<Index>(array.bytes_of(std::prev(past)->second.end - first->first));
    for (const auto& [begin, range] : run) {
      if (source) range.collect(Access::read, *source, *transfer);
    }
    LaneSet& lanes = LaneSet::housekeeping(transfer->mover());
    placements.push_back(lanes.place(std::move(transfer)));
    for (auto& [begin, range] : run) range.note_arrival(device, placements.back().event);
    first = past;
  }
}

}  // namespace runnel::detail
