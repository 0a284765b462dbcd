// Submits the kernels of an exchange.
#include <algorithm>

#include "halo/halo_state.hpp"
#include "halo/packing.hpp"

namespace runnel::detail {

/// As many arrays as fit in a cell and in a body.
struct HaloState::Round {
  [[nodiscard]] PackedFields fields(const HaloPiece& piece, Index begin, Index end,
                                    Access access) const {
    PackedFields packed{.cell_words = cell_words};
    PackedField* field = packed.fields;
    Index word = 0;
    for (const HaloArrays& each : arrays) {
      const HaloOperand part = operand(each, piece.id);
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
  [[nodiscard]] Array<MailWord> cells(const Array<MailWord>& all, const Run& run) const {
    return all.slice(run.first * cell_words, (run.first + run.length) * cell_words);
  }

  Direction direction;
  const Route& route;
  std::span<const HaloArrays> arrays;
  Index cell_words;
};

HaloState::Round HaloState::next_round(Direction direction,
                                       std::span<const HaloArrays> arrays) const {
  std::size_t count = 0;
  Index words = 0;
  for (; count < std::min<std::size_t>(arrays.size(), PackedFields::capacity); ++count) {
    const Index more = words_for(operand(arrays[count], first_with_ghosts_).bytes_per_point);
    if (words + more > routes_.cell_words) break;
    words += more;
  }
  return {direction, direction == Direction::to_ghosts ? routes_.to_ghosts : routes_.to_owners,
          arrays.first(count), words};
}

// Every cell in use is overwritten, so an exchange that failed leaves nothing for the next to read.
void HaloState::pack(const Round& round, const LaunchOptions& options) const {
  for (const HaloPiece& piece : pieces_) {
    const Run& given = round.route.given[piece.id];
    if (given.length == 0) continue;
    const auto cells =
        round.cells(routes_.sites[routes_.site_of[piece.id]].mailbox, given).overwrite();
    const Pack body =
        round.direction == Direction::to_ghosts
            ? Pack{round.owned(piece, Access::read), piece.sends.indices.read(), cells}
            : Pack{round.ghosts(piece, Access::read), {}, cells};
    piece.queue.parallel_for(given.length, body, options);
  }
}

void HaloState::transport(const Round& round, std::string_view name) const {
  for (const Link& link : round.route.links) {
    const Site& from = routes_.sites[link.from];
    const auto packed = round.cells(from.mailbox, {0, round.route.cells_packed[link.from]});
    const auto freight = round.cells(link.freight, {0, link.cells.size()});
    const LoadFreight body{packed.read(), link.cells.read(), freight.overwrite(), round.cell_words};
    from.queue.parallel_for(freight.size(), body, {.name = name});
  }
  for (const Link& link : round.route.links) {
    const Site& to = routes_.sites[link.to];
    to.queue.copy(round.cells(to.mailbox, {link.first_cell, link.cells.size()}),
                  round.cells(link.freight, {0, link.cells.size()}), {.name = name});
  }
}

// The pieces of a site follow one another, so that the last one's event stands for them all.
void HaloState::unpack(const Round& round, std::string_view name) {
  for (const HaloPiece& piece : pieces_) {
    const Array<Index>& taken = round.route.taken[piece.id];
    if (taken.size() == 0) continue;
    const Index site = routes_.site_of[piece.id];
    const auto mailbox =
        round.cells(routes_.sites[site].mailbox, {0, round.route.cells_used[site]}).read();
    const LaunchOptions options{name, ends_[site]};
    if (round.direction == Direction::to_ghosts) {
      const Unpack body{round.ghosts(piece, Access::overwrite), mailbox, taken.read()};
      ends_[site] = piece.queue.parallel_for(taken.size(), body, options);
    } else {
      const Sums& sums = routes_.sums[piece.id];
      const AddUp body{round.owned(piece, Access::write), mailbox, taken.read(), sums.starts.read(),
                       sums.targets.read()};
      ends_[site] = piece.queue.parallel_for(sums.targets.size(), body, options);
    }
  }
}

Event HaloState::exchange(Direction direction, std::span<const HaloArrays> arrays,
                          const LaunchOptions& options) {
  for (std::size_t i = 0; i < arrays.size(); ++i) check(direction, arrays[i], i);
  if (first_with_ghosts_ == std::ssize(pieces_)) return when_all(options.after);

  const std::string_view name = options.name.empty() ? name_ : options.name;
  const std::lock_guard lock(mutex_);
  std::fill(ends_.begin(), ends_.end(), Event());
  bool moved = false;
  while (!arrays.empty()) {
    const Round round = next_round(direction, arrays);
    arrays = arrays.subspan(round.arrays.size());
    if (round.cell_words == 0) continue;
    pack(round, {name, options.after});
    transport(round, name);
    unpack(round, name);
    moved = true;
  }
  if (!moved) return when_all(options.after);

  Event end = ends_.front();
  for (std::size_t site = 1; site < ends_.size(); ++site) end = when_all({end, ends_[site]});
  return end;
}

}  // namespace runnel::detail
