// The last kernel of an accumulate with the user's operation.
#pragma once

#include <cstdint>
#include <iterator>
#include <type_traits>

#include "runnel/detail/exchange_types.hpp"
#include "runnel/queue.hpp"

namespace runnel::detail {

/// Owned point targets[i] takes the rows of `terms` from starts[i] up to starts[i + 1], counting
/// from starts[0].
struct HaloTerms {
  RawView owned, terms;
  View<const Index> starts;
  View<const std::int32_t> targets;
  Index row_bytes;
};

struct HaloFold {
  ExchangeKind kind;
  const void* combine;
  Event (*launch)(const void* combine, const Queue& queue, const HaloTerms& terms,
                  const LaunchOptions& options);
};

#pragma GCC visibility push(hidden)

template <class Combine>
constexpr ExchangeKind fold_kind = std::is_same_v<Combine, Sum>      ? ExchangeKind::sum
                                   : std::is_same_v<Combine, Min>    ? ExchangeKind::min
                                   : std::is_same_v<Combine, Max>    ? ExchangeKind::max
                                   : std::is_same_v<Combine, ArgMin> ? ExchangeKind::arg_min
                                   : std::is_same_v<Combine, ArgMax> ? ExchangeKind::arg_max
                                                                     : ExchangeKind::custom;

template <class Range>
struct ElementOfArrays
    : ElementOfArrays<std::remove_cvref_t<decltype(*std::data(std::declval<const Range&>()))>> {};
template <class T, int N>
struct ElementOfArrays<Array<T, N>> {
  using Type = T;
};

template <class T, class Combine>
struct FoldTerms {
  template <class Compiler>
  static Event launch(const void* combine, const Queue& queue, const HaloTerms& terms,
                      const LaunchOptions& options) {
    return queue.parallel_for(terms.targets.size(),
                              FoldTerms{terms, *static_cast<const Combine*>(combine)}, options);
  }

  RUNNEL_FN void operator()(Index i) const {
    const Index width = of.row_bytes / static_cast<Index>(sizeof(T));
    T* const own = static_cast<T*>(of.owned.data) + of.targets[i] * width;
    for (Index term = of.starts[i]; term < of.starts[i + 1]; ++term) {
      const T* const other = static_cast<const T*>(of.terms.data) + (term - of.starts[0]) * width;
      for (Index at = 0; at < width; ++at) own[at] = combine(own[at], other[at]);
    }
  }

  HaloTerms of;
  Combine combine;
};

template <class T, class Combine>
inline constexpr bool is_device_only<FoldTerms<T, Combine>> = is_device_only<Combine>;
template <class T, class Combine>
inline constexpr bool is_host_lambda<FoldTerms<T, Combine>> = is_host_lambda<Combine>;

#pragma GCC visibility pop

}  // namespace runnel::detail
