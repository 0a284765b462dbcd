// Submits the kernels of an exchange.
#include <algorithm>

#include "halo/halo_state.hpp"
#include "halo/packing.hpp"

namespace runnel::detail {
namespace {

/// Takes no memory, unless there are more events than a list holds inline.
Events joined(const Events& events, Event more) {
  if (events.size() == 0) return more;
  const Event* const some = events.begin();
  if (events.size() > 3) return {when_all(events), more};
  return {some[0], some[events.size() / 2], some[events.size() - 1], more};
}

Event restage(const Queue& queue, const RawArray& array, Access access, std::byte* staging,
              const LaunchOptions& options) {
  const auto bytes = static_cast<std::int32_t>(array.element_bytes());
  // Memory is aligned to more than an element needs, and a slice begins at a whole element.
  const PackedField field{.view = array.view(access), .bytes = bytes, .alignment = bytes & -bytes};
  return queue.parallel_for(array.size(), Restage{field, staging, access == Access::read ? 1 : 0},
                            options);
}

}  // namespace

Event stage_out(const Queue& queue, const RawArray& array, std::byte* staging,
                const LaunchOptions& options) {
  return restage(queue, array, Access::read, staging, options);
}

Event stage_in(const Queue& queue, const RawArray& array, std::byte* staging,
               const LaunchOptions& options) {
  return restage(queue, array, Access::overwrite, staging, options);
}

/// As many arrays as fit in a cell and in a body.
struct HaloState::Round {
  [[nodiscard]] PackedFields fields(const HaloPiece& piece, Index begin, Index end,
                                    Access access) const {
    PackedFields packed{.cell_words = cell_words};
    PackedField* field = packed.fields;
    Index word = 0;
    for (const HaloArrays& each : arrays) {
      const HaloOperand part = operand(each, piece.id - first_id);
      if (part.bytes_per_point == 0) continue;
      field->view = part.array->slice(begin, end, part.points).view(access);
      field->bytes = static_cast<std::int32_t>(part.bytes_per_point);
      field->first_word = static_cast<std::int32_t>(word);
      field->alignment = static_cast<std::int32_t>(part.alignment);
      field->sum = static_cast<std::int32_t>(part.sum);
      word += words_for(part.bytes_per_point);
      ++field;
    }
    return packed;
  }
  [[nodiscard]] PackedFields owned(const HaloPiece& piece, Access access) const {
    return fields(piece, 0, piece.owned_count, access);
  }
  [[nodiscard]] PackedFields ghosts(const HaloPiece& piece, Access access) const {
    return fields(piece, piece.owned_count, piece.local_count, access);
  }
  [[nodiscard]] Array<MailWord> cells(const Array<MailWord>& all, const Stretch& run) const {
    if (all.size() == 0) return all;
    return all.slice(run.first * cell_words, (run.first + run.length) * cell_words);
  }

  /// Whether PackWords or UnpackWords will do.
  [[nodiscard]] bool is_words(const PackedFields& packed, const CellList& list) const {
    return cell_words == 1 && packed.fields[0].alignment == sizeof(MailWord) &&
           list.listed.size() == 0;
  }

  Direction direction;
  const Route& route;
  std::span<const HaloArrays> arrays;
  Index cell_words, first_id;
};

HaloState::Round HaloState::next_round(Direction direction,
                                       std::span<const HaloArrays> arrays) const {
  std::size_t count = 0;
  Index words = 0;
  for (; count < std::min<std::size_t>(arrays.size(), PackedFields::capacity); ++count) {
    const Index more = words_for(operand(arrays[count], first_active_).bytes_per_point);
    if (words + more > routes_.cell_words) break;
    words += more;
  }
  return {direction, direction == Direction::to_ghosts ? routes_.to_ghosts : routes_.to_owners,
          arrays.first(count), words, pieces_.front().id};
}

// Every cell in use is overwritten, so an exchange that failed leaves nothing for the next to read.
void HaloState::pack(const Round& round, std::string_view name, const Events& after) {
  const LaunchOptions options{name, transport_ ? joined(after, outbox_free_) : after};
  packed_.clear();
  for (std::size_t k = 0; k < pieces_.size(); ++k) {
    const HaloPiece& piece = pieces_[k];
    const Stretch& given = round.route.given[k];
    if (given.length == 0) continue;
    const CellList& put = round.route.put[k];
    const Array<MailWord>& mailbox = routes_.sites[routes_.site_of[k]].mailbox;
    auto* const outbox = reinterpret_cast<MailWord*>(boxes_.outbox);
    const bool to_ghosts = round.direction == Direction::to_ghosts;
    const PackedFields from =
        to_ghosts ? round.owned(piece, Access::read) : round.ghosts(piece, Access::read);
    const auto points = to_ghosts ? piece.sends.indices.read() : View<const LocalIndex>();
    const auto launch = [&](const auto& body) {
      return piece.queue.parallel_for(given.length, body, options);
    };
    const auto own = round.cells(mailbox, given).overwrite();
    const Index place = put.run.first - first_remote_cell;
    const Event packed =
        round.is_words(from, put)
            ? launch(PackWords{
                  from.fields[0].view, points, {own, place >= 0 ? outbox + place : nullptr}})
            : launch(
                  Pack{from, points, {put.listed.read(), put.run.first, own, given.first, outbox}});
    if (transport_) packed_.push_back(packed);
  }
}

void HaloState::cross_links(const Round& round, std::string_view name) const {
  for (const DeviceLink& link : round.route.links) {
    const Site& from = routes_.sites[link.from];
    const auto packed = round.cells(from.mailbox, {0, round.route.cells_packed[link.from]});
    const auto freight = round.cells(link.freight, {0, link.cells.size()});
    const LoadFreight body{packed.read(), link.cells.read(), freight.overwrite(), round.cell_words};
    from.queue.parallel_for(freight.size(), body, {.name = name});
  }
  for (const DeviceLink& link : round.route.links) {
    const Site& to = routes_.sites[link.to];
    to.queue.copy(round.cells(to.mailbox, {link.first_cell, link.cells.size()}),
                  round.cells(link.freight, {0, link.cells.size()}), {.name = name});
  }
}

Event HaloState::cross_processes(const Round& round, std::string_view name, const Events& after) {
  if (!transport_) return {};
  if (packed_.empty()) packed_.assign(after.begin(), after.end());
  const HaloTransport::Ends ends = transport_->carry(
      {round.direction, round.cell_words * sizeof(MailWord), packed_, emptied_, name});
  outbox_free_ = ends.over;
  emptied_.clear();
  return ends.arrived;
}

// The pieces of a site follow one another, so that the last one's event stands for them all.
void HaloState::unpack(const Round& round, std::string_view name, Event arrived) {
  for (std::size_t k = 0; k < pieces_.size(); ++k) {
    const HaloPiece& piece = pieces_[k];
    const CellList& taken = round.route.taken[k];
    if (taken.run.length == 0) continue;
    const Index site = routes_.site_of[k];
    const auto used = round.cells(routes_.sites[site].mailbox, {0, round.route.cells_used[site]});
    const auto* const inbox = reinterpret_cast<const MailWord*>(boxes_.inbox);
    const auto cells = [&] {
      return Cells<const MailWord>{taken.listed.read(), taken.run.first, used.read(), 0, inbox};
    };
    const auto launch = [&](Index count, const auto& body) {
      ends_[site] = piece.queue.parallel_for(count, body, {name, {ends_[site], arrived}});
    };
    if (round.direction == Direction::to_owners) {
      const Sums& sums = routes_.sums[k];
      launch(sums.targets.size(), AddUp{round.owned(piece, Access::write), cells(),
                                        sums.starts.read(), sums.targets.read()});
    } else if (const PackedFields to = round.ghosts(piece, Access::overwrite);
               !round.is_words(to, taken)) {
      launch(taken.run.length, Unpack{to, cells()});
    } else if (const Index place = taken.run.first - first_remote_cell; place >= 0) {
      launch(taken.run.length, UnpackWords{to.fields[0].view, {{}, inbox + place}});
    } else {
      launch(taken.run.length,
             UnpackWords{to.fields[0].view, {round.cells(used, taken.run).read(), nullptr}});
    }
    if (transport_) emptied_.push_back(ends_[site]);
  }
  // A process that only sends must still see its messages off when it waits for its queue.
  if (transport_ && emptied_.empty()) {
    const Index site = routes_.site_of[first_active_];
    ends_[site] = pieces_[first_active_].queue.single(EmptyBody{}, {name, {ends_[site], arrived}});
  }
}

Event HaloState::submit(Direction direction, std::span<const HaloArrays> arrays,
                        const LaunchOptions& options) {
  for (std::size_t i = 0; i < arrays.size(); ++i) check(direction, arrays[i], i);
  if (first_active_ == std::ssize(pieces_)) return when_all(options.after);

  const std::string_view name = options.name.empty() ? name_ : options.name;
  const std::lock_guard lock(mutex_);
  std::fill(ends_.begin(), ends_.end(), Event());
  bool moved = false;
  while (!arrays.empty()) {
    const Round round = next_round(direction, arrays);
    arrays = arrays.subspan(round.arrays.size());
    if (round.cell_words == 0) continue;
    pack(round, name, options.after);
    const Event arrived = cross_processes(round, name, options.after);
    cross_links(round, name);
    unpack(round, name, arrived);
    moved = true;
  }
  if (!moved) return when_all(options.after);

  Event end = ends_.front();
  for (std::size_t site = 1; site < ends_.size(); ++site) end = when_all({end, ends_[site]});
  return end;
}

Event HaloState::exchange(Direction direction, std::span<const HaloArrays> arrays,
                          const LaunchOptions& options) {
  try {
    return submit(direction, arrays, options);
  } catch (...) {
    if (transport_) transport_->call_off(std::current_exception());
    throw;
  }
}

}  // namespace runnel::detail
