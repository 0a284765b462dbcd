// What can be told about a body at compile time.
#pragma once

#include <limits>
#include <string_view>
#include <type_traits>
#include <utility>

#include "runnel/config.hpp"
#include "runnel/geometry.hpp"

namespace runnel::detail {

// One template has different code under a GPU's compiler and under a plain one. This type is among
// the arguments of each such template, so that the two have different symbols.
#ifdef RUNNEL_GPU_COMPILER
struct WithKernels;
using Compiler = WithKernels;
#else
struct WithoutKernels;
using Compiler = WithoutKernels;
#endif

// HIP's clang compiles every lambda for both sides.
#ifdef __NVCC__
template <class Body>
constexpr bool is_device_only = __nv_is_extended_device_lambda_closure_type(Body);

/// Only its name tells a lambda from a functor. nvcc's front end spells it "lambda [](...)".
template <class Body>
constexpr bool is_lambda() {
  constexpr std::string_view name = __PRETTY_FUNCTION__;
  return name.substr(name.find('=')).starts_with("= lambda [");
}

template <class Body>
constexpr bool is_host_lambda = is_lambda<Body>() && !is_device_only<Body> &&
                                !__nv_is_extended_host_device_lambda_closure_type(Body);
#else
template <class Body>
constexpr bool is_device_only = false;
template <class Body>
constexpr bool is_host_lambda = false;
#endif

/// Whether a kernel can be made of these. If not, this is the one place that says so.
template <class... Bodies>
constexpr bool check_lambdas() {
  constexpr bool are_marked = !(is_host_lambda<Bodies> || ...);
  static_assert(are_marked, "this lambda has no device code; write [=] RUNNEL_FN(...) { ... }");
  return are_marked;
}

/// The host cannot see a __device__ lambda's signature, so there the kernel does the checking.
template <class Body, class... Arguments>
concept BodyFor = is_device_only<Body> || std::is_invocable_v<const Body&, Arguments...>;

template <class Body, class Place>
constexpr bool takes_coordinates = false;
template <class Body>
inline constexpr bool takes_coordinates<Body, Coordinates<2>> = BodyFor<Body, Index, Index>;
template <class Body>
inline constexpr bool takes_coordinates<Body, Coordinates<3>> = BodyFor<Body, Index, Index, Index>;
template <class Body>
inline constexpr bool takes_coordinates<Body, Coordinates<4>> =
    BodyFor<Body, Index, Index, Index, Index>;

template <class Body, class Place>
concept BodyAt = BodyFor<Body, Place> || takes_coordinates<Body, Place>;

/// Calls a body with a point, or else with its coordinates one by one.
template <class Body, class Place>
[[gnu::always_inline]] RUNNEL_FN inline decltype(auto) call_at(const Body& body,
                                                               const Place& point) {
  if constexpr (std::is_same_v<Place, Index> || std::is_invocable_v<const Body&, const Place&>) {
    return body(point);
  } else if constexpr (std::is_same_v<Place, Coordinates<2>>) {
    return body(point[0], point[1]);
  } else if constexpr (std::is_same_v<Place, Coordinates<3>>) {
    return body(point[0], point[1], point[2]);
  } else {
    return body(point[0], point[1], point[2], point[3]);
  }
}

template <class From, class To>
constexpr bool is_lossless() {
  if constexpr (std::is_arithmetic_v<From> && std::is_arithmetic_v<To>) {
    using Source = std::numeric_limits<From>;
    using Target = std::numeric_limits<To>;
    return Source::digits <= Target::digits && (Source::is_integer || !Target::is_integer) &&
           (Target::is_signed || !Source::is_signed);
  } else {
    return std::is_convertible_v<From, To>;
  }
}

template <class From, class To>
constexpr bool converts_losslessly = is_lossless<From, To>();

template <class T, class Value>
RUNNEL_FN T widen_to(const Value& value) {
  static_assert(converts_losslessly<Value, T>,
                "the body's result would narrow to the reduction's type; give a start value of the "
                "right type, such as 0.0 for doubles");
  return value;
}

}  // namespace runnel::detail
