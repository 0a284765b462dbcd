// Several reductions in one loop.
#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>

#include "runnel/config.hpp"
#include "runnel/detail/body_traits.hpp"
#include "runnel/reducers.hpp"

namespace runnel {

/// A few values that, unlike a std::tuple, can lie in an array and be used on a GPU.
/// `auto [a, b] = tuple` works.
template <class... Values>
struct Tuple;

template <class First, class... Rest>
struct Tuple<First, Rest...> {
  Tuple() = default;
  RUNNEL_FN constexpr Tuple(const First& value, const Rest&... others)
      : first(value), rest(others...) {}
  RUNNEL_FN constexpr Tuple(const First& value, const Tuple<Rest...>& others)
      : first(value), rest(others) {}
  /// From narrower values.
  template <class Other, class... Others>
  RUNNEL_FN constexpr Tuple(const Tuple<Other, Others...>& narrow)
      : first(detail::widen_to<First>(narrow.first)), rest(narrow.rest) {}

  template <std::size_t Place>
  [[nodiscard]] RUNNEL_FN constexpr auto get() const {
    if constexpr (Place == 0) {
      return first;
    } else {
      return rest.template get<Place - 1>();
    }
  }

  First first;
  Tuple<Rest...> rest;
};

template <class Last>
struct Tuple<Last> {
  Tuple() = default;
  RUNNEL_FN constexpr explicit Tuple(const Last& value) : first(value) {}
  template <class Other>
  RUNNEL_FN constexpr Tuple(const Tuple<Other>& narrow)
      : first(detail::widen_to<Last>(narrow.first)) {}

  template <std::size_t Place>
  [[nodiscard]] RUNNEL_FN constexpr Last get() const {
    static_assert(Place == 0, "the tuple has fewer values");
    return first;
  }

  Last first;
};

template <class... Values>
Tuple(Values...) -> Tuple<Values...>;

namespace detail {

struct Ordered {};

template <class... Combines>
using OrderOf =
    std::conditional_t<(std::is_base_of_v<Commutative, Combines> && ...), Commutative, Ordered>;

template <class Combines, class First, class... Rest>
RUNNEL_FN Tuple<First, Rest...> combine_each(const Combines& combines,
                                             const Tuple<First, Rest...>& a,
                                             const Tuple<First, Rest...>& b) {
  const First first = combines.first(a.first, b.first);
  if constexpr (sizeof...(Rest) == 0) {
    return Tuple<First>(first);
  } else {
    return {first, combine_each(combines.rest, a.rest, b.rest)};
  }
}

}  // namespace detail

/// Combines Tuples, with one operation for each place, as in `Each{Sum{}, Max{}}`. It is
/// commutative if they all are.
template <class... Combines>
struct Each : detail::OrderOf<Combines...> {
  RUNNEL_FN constexpr explicit Each(const Combines&... each) : combines(each...) {}

  template <class... Values>
  RUNNEL_FN Tuple<Values...> operator()(const Tuple<Values...>& a,
                                        const Tuple<Values...>& b) const {
    static_assert(sizeof...(Values) == sizeof...(Combines), "give one operation for each value");
    return detail::combine_each(combines, a, b);
  }

  Tuple<Combines...> combines;
};

}  // namespace runnel

/// @cond
template <class... Values>
struct std::tuple_size<runnel::Tuple<Values...>>
    : std::integral_constant<std::size_t, sizeof...(Values)> {};

template <std::size_t Place, class... Values>
struct std::tuple_element<Place, runnel::Tuple<Values...>>
    : std::tuple_element<Place, std::tuple<Values...>> {};
/// @endcond
