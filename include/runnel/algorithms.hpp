// Scans, selections, histograms and sorts. Under a GPU's compiler this includes CUB, so runnel.hpp
// leaves it out.
//
// For a GPU, its compiler must compile the call. Scratch comes from the device's pool. Leave each
// template's last parameter at its default.
#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>

#include "runnel/detail/scan.hpp"
#include "runnel/detail/select.hpp"
#include "runnel/detail/sort.hpp"
#include "runnel/detail/team_algorithms.hpp"

namespace runnel {

/// Sets to[i] to the fold of from[0] to from[i], with any bracketing. `from` is an array of the
/// same size, of T or of a narrower type, that is either the same elements or disjoint. It may
/// instead be a body that takes an index. That may be called twice for one, and may read only to[i]
/// of `to`.
template <class T, class From, class Combine = Sum, class Compiler = detail::Compiler>
RUNNEL_LOCAL Event inclusive_scan(const Queue& queue, const Array<T>& to, const From& from,
                                  const Combine& combine = {}, const LaunchOptions& options = {}) {
  return detail::submit_scan<Compiler>(queue, to, from, detail::Nothing{}, combine, options);
}

/// The same, but to[i] is the fold of `start` and all before from[i].
template <class T, class From, class Combine = Sum, class Compiler = detail::Compiler>
RUNNEL_LOCAL Event exclusive_scan(const Queue& queue, const Array<T>& to, const From& from,
                                  const std::type_identity_t<T>& start, const Combine& combine = {},
                                  const LaunchOptions& options = {}) {
  return detail::submit_scan<Compiler>(queue, to, from, start, combine, options);
}

/// Lists the indices below `count` that pass test(i), in ascending order, and gives their number.
/// `to` must have room for all `count`, and keeps its elements beyond those listed.
template <std::integral Integer, class Test, class Compiler = detail::Compiler>
RUNNEL_LOCAL Future<Index> select(const Queue& queue, const Array<Integer>& to, Index count,
                                  const Test& test, const LaunchOptions& options = {}) {
  detail::check_selection(Operation::select, detail::raw(to), count, nullptr);
  detail::check_index_range(count, detail::largest_index<Integer>);
  return detail::submit_select<Compiler>(queue, to, count, detail::OwnIndex<Integer>{}, test,
                                         options);
}

/// The same for the elements of `from` that pass test(element). The arrays must be disjoint.
template <class T, class Test, class Compiler = detail::Compiler>
RUNNEL_LOCAL Future<Index> select(const Queue& queue, const Array<T>& to, const Array<T>& from,
                                  const Test& test, const LaunchOptions& options = {}) {
  detail::check_selection(Operation::select, detail::raw(to), from.size(), &detail::raw(from));
  return detail::submit_select<Compiler>(queue, to, from.size(), detail::source_of(from), test,
                                         options);
}

/// The same for the first of each run of elements that are equal by `==`.
template <class T, class Compiler = detail::Compiler>
RUNNEL_LOCAL Future<Index> unique(const Queue& queue, const Array<T>& to, const Array<T>& from,
                                  const LaunchOptions& options = {}) {
  detail::check_selection(Operation::unique, detail::raw(to), from.size(), &detail::raw(from));
  return detail::submit_select<Compiler>(queue, to, from.size(), detail::source_of(from),
                                         detail::FirstOfRun{}, options);
}

/// Sets bins[b] to the number of indices below `count` for which bin_of(i) is b. One that is
/// outside the bounds of `bins` is not counted. A bin has 4 or 8 bytes, and must be able to hold
/// `count`.
template <std::integral Count, class BinOf, class Compiler = detail::Compiler>
RUNNEL_LOCAL Event histogram(const Queue& queue, const Array<Count>& bins, Index count,
                             const BinOf& bin_of, const LaunchOptions& options = {}) {
  const Teams teams =
      detail::histogram_teams(queue.device(), count, bins.size(), detail::largest_index<Count>);
  using Body = detail::CountInTeams<Count, BinOf>;
  const Body body{bins.flat().write(),
                  count,
                  static_cast<Index>(teams.shared_bytes / sizeof(std::uint32_t)),
                  {bin_of, bins.bounds().begin, bins.size()}};
  const Event cleared = queue.fill(bins, 0, options);
  return bins.size() == 0 ? cleared : queue.parallel_for(teams, body, options);
}

/// Sets results[s] to the fold of `start` and body(i) for i from offsets[s] up to offsets[s + 1],
/// as Queue::reduce would. A segment that ends before it begins is empty. T may take up to 256
/// bytes.
template <class T, std::integral Offset, class Combine, class Body,
          class Compiler = detail::Compiler>
RUNNEL_LOCAL Event reduce_segments(const Queue& queue, const Array<T>& results,
                                   const Array<Offset>& offsets,
                                   const std::type_identity_t<T>& start, const Combine& combine,
                                   const Body& body, const LaunchOptions& options = {}) {
  detail::check_start_value(start, combine);
  const Teams teams = detail::segment_teams(detail::raw(results), detail::raw(offsets));
  using Segment = detail::ReduceSegment<T, Offset, Combine, Body>;
  const Segment segment{results.flat().overwrite(), offsets.flat().read(), start, combine, body};
  return queue.parallel_for(teams, segment, options);
}

/// Sorts in place, keeping equal keys in their order. `less` is `<` by default. With that default,
/// std::less or std::greater, NaNs come last. If `less` is not a strict weak order, the keys end in
/// an unspecified order, but none is lost.
template <class Key, class Compare = detail::Less, class Compiler = detail::Compiler>
RUNNEL_LOCAL Event sort(const Queue& queue, const Array<Key>& keys, const Compare& less = {},
                        const LaunchOptions& options = {}) {
  using Sort = detail::Sort<Key, detail::Nothing, detail::OrderFor<Key, Compare>, Compiler>;
  return detail::submit_algorithm(
      queue, Sort{keys.flat().write(), {}, detail::order_for<Key>(less)}, options);
}

/// The same, moving each value with its key. The arrays must have the same size, and be disjoint.
template <class Key, class Value, class Compare = detail::Less, class Compiler = detail::Compiler>
RUNNEL_LOCAL Event sort_by_key(const Queue& queue, const Array<Key>& keys,
                               const Array<Value>& values, const Compare& less = {},
                               const LaunchOptions& options = {}) {
  detail::check_sort(detail::raw(keys), detail::raw(values));
  using Sort = detail::Sort<Key, Value, detail::OrderFor<Key, Compare>, Compiler>;
  return detail::submit_algorithm(
      queue, Sort{keys.flat().write(), values.flat().write(), detail::order_for<Key>(less)},
      options);
}

}  // namespace runnel
