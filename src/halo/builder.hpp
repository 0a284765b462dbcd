// The primitives from which a plan is built. Each step treats all pieces at once: their data lies
// end to end in one array, and a list of offsets says where each begins.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runnel/array.hpp"
#include "runnel/detail/bits.hpp"
#include "runnel/partition.hpp"
#include "runnel/queue.hpp"

namespace runnel::detail {

/// The first index from `begin` up to `end` whose value is at least `wanted`, or else `end`.
template <class Values>
RUNNEL_FN Index first_at_least(const Values& values, Index begin, Index end, Index wanted) {
  return bisect(begin, end, [&](Index i) { return values[i] < wanted; });
}

/// The piece to which an element belongs.
RUNNEL_FN inline Index piece_at(const View<const Index>& offsets, Index element) {
  return first_at_least(offsets, 0, offsets.size(), element + 1) - 1;
}

/// Where each piece begins, and then the total.
struct Offsets {
  explicit Offsets(std::vector<Index> values) : host(std::move(values)), array(host, "offsets") {}

  Index operator[](Index piece) const { return host[piece]; }
  [[nodiscard]] Index count(Index piece) const { return host[piece + 1] - host[piece]; }
  [[nodiscard]] Index pieces() const { return std::ssize(host) - 1; }
  [[nodiscard]] Index total() const { return host.back(); }
  template <class T>
  [[nodiscard]] Array<T> part(const Array<T>& all, Index piece) const {
    return all.slice(host[piece], host[piece + 1]);
  }

  std::vector<Index> host;
  Array<Index> array;
};

/// The numbers from `first` on, `length` of them.
struct Stretch {
  Index first, length;
};

template <class T, class Function>
struct Tabulate {
  RUNNEL_FN void operator()(Index i) const { values[i] = static_cast<T>(function(i)); }

  View<T> values;
  Function function;
};

/// Works on queues of its own, so that it neither waits for the caller's work nor fails it.
class Builder {
 public:
  Builder(Device device, std::string_view name, std::vector<Scratch> scratch);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] PartitionOptions options() const {
    return {.name = name_, .device = device(), .scratch = scratch_};
  }

  template <class Body>
  void for_each(Index count, const Body& body) const {
    if (count > 0) queues_.front().parallel_for(count, body, {.name = name_});
  }
  /// The array of function(0) up to function(count).
  template <class T, class Function>
  [[nodiscard]] Array<T> tabulate(Index count, const Function& function) const {
    Array<T> values(count, name_);
    for_each(count, Tabulate<T, Function>{values.overwrite(), function});
    return values;
  }

  /// Replaces each element by the sum of those before it.
  void scan(const Array<Index>& values) const;
  /// values[indices[i]] for each i.
  [[nodiscard]] Array<Index> gather(const Array<Index>& values, const Array<Index>& indices) const;
  /// The values at the offsets, which are themselves offsets. Waits.
  [[nodiscard]] Offsets sample(const Array<Index>& values, const Offsets& at) const;
  /// The numbers of one run after another.
  [[nodiscard]] Array<Index> expand(std::span<const Stretch> runs) const;
  /// The set of each piece's values. Its points() are those values, sorted piece by piece.
  [[nodiscard]] Partition<> sets_of(const Array<Index>& values, const Offsets& offsets,
                                    const IndexSpace<>& within) const;

  /// The array itself if it was built on that device, and otherwise a copy there.
  template <class T>
  [[nodiscard]] Array<T> placed(const Array<T>& built, Device where) {
    if (where == device() || built.size() == 0) return built;
    Array<T> copy(built.size(), name_);
    // Going by the host keeps the whole of a sliced array from taking memory on every device.
    const auto values = built.host_read();
    queue_on(where).copy(copy, Array<T>(std::span(values.data(), built.size()), name_));
    return copy;
  }

  /// Waits for all steps, and throws if one failed.
  void finish() const;

 private:
  [[nodiscard]] Device device() const { return queues_.front().device(); }
  const Queue& queue_on(Device where);

  std::string name_;
  std::vector<Scratch> scratch_;
  std::vector<Queue> queues_;
};

}  // namespace runnel::detail
