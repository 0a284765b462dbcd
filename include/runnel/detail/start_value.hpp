// Refusing a reduction's start value that is plainly not its operation's identity.
#pragma once

#include <cstring>
#include <type_traits>
#include <utility>

#include "runnel/detail/body_traits.hpp"
#include "runnel/reducers.hpp"
#include "runnel/tuple.hpp"

namespace runnel::detail {

[[noreturn]] RUNNEL_API void refuse_start_value();

/// An operation with state is not called here, since that state may lie on a device. Under nvcc a
/// lambda is never empty, but one without captures still converts to a pointer.
template <class Combine>
concept CallableAnywhere =
    !is_device_only<Combine> && (std::is_empty_v<Combine> || requires(Combine call) { +call; });

template <class T, class Combine>
void check_start_value([[maybe_unused]] const T& start, [[maybe_unused]] const Combine& combine) {
  if constexpr (!std::is_base_of_v<BuiltIn, Combine> && CallableAnywhere<Combine>) {
    if constexpr (std::is_floating_point_v<T>) {
      const T twice = combine(start, start);
      if (twice != start && !is_nan(twice)) refuse_start_value();
    } else if constexpr (std::has_unique_object_representations_v<T>) {
      const T twice = combine(start, start);
      if (std::memcmp(&twice, &start, sizeof(T)) != 0) refuse_start_value();
    }
  }
}

template <class... Values, class... Combines>
void check_start_value(const Tuple<Values...>& start, const Each<Combines...>& each) {
  [&]<std::size_t... Places>(std::index_sequence<Places...>) {
    (check_start_value(start.template get<Places>(), each.combines.template get<Places>()), ...);
  }
  (std::index_sequence_for<Values...>{});
}

}  // namespace runnel::detail
