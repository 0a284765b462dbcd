#include "index/table.hpp"

#include <utility>

#include "array/blocking_copy.hpp"

namespace runnel::detail {

Table::Table(const Frame& frame, TableSize size, Buffer memory)
    : frame_(frame), size_(size), memory_(std::move(memory)) {}

void Table::make_directory(Count pieces, const std::function<void(PieceStart*)>& fill) {
  directory_ = Buffer(Device{}, (pieces + 1) * sizeof(PieceStart), "the directory of a partition");
  constexpr std::size_t worth_pinning = std::size_t{1} << 18;
  if (directory_.size() >= worth_pinning) directory_.pin_for(device());
  fill(reinterpret_cast<PieceStart*>(directory_.data()));
  whole_ = measure(0, pieces);
}

Extent Table::extent(Count first, Count pieces) const {
  return pieces + 1 == directory().size() ? whole_ : measure(first, pieces);
}

Extent Table::measure(Count first, Count pieces) const {
  const std::span<const PieceStart> starts = directory();
  Extent all;
  for (Count piece = first; piece < first + pieces; ++piece) {
    const PieceStart& start = starts[piece];
    const Count points = starts[piece + 1].rank - start.rank;
    if (points == 0) continue;
    all.keys = {lesser(all.keys.first, start.first_key), greater(all.keys.last, start.last_key)};
    if (__builtin_add_overflow(all.points, points, &all.points)) all.points = ~Count{0};
  }
  return all;
}

const Buffer* Table::find(Device device) const {
  if (device == memory_.device()) return &memory_;
  const Guard lock(listing_);
  for (const Buffer& copy : copies_) {
    if (copy.device() == device) return &copy;
  }
  return nullptr;
}

const Buffer& Table::fetch(Device device) const {
  if (const Buffer* found = find(device)) return *found;
  const Guard only_copier(copying_);
  if (const Buffer* found = find(device)) return *found;
  Buffer copy(device, size_.bytes(), "a copy of an index space");
  blocking_copy(device, copy.data(), memory_.device(), memory_.data(), size_.bytes());
  const Guard lock(listing_);
  return copies_.emplace_back(std::move(copy));
}

TableView Table::view(Device device) const {
  const auto* first = reinterpret_cast<const Entry*>(fetch(device).data());
  return {first, reinterpret_cast<const Word*>(first + size_.entries + 1), size_.entries};
}

}  // namespace runnel::detail
