// Submits the kernels of an exchange.
#include <algorithm>
#include <array>
#include <utility>

#include "core/internal.hpp"
#include "core/polling_thread.hpp"
#include "halo/halo_state.hpp"
#include "halo/packing.hpp"
#include "queue/conditions.hpp"

namespace runnel::detail {
namespace {

Event restage(const Queue& queue, const RawArray& array, Access access, std::byte* staging,
              const LaunchOptions& options) {
  const auto bytes = static_cast<std::int32_t>(array.element_bytes());
  // Memory is aligned to more than an element needs, and a slice begins at a whole element.
  const PackedField field{.view = array.view(access), .bytes = bytes, .alignment = bytes & -bytes};
  return queue.parallel_for(array.size(), Restage{field, staging, access == Access::read ? 1 : 0},
                            options);
}

bool suits_blocks(const Queue& queue, const CellList& cells = {}) {
  return is_host(queue.device()) && cells.listed.size() == 0;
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
  [[nodiscard]] PackedFields fields(Index party, Index begin, Index end, Access access) const {
    PackedFields packed{.cell_words = cell_words};
    PackedField* field = packed.fields;
    Index word = 0;
    for (const HaloArrays& each : arrays) {
      const HaloOperand part = operand(each, party);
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
  [[nodiscard]] PackedFields owned(Index party, Access access) const {
    return fields(party, 0, call.routes.parties[party].owned_count, access);
  }
  [[nodiscard]] PackedFields ghosts(Index party, Access access) const {
    const Party& counts = call.routes.parties[party];
    return fields(party, counts.owned_count, counts.local_count, access);
  }
  [[nodiscard]] Array<CellWord> cells(const Array<CellWord>& all, const Stretch& run) const {
    if (all.size() == 0) return all;
    return all.slice(run.first * cell_words, (run.first + run.length) * cell_words);
  }

  /// Whether the bodies for one word will do.
  [[nodiscard]] bool is_words(const PackedFields& packed, const CellList& list = {}) const {
    return cell_words == 1 && packed.fields[0].alignment == sizeof(CellWord) &&
           list.listed.size() == 0;
  }

  const Call& call;
  const Route& route;
  std::span<const HaloArrays> arrays;
  Index cell_words;
};

HaloState::Round HaloState::next_round(const Call& call, std::span<const HaloArrays> arrays) {
  std::size_t count = 0;
  Index words = 0;
  for (; count < std::min<std::size_t>(arrays.size(), PackedFields::capacity); ++count) {
    const Index more = words_for(operand(arrays[count], call.first_active).bytes_per_point);
    if (words + more > call.routes.cell_words) break;
    words += more;
  }
  return {call, call.routes.of(call.direction), arrays.first(count), words};
}

void HaloState::fill_ghosts(const Round& round, std::string_view name, const Events& after) {
  if (round.cell_words == 0) return;
  const Routes& routes = round.call.routes;
  Event& end = round.call.buffers->ends.front();
  const Queue& queue = routes.parties.front().queue;
  const Index count = routes.owners.size();
  const LaunchOptions options{name, joined(after, end)};
  const PackedFields from = round.owned(0, Access::read), to = round.ghosts(0, Access::overwrite);
  const auto owners = routes.owners.read();
  if (suits_blocks(queue)) {
    end = launch_in_blocks(queue, count, FillGhost{from, to, owners}, options);
  } else if (round.is_words(from)) {
    end = queue.parallel_for(count, FillGhostWord{from.fields[0].view, to.fields[0].view, owners},
                             options);
  } else {
    end = queue.parallel_for(count, FillGhost{from, to, owners}, options);
  }
}

// Every cell in use is overwritten, so an exchange that failed leaves nothing for the next to read.
void HaloState::pack(const Round& round, std::string_view name, const Events& after) const {
  ExchangeBuffers& buffers = *round.call.buffers;
  const LaunchOptions options{name, transport_ ? joined(after, buffers.send_buffer_free) : after};
  buffers.packed.clear();
  const Routes& routes = round.call.routes;
  for (Index k = 0; k < std::ssize(routes.parties); ++k) {
    const Party& party = routes.parties[k];
    const Stretch& given = round.route.given[k];
    if (given.length == 0 || round.cell_words == 0) continue;
    const CellList& put = round.route.put[k];
    const Array<CellWord>& site_buffer = buffers.site_buffers[party.site];
    auto* const send_buffer = reinterpret_cast<CellWord*>(buffers.message_buffers.send_buffer);
    const bool to_ghosts = round.call.direction == Direction::to_ghosts;
    const PackedFields from =
        to_ghosts ? round.owned(k, Access::read) : round.ghosts(k, Access::read);
    const auto points = to_ghosts ? party.sent.read() : View<const LocalIndex>();
    const auto launch = [&](const auto& body) {
      return party.queue.parallel_for(given.length, body, options);
    };
    const auto own = round.cells(site_buffer, given).overwrite();
    const Index place = put.run.first - first_remote_cell;
    const auto any_cells = [&] {
      return Pack{from, points, {put.listed.read(), put.run.first, own, given.first, send_buffer}};
    };
    Event packed;
    if (suits_blocks(party.queue, put)) {
      packed = launch_in_blocks(party.queue, given.length, any_cells(), options);
    } else if (round.is_words(from, put)) {
      packed = launch(PackWords{
          from.fields[0].view, points, {own, place >= 0 ? send_buffer + place : nullptr}});
    } else {
      packed = launch(any_cells());
    }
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
    const HaloOperand part = operand(round.arrays[i], round.call.first_active);
    quantities[i] = {part.type, part.bytes_per_point};
  }
  const HaloTransport::RoundEvents ends = transport_->submit(
      {.direction = round.call.direction,
       .kind = round.call.fold != nullptr                     ? round.call.fold->kind
               : round.call.direction == Direction::to_ghosts ? ExchangeKind::update
                                                              : ExchangeKind::sum,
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

// The user's operation knows nothing of cells, so the terms are first unpacked into an array.
Event HaloState::fold_terms(const Round& round, Index party, const Cells<const CellWord>& cells,
                            const LaunchOptions& options) {
  const HaloOperand part = operand(round.arrays.front(), party);
  const Index count = round.route.taken[party].run.length;
  const RawArray terms({part.bytes_per_point, part.alignment}, &count, 1, options.name);
  PackedFields fields = round.owned(party, Access::write);
  const Sums& sums = round.call.routes.sums[party];
  const HaloTerms all{std::exchange(fields.fields[0].view, terms.view(Access::overwrite)),
                      terms.view(Access::read), sums.starts.read(), sums.targets.read(),
                      fields.fields[0].bytes};
  const Queue& queue = round.call.routes.parties[party].queue;
  const Event unpacked = queue.parallel_for(count, Unpack{fields, cells}, options);
  if (round.call.routes.has_messages()) round.call.buffers->unpacked.push_back(unpacked);
  return round.call.fold->launch(round.call.fold->combine, queue, all, {options.name});
}

// The parties of a site follow one another, so that the last one's event stands for them all.
void HaloState::unpack(const Round& round, std::string_view name, Event arrived) const {
  ExchangeBuffers& buffers = *round.call.buffers;
  std::vector<Event>& ends = buffers.ends;
  const Routes& routes = round.call.routes;
  for (Index k = 0; k < std::ssize(routes.parties); ++k) {
    const Party& party = routes.parties[k];
    const CellList& taken = round.route.taken[k];
    if (taken.run.length == 0 || round.cell_words == 0) continue;
    const Index site = party.site;
    const auto used = round.cells(buffers.site_buffers[site], {0, round.route.cells_used[site]});
    const auto* const receive_buffer =
        reinterpret_cast<const CellWord*>(buffers.message_buffers.receive_buffer);
    const auto cells = [&] {
      return Cells<const CellWord>{taken.listed.read(), taken.run.first, used.read(), 0,
                                   receive_buffer};
    };
    const auto launch = [&](Index count, const auto& body) {
      ends[site] = party.queue.parallel_for(count, body, {name, {ends[site], arrived}});
    };
    if (round.call.fold != nullptr) {
      ends[site] = fold_terms(round, k, cells(), {name, {ends[site], arrived}});
    } else if (round.call.direction == Direction::to_owners) {
      const Sums& sums = routes.sums[k];
      launch(sums.targets.size(), AddUp{round.owned(k, Access::write), cells(), sums.starts.read(),
                                        sums.targets.read()});
    } else if (const PackedFields to = round.ghosts(k, Access::overwrite);
               suits_blocks(party.queue, taken)) {
      ends[site] = launch_in_blocks(party.queue, taken.run.length, Unpack{to, cells()},
                                    {name, {ends[site], arrived}});
    } else if (!round.is_words(to, taken)) {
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
    const Party& party = routes.parties[round.call.first_active];
    ends[party.site] = party.queue.single(EmptyBody{}, {name, {ends[party.site], arrived}});
  }
}

Event HaloState::submit(Direction direction, std::span<const HaloArrays> arrays,
                        const LaunchOptions& options, const HaloFold* fold) {
  const Routes& routes = routes_for(arrays);
  for (std::size_t i = 0; i < arrays.size(); ++i) check(routes, direction, arrays[i], i, fold);
  const Index first_active = routes.first_active();
  // An exchange of nothing makes a round too, so that other processes notice if theirs differs.
  const auto has_values = [&](const HaloArrays& each) {
    return operand(each, first_active).bytes_per_point > 0;
  };
  if (first_active == std::ssize(routes.parties) ||
      (!transport_ && std::none_of(arrays.begin(), arrays.end(), has_values))) {
    return when_all(options.after);
  }

  const std::string_view name = options.name.empty() ? name_ : options.name;
  Call call(*this, routes, direction, arrays.size());
  call.fold = fold;
  std::vector<Event>& ends = call.buffers->ends;
  std::fill(ends.begin(), ends.end(), Event());
  do {
    const Round round = next_round(call, arrays);
    arrays = arrays.subspan(round.arrays.size());
    if (direction == Direction::to_ghosts && routes.owners.size() > 0) {
      fill_ghosts(round, name, options.after);
      continue;
    }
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
                          const LaunchOptions& options, const HaloFold* fold) {
  try {
    refuse_condition("an exchange", options);
    const OwnLoops own(fold == nullptr && transport_ && transport_->needs_this_thread());
    const Event end = submit(direction, arrays, options, fold);
    if (transport_) transport_->post(end);
    return end;
  } catch (...) {
    if (transport_) transport_->abandon(std::current_exception());
    throw;
  }
}

}  // namespace runnel::detail
