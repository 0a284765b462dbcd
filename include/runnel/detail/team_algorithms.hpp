// The bodies of the histogram and of the reduction for each segment.
#pragma once

#include <cstdint>

#include "runnel/atomic.hpp"
#include "runnel/teams.hpp"

#pragma GCC visibility push(hidden)

namespace runnel::detail {

/// The teams that count so many values. Each has shared memory for bins of its own, unless the bins
/// are too many for that to pay. Throws `invalid_argument` if a bin might overflow.
RUNNEL_API Teams histogram_teams(Device device, Index count, Index bins, Index largest_total);
/// Throws `invalid_argument` unless there is one offset more than there are results.
RUNNEL_API Teams segment_teams(const RawArray& results, const RawArray& offsets);

/// Gives the place of a value's bin, or the number of bins if it has none.
template <class Source>
struct BinOf {
  RUNNEL_FN Index operator()(Index i) const {
    const auto bin = source(i);
    static_assert(std::is_integral_v<decltype(bin)>, "histogram: a bin's number is an integer");
    if (bin > 0 && static_cast<Index>(bin) < 0) return count;
    const auto place = static_cast<std::uint64_t>(bin) - static_cast<std::uint64_t>(first);
    return place < static_cast<std::uint64_t>(count) ? static_cast<Index>(place) : count;
  }

  Source source;
  Index first, count;
};

template <class Count, class Source>
struct CountInTeams {
  RUNNEL_FN void operator()(const Team& team) const {
    const Index bins = totals.size();
    if (own_bins == 0) {
      return for_share(team, [&](Index bin) {
        if (bin < bins) atomic_add(totals[bin], 1);
      });
    }
    // The last of these takes the values that have no bin.
    auto* const own = team.shared<std::uint32_t>(own_bins);
    team.for_each(own_bins, [&](Index bin) { own[bin] = 0; });
    team.barrier();
    for_share(team, [&](Index bin) {
#ifndef RUNNEL_ON_GPU
      if (team.size() == 1) return void(++own[bin]);
#endif
      atomic_add(own[bin], 1);
    });
    team.barrier();
    team.for_each(bins, [&](Index bin) {
      if (own[bin] != 0) atomic_add(totals[bin], static_cast<Count>(own[bin]));
    });
  }

  template <class Visit>
  RUNNEL_FN void for_share(const Team& team, const Visit& visit) const {
    const Index each = (count - 1) / team.count() + 1, first = team.index() * each;
    team.for_each(runnel::min(each, count - first), [&](Index i) { visit(bin_of(first + i)); });
  }

  View<Count> totals;
  Index count, own_bins;
  BinOf<Source> bin_of;
};

template <class Count, class Source>
inline constexpr bool is_device_only<CountInTeams<Count, Source>> = is_device_only<Source>;
template <class Count, class Source>
inline constexpr bool is_host_lambda<CountInTeams<Count, Source>> = is_host_lambda<Source>;

template <class T, class Offset, class Combine, class Body>
struct ReduceSegment {
  RUNNEL_FN void operator()(const Team& team) const {
    const auto first = static_cast<Index>(offsets[team.index()]);
    const auto past = static_cast<Index>(offsets[team.index() + 1]);
    const T total =
        team.reduce(past - first, start, combine, [&](Index i) { return body(first + i); });
    team.once([&] { results[team.index()] = total; });
  }

  View<T> results;
  View<const Offset> offsets;
  T start;
  Combine combine;
  Body body;
};

template <class T, class Offset, class Combine, class Body>
inline constexpr bool is_device_only<ReduceSegment<T, Offset, Combine, Body>> =
    is_device_only<Combine> || is_device_only<Body>;
template <class T, class Offset, class Combine, class Body>
inline constexpr bool is_host_lambda<ReduceSegment<T, Offset, Combine, Body>> =
    is_host_lambda<Combine> || is_host_lambda<Body>;

}  // namespace runnel::detail

#pragma GCC visibility pop
