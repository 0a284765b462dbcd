// Copying a body into its payload.
#pragma once

#include <cstring>
#include <new>
#include <type_traits>
#include <utility>

#include "runnel/config.hpp"

namespace runnel {
template <class T, int N>
class View;
template <class T, int N>
class StridedView;
}  // namespace runnel

#pragma GCC visibility push(hidden)

namespace runnel::detail {

/// Whether this thread is making a payload that no CPU will run.
RUNNEL_API bool is_capturing_for_gpu() noexcept;

template <class Captured>
constexpr bool moves_by_copying = std::is_trivially_copyable_v<Captured>;
template <class T, int N>
inline constexpr bool moves_by_copying<View<T, N>> = true;
template <class T, int N>
inline constexpr bool moves_by_copying<StridedView<T, N>> = true;

/// nvcc turns a RUNNEL_FN lambda into a struct of its captures, which a GPU uses, and `data`, which
/// points to the lambda itself on the heap. Moving the struct moves each of those. This is false
/// for a struct of another form, and where moving a capture may change it.
template <class Body>
constexpr bool has_form_to_shed = false;
template <template <bool, bool, bool, class, class, class...> class Wrapper, bool IsMutable,
          bool NeverThrows, class Tag, class Signature, class... Captured>
inline constexpr bool
    has_form_to_shed<Wrapper<IsMutable, false, NeverThrows, Tag, Signature, Captured...>> =
        (moves_by_copying<std::remove_const_t<Captured>> && ...);

template <class Body>
constexpr bool can_shed_host_copy =
#ifdef __NVCC__
    __nv_is_extended_host_device_lambda_closure_type(Body) && has_form_to_shed<Body>;
#else
    false;
#endif

/// For a GPU this leaves out a lambda's copy on the heap, which only calls on the host use.
template <class Body>
Body copy_body(const Body& body) {
  if constexpr (can_shed_host_copy<Body>) {
    if (is_capturing_for_gpu()) {
      // Other threads may be reading the original, so it is moved from a copy of its bytes.
      alignas(Body) unsigned char bytes[sizeof(Body)];
      std::memcpy(bytes, static_cast<const void*>(&body), sizeof(Body));
      Body& twin = *std::launder(reinterpret_cast<Body*>(bytes));
      twin.data = nullptr;
      return Body(std::move(twin));
    }
  }
  return body;
}

}  // namespace runnel::detail

#pragma GCC visibility pop
