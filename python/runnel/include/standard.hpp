// What the headers of a Kernel use of the standard library, which NVRTC lacks.
#pragma once

namespace std {

using int8_t = signed char;
using uint8_t = unsigned char;
using int16_t = short;
using uint16_t = unsigned short;
using int32_t = int;
using uint32_t = unsigned;
using int64_t = long;
using uint64_t = unsigned long;
using size_t = unsigned long;
enum class byte : unsigned char {};

template <class A, class B>
inline constexpr bool is_same_v = false;
template <class A>
inline constexpr bool is_same_v<A, A> = true;
template <class T, class... Listed>
inline constexpr bool is_among = (is_same_v<T, Listed> || ...);

template <class T>
inline constexpr bool is_floating_point_v = is_among<T, float, double>;
template <class T>
inline constexpr bool is_integral_v =
    is_among<T, bool, char, int8_t, uint8_t, int16_t, uint16_t, int, unsigned, long, unsigned long,
             long long, unsigned long long>;
template <class T>
inline constexpr bool is_arithmetic_v = is_integral_v<T> || is_floating_point_v<T>;
template <class T>
inline constexpr bool is_signed_v = T(-1) < T(1);
template <class T>
inline constexpr bool is_class_v = __is_class(T);
template <class T>
inline constexpr bool is_empty_v = __is_empty(T);
template <class Base, class T>
inline constexpr bool is_base_of_v = __is_base_of(Base, T);
template <class T>
concept integral = is_integral_v<T>;

template <bool, class Yes, class No>
struct conditional {
  using type = Yes;
};
template <class Yes, class No>
struct conditional<false, Yes, No> {
  using type = No;
};
template <bool Holds, class Yes, class No>
using conditional_t = typename conditional<Holds, Yes, No>::type;
template <class T>
using type_identity_t = conditional_t<true, T, void>;
template <class T>
using make_signed_t = conditional_t<sizeof(T) == 4, int, long long>;

}  // namespace std

#define INFINITY __int_as_float(0x7f800000)
#define NAN __int_as_float(0x7fffffff)
#define M_PI 3.14159265358979323846
