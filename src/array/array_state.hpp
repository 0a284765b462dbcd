// What all handles and views of one array share.
#pragma once

#include <string>

#include "array/range_map.hpp"
#include "array/replica.hpp"

namespace runnel::detail {

/// "array 'name'", for messages.
std::string describe_array(std::string_view name);

class ArrayState : public Recycled {
 public:
  /// It starts with one reference.
  ArrayState(std::size_t element_bytes, Index count, std::string_view name);
  ArrayState(const ArrayState&) = delete;
  ArrayState& operator=(const ArrayState&) = delete;
  ~ArrayState();

  void retain() { references_.fetch_add(1, std::memory_order_relaxed); }
  void release() noexcept;

  [[nodiscard]] std::string_view name() const { return name_; }
  [[nodiscard]] std::size_t element_bytes() const { return element_bytes_; }
  [[nodiscard]] std::size_t bytes_of(Index elements) const { return elements * element_bytes_; }

  /// Frees the copy of some array on a device that holds nothing unique and that no unreleased work
  /// counts on. Returns whether there was one.
  static bool drop_redundant_copy(Device device);

  struct OpenAccess {
    Event closed;
    const void* thread;
    Index begin, end;
    bool writes;
  };

  /// Guards all that follows. Arrays are locked in the order of their addresses, and before lanes.
  SpinLock lock;
  RangeMap ranges;
  SmallVector<OpenAccess, 1> open_accesses;

  Replica& replica_on(Device device);

 private:
  bool drop_if_redundant(Device device);
  SmallVector<Event, 8> last_uses();
  void enrol();

  std::atomic<std::uint32_t> references_ = 1;
  const std::size_t element_bytes_;
  const Index count_;
  const std::basic_string<char, std::char_traits<char>, RecyclingAllocator<char>> name_;
  SmallVector<Replica*, 2> replicas_;

  // The list of arrays that have several replicas, under a lock of its own.
  ArrayState* older_ = nullptr;
  ArrayState* newer_ = nullptr;
};

}  // namespace runnel::detail
