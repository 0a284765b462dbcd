#include "halo/halo_state.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "core/errors.hpp"
#include "core/process.hpp"

namespace runnel::detail {
namespace {

Index first_active(const std::vector<HaloPiece>& pieces) {
  const auto is_active = [](const HaloPiece& piece) {
    return !piece.sends.neighbors.empty() || !piece.receives.neighbors.empty();
  };
  return std::find_if(pieces.begin(), pieces.end(), is_active) - pieces.begin();
}

}  // namespace

HaloState::HaloState(std::string name, std::vector<HaloPiece> pieces, Routes routes,
                     PartitionReport report, std::shared_ptr<HaloTransport> transport)
    : name_(std::move(name)),
      pieces_(std::move(pieces)),
      routes_(std::move(routes)),
      report_(std::move(report)),
      first_active_(first_active(pieces_)) {
  const MessageLayout& message_layout = routes_.to_ghosts.message_layout;
  if (!message_layout.sends.empty() || !message_layout.receives.empty()) {
    std::vector<Queue> queues;
    for (const Site& site : routes_.sites) queues.push_back(site.queue);
    transport->open(message_layout, routes_.to_owners.message_layout,
                    routes_.cell_words * sizeof(CellWord), queues);
    transport_ = std::move(transport);
  }
  idle_buffers_.emplace_back(routes_, transport_.get(), name_);
}

HaloState::~HaloState() {
  if (!transport_) return;
  if (is_forked_child()) {
    std::construct_at(&transport_);  // Leaks it, since its end would call MPI.
    return;
  }
  std::vector<Event> unpacked;
  for (const ExchangeBuffers& buffers : idle_buffers_) {
    unpacked.insert(unpacked.end(), buffers.unpacked.begin(), buffers.unpacked.end());
  }
  transport_->close(unpacked);
}

HaloState::Call::Call(HaloState& plan, Direction way, std::size_t count)
    : direction(way), quantities(count), plan_(plan) {
  {
    const Guard lock(plan.mutex_);
    number = ++plan.calls_;
    std::list<ExchangeBuffers>& idle = plan.idle_buffers_;
    if (!idle.empty()) taken_.splice(taken_.end(), idle, idle.begin());
  }
  if (taken_.empty()) taken_.emplace_back(plan.routes_, plan.transport_.get(), plan.name_);
  buffers = &taken_.front();
}

HaloState::Call::~Call() {
  const Guard lock(plan_.mutex_);
  plan_.idle_buffers_.splice(plan_.idle_buffers_.begin(), taken_);
}

HaloPlan HaloState::wrap(std::shared_ptr<HaloState> state) {
  HaloPlan plan;
  plan.state_ = std::move(state);
  return plan;
}

HaloOperand HaloState::operand(const HaloArrays& arrays, Index piece) {
  return arrays.describe_(arrays.arrays_, static_cast<std::size_t>(piece));
}

void HaloState::check(Direction direction, const HaloArrays& arrays, std::size_t place) const {
  const auto refuse = [&](const std::string& cause) {
    throw_error(ErrorCode::invalid_argument, "HaloPlan::{} of '{}': quantity {} {}",
                direction == Direction::to_ghosts ? "update" : "accumulate", name_, place, cause);
  };
  if (arrays.count_ != pieces_.size()) {
    refuse(fmt::format("has {} arrays, but needs one for each of {} pieces", arrays.count_,
                       pieces_.size()));
  }
  std::optional<std::size_t> bytes;
  for (const HaloPiece& piece : pieces_) {
    const HaloOperand part = operand(arrays, &piece - pieces_.data());
    if (part.points != piece.local_count) {
      refuse(fmt::format("has {} points for piece {}, whose local_count is {}", part.points,
                         piece.id, piece.local_count));
    }
    if (direction == Direction::to_owners && part.sum == HaloSum::none) {
      refuse(
          "cannot be added; its elements must be float, double or integers of 32 or 64 bits, or "
          "structs of one such type that name it as their `Component`");
    }
    if (part.points == 0) continue;
    if (bytes.value_or(part.bytes_per_point) != part.bytes_per_point) {
      refuse(fmt::format("has {} bytes for each point of piece {}, but {} in an earlier piece",
                         part.bytes_per_point, piece.id, *bytes));
    }
    bytes = part.bytes_per_point;
    if (words_for(part.bytes_per_point) > routes_.cell_words) {
      refuse(fmt::format("has {} bytes for each point; raise HaloOptions::bytes_per_point to that",
                         part.bytes_per_point));
    }
  }
}

}  // namespace runnel::detail
