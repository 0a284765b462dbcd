// The type of an array's elements, in a form that ranks can compare.
#pragma once

#include <cstdint>
#include <type_traits>
#include <typeinfo>

namespace runnel::detail {

/// Numbers go by their kind and size, so `long` and `long long` are the same type.
struct PortableType {
  enum class Kind : std::uint32_t { floating, signed_integer, unsigned_integer, other };

  Kind kind;
  std::uint32_t bytes;
  const char* name;  ///< Mangled. It is empty for a number, and in code compiled without RTTI.
};

/// It is hidden, since two shared libraries may each have a type of the same name.
template <class T>
RUNNEL_LOCAL PortableType portable_type() {
  using Kind = PortableType::Kind;
  if constexpr (std::is_floating_point_v<T>) {
    return {Kind::floating, sizeof(T), ""};
  } else if constexpr (std::is_integral_v<T>) {
    return {std::is_signed_v<T> ? Kind::signed_integer : Kind::unsigned_integer, sizeof(T), ""};
  } else {
#ifdef __cpp_rtti
    return {Kind::other, sizeof(T), typeid(T).name()};
#else
    return {Kind::other, sizeof(T), ""};
#endif
  }
}

}  // namespace runnel::detail
