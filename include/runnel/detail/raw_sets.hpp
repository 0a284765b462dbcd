// Index spaces and partitions without their dimension.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "runnel/array.hpp"
#include "runnel/config.hpp"
#include "runnel/detail/key_frame.hpp"
#include "runnel/detail/late_domain.hpp"
#include "runnel/detail/set_table.hpp"
#include "runnel/event.hpp"

namespace runnel::detail {

struct SetState;

/// Consecutive pieces of a list of sets that may still be being computed. Without a state, they
/// are all empty.
struct RawSets {
  std::shared_ptr<SetState> state;
  int dimensions = 1;
  Index first = 0, count = 1;
};

/// One set in tracked memory. Without entries it is all of its frame.
struct SetCopy {
  Array<Word> words;
  Count entries = 0, first_word = 0;
  Frame frame;
};

/// `coordinates` holds `count` points, one after another.
RUNNEL_API RawSets set_of_points(int dimensions, const void* coordinates, std::size_t count);
RUNNEL_API RawSets set_of_regions(int dimensions, std::span<const Region> regions);
RUNNEL_API RawSets set_of_bytes(int dimensions, std::span<const std::byte> bytes);
RUNNEL_API RawSets piece_of(const RawSets& sets, Index piece);

RUNNEL_API Event ready_event(const RawSets& sets);
RUNNEL_API std::vector<Index> piece_volumes(const RawSets& sets);
RUNNEL_API std::vector<Index> piece_offsets(const RawSets& sets);
RUNNEL_API Index set_volume(const RawSets& set);
RUNNEL_API Region set_bounds(const RawSets& set);
RUNNEL_API Index set_rank(const RawSets& set, const Place& place);
RUNNEL_API std::vector<Region> set_regions(const RawSets& set);
RUNNEL_API std::size_t set_storage_bytes(const RawSets& set);
RUNNEL_API std::vector<std::byte> set_bytes(const RawSets& set);
RUNNEL_API bool same_points(const RawSets& left, const RawSets& right);

/// These submit work to the device that holds the sets.
RUNNEL_API void write_points(const RawSets& sets, const RawArray& points);
RUNNEL_API SetCopy copy_set(const RawSets& set);
RUNNEL_API std::shared_ptr<const LateDomain> set_domain(const RawSets& set);

/// The library's way into and out of IndexSpace and Partition.
struct SetAccess {
  template <class Sets>
  static const RawSets& raw(const Sets& sets) {
    return sets.raw_;
  }
  template <class Sets>
  static Sets wrap(const RawSets& raw) {
    Sets sets;
    sets.raw_ = raw;
    return sets;
  }
};

}  // namespace runnel::detail
