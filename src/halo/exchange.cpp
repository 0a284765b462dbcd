// Submits the kernels of an exchange.
#include <algorithm>
#include <array>

#include "halo/halo_state.hpp"
#include "halo/packing.hpp"

namespace runnel::detail {
namespace {

/// `events` and one more. It allocates only if they are too many for an Events to hold inline.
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

/// The arrays of an exchange that are packed and sent together: as many as fit in a cell and in a
/// kernel's arguments.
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
  [[nodiscard]] Array<CellWord> cells(const Array<CellWord>& all, const Stretch& run) const {
    if (all.size() == 0) return all;
    return all.slice(run.first * cell_words, (run.first + run.length) * cell_words);
  }

  /// Whether PackWords or UnpackWords will do.
  [[nodiscard]] bool is_words(const PackedFields& packed, const CellList& list) const {
    return cell_words == 1 && packed.fields[0].alignment == sizeof(CellWord) &&
           list.listed.size() == 0;
  }

  const Call& call;
  const Route& route;
  std::span<const HaloArrays> arrays;
  Index cell_words, first_id;
};

HaloState::Round HaloState::next_round(const Call& call, std::span<const HaloArrays> arrays) const {
  std::size_t count = 0;
  Index words = 0;
  for (; count < std::min<std::size_t>(arrays.size(), PackedFields::capacity); ++count) {
    const Index more = words_for(operand(arrays[count], first_active_).bytes_per_point);
    if (words + more > routes_.cell_words) break;
    words += more;
  }
  return {call, routes_.of(call.direction), arrays.first(count), words, pieces_.front().id};
}

// Every cell in use is overwritten, so an exchange that failed leaves nothing for the next to read.
void HaloState::pack(const Round& round, std::string_view name, const Events& after) const {
  ExchangeBuffers& buffers = *round.call.buffers;
  const LaunchOptions options{name, transport_ ? joined(after, buffers.send_buffer_free) : after};
  buffers.packed.clear();
  for (std::size_t k = 0; k < pieces_.size(); ++k) {
    const HaloPiece& piece = pieces_[k];
    const Stretch& given = round.route.given[k];
    if (given.length == 0 || round.cell_words == 0) continue;
    const CellList& put = round.route.put[k];
    const Array<CellWord>& site_buffer = buffers.site_buffers[routes_.site_of[k]];
    auto* const send_buffer = reinterpret_cast<CellWord*>(buffers.message_buffers.send_buffer);
    const bool to_ghosts = round.call.direction == Direction::to_ghosts;
    const PackedFields from =
        to_ghosts ? round.owned(piece, Access::read) : round.ghosts(piece, Access::read);
    const auto points = to_ghosts ? piece.sends.indices.read() : View<const LocalIndex>();
    const auto launch = [&](const auto& body) {
      return piece.queue.parallel_for(given.length, body, options);
    };
    const auto own = round.cells(site_buffer, given).overwrite();
    const Index place = put.run.first - first_remote_cell;
    const Event packed =
        round.is_words(from, put)
            ? launch(PackWords{
                  from.fields[0].view, points, {own, place >= 0 ? send_buffer + place : nullptr}})
            : launch(Pack{
                  from, points, {put.listed.read(), put.run.first, own, given.first, send_buffer}});
    if (transport_) buffers.packed.push_back(packed);
  }
}

void HaloState::cross_links(const Round& round, std::string_view name) const {
  if (round.cell_words == 0) return;
  const ExchangeBuffers& buffers = *round.call.buffers;
  const std::vector<DeviceLink>& links = round.route.links;
  const auto link_buffers_of = [&](std::size_t i) {
    return round.cells(buffers.link_buffers_of(round.call.direction)[i],
                       {0, links[i].cells.size()});
  };
  for (std::size_t i = 0; i < links.size(); ++i) {
    const Index from = links[i].from;
    const auto packed =
        round.cells(buffers.site_buffers[from], {0, round.route.cells_packed[from]});
    const auto link_buffer = link_buffers_of(i);
    const GatherForLink body{packed.read(), links[i].cells.read(), link_buffer.overwrite(),
                             round.cell_words};
    routes_.sites[from].queue.parallel_for(link_buffer.size(), body, {.name = name});
  }
  for (std::size_t i = 0; i < links.size(); ++i) {
    const Index to = links[i].to;
    const Stretch arrival{links[i].first_cell, links[i].cells.size()};
    routes_.sites[to].queue.copy(round.cells(buffers.site_buffers[to], arrival), link_buffers_of(i),
                                 {.name = name});
  }
}

Event HaloState::cross_processes(const Round& round, std::string_view name,
                                 const Events& after) const {
  if (!transport_) return {};
  ExchangeBuffers& buffers = *round.call.buffers;
  if (buffers.packed.empty()) buffers.packed.assign(after.begin(), after.end());
  std::array<HaloTransport::Quantity, PackedFields::capacity> quantities{};
  for (std::size_t i = 0; i < round.arrays.size(); ++i) {
    const HaloOperand part = operand(round.arrays[i], first_active_);
    quantities[i] = {part.type, part.bytes_per_point};
  }
  const HaloTransport::RoundEvents ends =
      transport_->submit({.direction = round.call.direction,
                          .call = round.call.number,
                          .quantities_in_call = round.call.quantities,
                          .quantities = std::span(quantities).first(round.arrays.size()),
                          .cell_bytes = round.cell_words * sizeof(CellWord),
                          .message_buffers = buffers.message_buffers,
                          .packed = buffers.packed,
                          .unpacked = buffers.unpacked,
                          .name = name});
  buffers.send_buffer_free = ends.sent;
  buffers.unpacked.clear();
  return ends.arrived;
}

// The pieces of a site follow one another, so that the last one's event stands for them all.
void HaloState::unpack(const Round& round, std::string_view name, Event arrived) const {
  ExchangeBuffers& buffers = *round.call.buffers;
  std::vector<Event>& ends = buffers.ends;
  for (std::size_t k = 0; k < pieces_.size(); ++k) {
    const HaloPiece& piece = pieces_[k];
    const CellList& taken = round.route.taken[k];
    if (taken.run.length == 0 || round.cell_words == 0) continue;
    const Index site = routes_.site_of[k];
    const auto used = round.cells(buffers.site_buffers[site], {0, round.route.cells_used[site]});
    const auto* const receive_buffer =
        reinterpret_cast<const CellWord*>(buffers.message_buffers.receive_buffer);
    const auto cells = [&] {
      return Cells<const CellWord>{taken.listed.read(), taken.run.first, used.read(), 0,
                                   receive_buffer};
    };
    const auto launch = [&](Index count, const auto& body) {
      ends[site] = piece.queue.parallel_for(count, body, {name, {ends[site], arrived}});
    };
    if (round.call.direction == Direction::to_owners) {
      const Sums& sums = routes_.sums[k];
      launch(sums.targets.size(), AddUp{round.owned(piece, Access::write), cells(),
                                        sums.starts.read(), sums.targets.read()});
    } else if (const PackedFields to = round.ghosts(piece, Access::overwrite);
               !round.is_words(to, taken)) {
      launch(taken.run.length, Unpack{to, cells()});
    } else if (const Index place = taken.run.first - first_remote_cell; place >= 0) {
      launch(taken.run.length, UnpackWords{to.fields[0].view, {{}, receive_buffer + place}});
    } else {
      launch(taken.run.length,
             UnpackWords{to.fields[0].view, {round.cells(used, taken.run).read(), nullptr}});
    }
    if (transport_) buffers.unpacked.push_back(ends[site]);
  }
  // A process that only sends has nothing to unpack. An empty kernel makes a wait for its queue
  // cover the messages too.
  if (transport_ && buffers.unpacked.empty()) {
    const Index site = routes_.site_of[first_active_];
    ends[site] = pieces_[first_active_].queue.single(EmptyBody{}, {name, {ends[site], arrived}});
  }
}

Event HaloState::submit(Direction direction, std::span<const HaloArrays> arrays,
                        const LaunchOptions& options) {
  for (std::size_t i = 0; i < arrays.size(); ++i) check(direction, arrays[i], i);
  // An exchange of nothing makes a round too, so that other processes notice if theirs differs.
  const auto has_values = [&](const HaloArrays& each) {
    return operand(each, first_active_).bytes_per_point > 0;
  };
  if (first_active_ == std::ssize(pieces_) ||
      (!transport_ && std::none_of(arrays.begin(), arrays.end(), has_values))) {
    return when_all(options.after);
  }

  const std::string_view name = options.name.empty() ? name_ : options.name;
  const Call call(*this, direction, arrays.size());
  std::vector<Event>& ends = call.buffers->ends;
  std::fill(ends.begin(), ends.end(), Event());
  do {
    const Round round = next_round(call, arrays);
    arrays = arrays.subspan(round.arrays.size());
    pack(round, name, options.after);
    const Event arrived = cross_processes(round, name, options.after);
    cross_links(round, name);
    unpack(round, name, arrived);
  } while (!arrays.empty());

  Event end = ends.front();
  for (std::size_t site = 1; site < ends.size(); ++site) end = when_all({end, ends[site]});
  return end;
}

Event HaloState::exchange(Direction direction, std::span<const HaloArrays> arrays,
                          const LaunchOptions& options) {
  try {
    const Event end = submit(direction, arrays, options);
    if (transport_) transport_->post(end);
    return end;
  } catch (...) {
    if (transport_) transport_->abandon(std::current_exception());
    throw;
  }
}

}  // namespace runnel::detail
