#include "index/table.hpp"

#include <utility>

#include "schedule/blocking_copy.hpp"

namespace runnel::detail {

Table::Table(const Frame& frame, TableSize size, Buffer memory)
    : frame_(frame), size_(size), memory_(std::move(memory)) {}

const Buffer* Table::find(Device device) const {
  if (device == memory_.device()) return &memory_;
  const std::lock_guard lock(listing_);
  for (const Buffer& copy : copies_) {
    if (copy.device() == device) return &copy;
  }
  return nullptr;
}

const Buffer& Table::fetch(Device device) const {
  if (const Buffer* found = find(device)) return *found;
  const std::lock_guard only_copier(copying_);
  if (const Buffer* found = find(device)) return *found;
  Buffer copy(device, size_.bytes(), "a copy of an index space");
  blocking_copy(device, copy.data(), memory_.device(), memory_.data(), size_.bytes());
  const std::lock_guard lock(listing_);
  return copies_.emplace_back(std::move(copy));
}

TableView Table::view(Device device) const {
  const auto* first = reinterpret_cast<const Entry*>(fetch(device).data());
  return {first, reinterpret_cast<const Word*>(first + size_.entries + 1), size_.entries};
}

}  // namespace runnel::detail
