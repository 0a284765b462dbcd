// Scan and sort. Under nvcc this includes CUB, so runnel.hpp leaves it out.
//
// For a GPU, nvcc must compile the call. Scratch comes from the device's pool. Leave each
// template's last parameter at its default.
#pragma once

#include <type_traits>

#include "runnel/detail/scan.hpp"
#include "runnel/detail/sort.hpp"

namespace runnel {

/// Sets to[i] to the fold of from[0] to from[i], with any bracketing. The arrays must have the same
/// size, and be either the same elements or disjoint.
template <class T, class Combine = Sum, class Compiler = detail::Compiler>
RUNNEL_LOCAL Event inclusive_scan(const Queue& queue, const Array<T>& to, const Array<T>& from,
                                  const Combine& combine = {}, const LaunchOptions& options = {}) {
  detail::check_scan(detail::raw(to), detail::raw(from));
  using Scan = detail::Scan<T, detail::Nothing, Combine, Compiler>;
  return detail::submit_algorithm(queue, Scan{to.overwrite(), from.read(), {}, combine}, options);
}

/// The same, but to[i] is the fold of `start` and all before from[i].
template <class T, class Combine = Sum, class Compiler = detail::Compiler>
RUNNEL_LOCAL Event exclusive_scan(const Queue& queue, const Array<T>& to, const Array<T>& from,
                                  const std::type_identity_t<T>& start, const Combine& combine = {},
                                  const LaunchOptions& options = {}) {
  detail::check_scan(detail::raw(to), detail::raw(from));
  using Scan = detail::Scan<T, T, Combine, Compiler>;
  return detail::submit_algorithm(queue, Scan{to.overwrite(), from.read(), start, combine},
                                  options);
}

/// Sorts in place, keeping equal keys in their order. `less` is `<` by default. With that default,
/// std::less or std::greater, NaNs come last. If `less` is not a strict weak order, the keys end in
/// an unspecified order, but none is lost.
template <class Key, class Compare = detail::Less, class Compiler = detail::Compiler>
RUNNEL_LOCAL Event sort(const Queue& queue, const Array<Key>& keys, const Compare& less = {},
                        const LaunchOptions& options = {}) {
  using Sort = detail::Sort<Key, detail::Nothing, detail::OrderFor<Key, Compare>, Compiler>;
  return detail::submit_algorithm(queue, Sort{keys.write(), {}, detail::order_for<Key>(less)},
                                  options);
}

/// The same, moving each value with its key. The arrays must have the same size, and be disjoint.
template <class Key, class Value, class Compare = detail::Less, class Compiler = detail::Compiler>
RUNNEL_LOCAL Event sort_by_key(const Queue& queue, const Array<Key>& keys,
                               const Array<Value>& values, const Compare& less = {},
                               const LaunchOptions& options = {}) {
  detail::check_sort(detail::raw(keys), detail::raw(values));
  using Sort = detail::Sort<Key, Value, detail::OrderFor<Key, Compare>, Compiler>;
  return detail::submit_algorithm(
      queue, Sort{keys.write(), values.write(), detail::order_for<Key>(less)}, options);
}

}  // namespace runnel
