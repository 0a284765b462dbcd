#include "mpi/partitioning_shares.hpp"

#include <algorithm>
#include <cstdint>
#include <utility>

namespace runnel::detail {
namespace {

/// Comes before each compressed set in a buffer.
struct Label {
  Index number;
  std::uint64_t bytes;
};

/// Halving keeps the cost near linear however many ranks contribute to a piece.
RawSets unite_layers(int dimensions, std::span<std::vector<RawSets>> layers) {
  if (layers.size() == 1) return list_sets(dimensions, std::exchange(layers[0], {}));
  const std::size_t half = layers.size() / 2;
  return submit_set_operation(SetOperation::unite,
                              {unite_layers(dimensions, layers.first(half)), true},
                              {unite_layers(dimensions, layers.subspan(half)), true}, {});
}

}  // namespace

void append_share(Bytes& buffer, const Share& share) {
  const Bytes bytes = set_bytes(share.set);
  const Label label{share.number, bytes.size()};
  append_values<Label>(buffer, {&label, 1});
  append_values<std::byte>(buffer, bytes);
}

void read_shares(int dimensions, std::span<const std::byte> buffer, std::vector<Share>& shares) {
  while (!buffer.empty()) {
    const Label label = values_of<Label>(buffer.first(sizeof(Label)))[0];
    shares.push_back(
        {label.number, set_of_bytes(dimensions, buffer.subspan(sizeof(Label), label.bytes))});
    buffer = buffer.subspan(sizeof(Label) + label.bytes);
  }
}

void OutgoingShares::add(const NumberedSets& pieces, const std::function<int(Index)>& rank_of) {
  const std::vector<Index> volumes = piece_volumes(pieces.sets);
  for (Index piece = 0; piece < pieces.sets.count; ++piece) {
    if (volumes[piece] == 0) continue;
    const Share share{pieces.numbers[piece], piece_of(pieces.sets, piece)};
    const int rank = rank_of(share.number);
    if (rank == own_rank_) {
      kept_.push_back(share);
    } else {
      append_share(buffers_[rank], share);
    }
  }
}

std::vector<Share> exchange_shares(const mpi::Communicator& ranks, int dimensions,
                                   const std::function<void(OutgoingShares&)>& fill) {
  OutgoingShares outgoing(ranks.rank());
  std::vector<RankMessage> messages;
  together(ranks, [&] {
    fill(outgoing);
    for (auto& [rank, buffer] : outgoing.buffers_) messages.push_back({rank, std::move(buffer)});
  });
  messages = deliver(ranks, std::move(messages));
  together(ranks, [&] {
    for (RankMessage& message : messages) {
      read_shares(dimensions, std::exchange(message.bytes, {}), outgoing.kept_);
    }
  });
  return std::move(outgoing.kept_);
}

RawSets unite_shares(int dimensions, std::vector<Share> shares, std::span<const Index> numbers) {
  // Layer i is a partition of every piece's i-th share, so all pieces are united together.
  const std::vector<RawSets> blank(numbers.size(), RawSets{nullptr, dimensions});
  std::vector<std::vector<RawSets>> layers{blank};
  std::vector<std::size_t> depths(numbers.size());
  for (Share& share : shares) {
    const auto piece = std::ranges::lower_bound(numbers, share.number) - numbers.begin();
    if (depths[piece] == layers.size()) layers.push_back(blank);
    layers[depths[piece]++][piece] = std::move(share.set);
  }
  return unite_layers(dimensions, layers);
}

NumberedSets unite_shares(int dimensions, std::vector<Share> shares) {
  std::vector<Index> numbers(shares.size());
  std::ranges::transform(shares, numbers.begin(), &Share::number);
  std::ranges::sort(numbers);
  numbers.erase(std::unique(numbers.begin(), numbers.end()), numbers.end());
  RawSets sets = unite_shares(dimensions, std::move(shares), numbers);
  return {std::move(numbers), std::move(sets)};
}

}  // namespace runnel::detail
