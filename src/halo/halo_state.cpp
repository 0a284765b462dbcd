#include "halo/halo_state.hpp"

#include <optional>
#include <utility>

#include "core/errors.hpp"
#include "core/process.hpp"

namespace runnel::detail {

HaloState::HaloState(std::string name, std::vector<HaloPiece> pieces, Routes routes,
                     PartitionReport report, std::shared_ptr<HaloTransport> transport)
    : name_(std::move(name)),
      pieces_(std::move(pieces)),
      routes_(std::move(routes)),
      report_(std::move(report)) {
  if (routes_.has_messages()) {
    std::vector<Queue> queues;
    for (const Site& site : routes_.sites) queues.push_back(site.queue);
    transport->open(routes_.to_ghosts.message_layout, routes_.to_owners.message_layout,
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

HaloState::Call::Call(HaloState& plan, const Routes& chosen, Direction way, std::size_t count)
    : routes(chosen),
      first_active(chosen.first_active()),
      direction(way),
      quantities(count),
      plan_(plan) {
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

const Groups& HaloState::groups() {
  {
    const Guard lock(mutex_);
    if (groups_) return *groups_;
  }
  // Building submits work, whose hooks may use the plan. So two calls may build, and the first
  // wins.
  auto built = std::make_unique<const Groups>(group_pieces(pieces_, routes_, name_));
  const Guard lock(mutex_);
  if (!groups_) groups_ = std::move(built);
  return *groups_;
}

HaloOperand HaloState::operand(const HaloArrays& arrays, Index party) {
  return arrays.describe_(arrays.arrays_, static_cast<std::size_t>(party));
}

// Where there are as many groups as pieces, each group is its piece.
const Routes& HaloState::routes_for(std::span<const HaloArrays> arrays) {
  const std::size_t count = arrays.empty() ? pieces_.size() : arrays.front().count_;
  return count != pieces_.size() && count == routes_.sites.size() ? groups().routes : routes_;
}

void HaloState::check(const Routes& routes, Direction direction, const HaloArrays& arrays,
                      std::size_t place, const HaloFold* fold) const {
  const auto refuse = [&](const std::string& cause) {
    throw_error(ErrorCode::invalid_argument, "HaloPlan::{} of '{}': quantity {} {}",
                direction == Direction::to_ghosts ? "update" : "accumulate", name_, place, cause);
  };
  const bool by_piece = &routes == &routes_;
  const char* const kind = by_piece ? "piece" : "group";
  if (arrays.count_ != routes.parties.size()) {
    const bool has_choice = routes.sites.size() != pieces_.size();
    const std::string remark = place == 0
                                   ? fmt::format(", or for each of {} groups", routes.sites.size())
                                   : ", as quantity 0 has";
    refuse(fmt::format("has {} arrays, but needs one for each of {} {}s{}", arrays.count_,
                       routes.parties.size(), kind, has_choice ? remark : ""));
  }
  std::optional<std::size_t> bytes;
  for (Index k = 0; k < std::ssize(routes.parties); ++k) {
    const HaloOperand part = operand(arrays, k);
    const Index id = by_piece ? pieces_[k].id : k;
    if (part.points != routes.parties[k].local_count) {
      refuse(fmt::format("has {} points for {} {}, whose local_count is {}", part.points, kind, id,
                         routes.parties[k].local_count));
    }
    if (direction == Direction::to_owners && part.sum == HaloSum::none && fold == nullptr) {
      refuse(
          "cannot be added; its elements must be float, double or integers of 32 or 64 bits, or "
          "structs of one such type that name it as their `Component`");
    }
    if (part.points == 0) continue;
    if (bytes.value_or(part.bytes_per_point) != part.bytes_per_point) {
      refuse(fmt::format("has {} bytes for each point of {} {}, but {} in an earlier {}",
                         part.bytes_per_point, kind, id, *bytes, kind));
    }
    bytes = part.bytes_per_point;
    if (words_for(part.bytes_per_point) > routes_.cell_words) {
      refuse(fmt::format("has {} bytes for each point; raise HaloOptions::bytes_per_point to that",
                         part.bytes_per_point));
    }
  }
}

}  // namespace runnel::detail
