#include "halo/neighbors.hpp"

#include <algorithm>
#include <numeric>

namespace runnel::detail {
namespace {

/// Whether a slot is the first that its piece has from its owner.
struct StartsMessage {
  RUNNEL_FN Index operator()(Index slot) const {
    if (slot == positions.size()) return 0;
    const bool first_of_piece = slot == slots[piece_at(slots, slot)];
    return first_of_piece || positions[slot - 1] < owned[piece_at(owned, positions[slot])] ? 1 : 0;
  }

  View<const Index> positions, slots, owned;
};

struct RecordMessage {
  RUNNEL_FN void operator()(Index slot) const {
    if (messages_before[slot + 1] == messages_before[slot]) return;
    messages[messages_before[slot]] = {piece_at(owned, positions[slot]), piece_at(slots, slot), 0,
                                       slot, 0};
  }

  View<const Index> positions, slots, owned, messages_before;
  View<Message> messages;
};

/// The messages from owners to ghosts, as yet without `first_given`.
std::vector<Message> find_messages(const Builder& builder, const Numbering& numbering) {
  const auto positions = numbering.slot_positions.read();
  const auto slots = numbering.slots.array.read();
  const auto owned = numbering.owned.array.read();
  const Index count = numbering.slots.total();
  const auto before = builder.tabulate<Index>(count + 1, StartsMessage{positions, slots, owned});
  builder.scan(before);
  const Array<Message> found(builder.sample(before, numbering.slots).total(), builder.name());
  builder.for_each(count, RecordMessage{positions, slots, owned, before.read(), found.overwrite()});

  const auto access = found.host_read();
  std::vector<Message> messages(access.begin(), access.end());
  for (std::size_t i = 0; i < messages.size(); ++i) {
    const Index end = i + 1 < messages.size() ? messages[i + 1].first_taken : count;
    messages[i].length = end - messages[i].first_taken;
  }
  return messages;
}

Offsets count_sends(const std::vector<Message>& messages, Index pieces) {
  std::vector<Index> offsets(pieces + 1);
  for (const Message& message : messages) offsets[message.from + 1] += message.length;
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  return Offsets(std::move(offsets));
}

void add_neighbor(HaloList& list, const Message& message) {
  list.neighbors.push_back(message.from);
  list.offsets.push_back(list.offsets.back() + message.length);
}

}  // namespace

Neighbors::Neighbors(const Builder& builder, const Numbering& numbering)
    : to_ghosts(find_messages(builder, numbering)),
      sends(count_sends(to_ghosts, numbering.owned.pieces())) {
  std::vector<Index> next_send = sends.host;
  for (Message& message : to_ghosts) {
    message.first_given = next_send[message.from];
    next_send[message.from] += message.length;
    to_owners.push_back(
        {message.to, message.from, message.first_taken, message.first_given, message.length});
  }
  std::sort(to_owners.begin(), to_owners.end(),
            [](const Message& a, const Message& b) { return a.first_taken < b.first_taken; });

  std::vector<Stretch> slots_by_send;
  for (const Message& message : to_owners) {
    slots_by_send.push_back({message.first_given, message.length});
  }
  send_positions = builder.gather(numbering.slot_positions, builder.expand(slots_by_send));
}

void Neighbors::describe(Builder& builder, const Numbering& numbering,
                         std::vector<HaloPiece>& pieces) const {
  const Array<LocalIndex> send_indices = numbering.owners_indices(builder, send_positions);
  const Array<LocalIndex> slot_indices = numbering.slot_indices(builder);
  for (HaloPiece& piece : pieces) {
    const Device device = piece.queue.device();
    piece.sends = {{}, {0}, builder.placed(sends.part(send_indices, piece.id), device)};
    piece.receives = {
        {}, {0}, builder.placed(numbering.slots.part(slot_indices, piece.id), device)};
  }
  const auto add_neighbors = [&](const std::vector<Message>& messages, HaloList HaloPiece::*list) {
    for (const Message& message : messages) {
      const Index k = message.to - pieces.front().id;
      if (0 <= k && k < std::ssize(pieces)) add_neighbor(pieces[k].*list, message);
    }
  };
  add_neighbors(to_ghosts, &HaloPiece::receives);
  add_neighbors(to_owners, &HaloPiece::sends);
}

}  // namespace runnel::detail
