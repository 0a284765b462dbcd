// Each kind of submission as a struct that holds the body, and its BodyType.
#pragma once

#include <cstddef>
#include <new>

#include "runnel/detail/body_traits.hpp"
#include "runnel/detail/body_type.hpp"
#include "runnel/detail/domains.hpp"
#include "runnel/detail/host_loop.hpp"
#include "runnel/detail/kernels.hpp"

namespace runnel::detail {

// A payload has Parts, from which it is made; run(); and under nvcc, unless it is for the host
// alone, kernel() and list_arguments(). A domain comes first, where a LateDomain expects it.

template <class... Arguments>
void** list_addresses(void** list, Arguments&... arguments) {
  ((*list++ = &arguments), ...);
  return list;
}

template <class Body>
struct HostTaskPayload {
  using Parts = Body;
  static constexpr bool has_host_code = !is_device_only<Body>;
  static constexpr bool has_kernel = false;

  explicit HostTaskPayload(const Parts& parts) : body(parts) {}
  void run(Index /*count*/, void* /*result*/) const { body(); }

  Body body;
};

template <class Body>
struct SinglePayload : HostTaskPayload<Body> {
  using HostTaskPayload<Body>::HostTaskPayload;
  static constexpr bool has_kernel = true;
  static constexpr std::size_t reduced_bytes = 0;
#ifdef __CUDACC__
  static auto kernel() { return &single_kernel<Body>; }
  void** list_arguments(void** list) { return list_addresses(list, this->body); }
#endif
};

template <class Domain, class Body>
struct LoopPayload {
  struct Parts {
    const Domain& domain;
    const Body& body;
  };
  static constexpr bool has_host_code = !is_device_only<Body>;
  static constexpr bool has_kernel = true;
  static constexpr std::size_t reduced_bytes = 0;

  explicit LoopPayload(const Parts& parts) : domain(parts.domain), body(parts.body) {}

  void run(Index count, void* /*result*/) const { run_host_loop(count, &run_range, this); }
  static void run_range(const void* payload, Index first, Index past) {
    const auto& self = *static_cast<const LoopPayload*>(payload);
    for_each_point(self.domain, first, past, [&self](const auto& point) { self.body(point); });
  }
#ifdef __CUDACC__
  static auto kernel() { return &loop_kernel<Domain, Body>; }
  void** list_arguments(void** list) { return list_addresses(list, domain, body); }
#endif

  Domain domain;
  Body body;
};

template <class Domain, class T, class Combine, class Body>
struct ReducePayload {
  static_assert(sizeof(T) <= largest_reduced_value, "a reduction's value may take up to 1 KiB");

  struct Parts {
    const Domain& domain;
    const T& identity;
    const Combine& combine;
    const Body& body;
  };
  static constexpr bool has_host_code = !is_device_only<Body> && !is_device_only<Combine>;
  static constexpr bool has_kernel = true;
  static constexpr std::size_t reduced_bytes = (sizeof(T) + 3) / 4 * 4;

  explicit ReducePayload(const Parts& parts)
      : domain(parts.domain), identity(parts.identity), combine(parts.combine), body(parts.body) {}

  /// The slices depend on the count alone, so the result does not depend on who runs them.
  void run(Index count, void* result) const {
    constexpr Index most_slices = sizeof(T) <= 64 ? 1024 : 64;
    const Index wanted = count / 256 < 64 ? 64 : count / 256;
    const Index slices = wanted < most_slices ? wanted : most_slices;
    const auto start_of = [=](Index slice) { return slice_start(count, slices, slice); };
    alignas(T) std::byte storage[most_slices * sizeof(T)];
    T* const partials = reinterpret_cast<T*>(storage);
    host_loop(slices, [&](Index first, Index past) {
      for (Index slice = first; slice < past; ++slice) {
        T total = identity;
        for_each_point(domain, start_of(slice), start_of(slice + 1), [&](const auto& point) {
          total = combine(total, widen_to<T>(body(point)));
        });
        new (partials + slice) T(total);
      }
    });
    T total = partials[0];
    for (Index slice = 1; slice < slices; ++slice) total = combine(total, partials[slice]);
    new (result) T(total);
  }
#ifdef __CUDACC__
  static auto kernel() { return &reduce_kernel<Domain, T, Combine, Body>; }
  void** list_arguments(void** list) {
    return list_addresses(list, domain, identity, combine, body);
  }
#endif

  Domain domain;
  T identity;
  Combine combine;
  Body body;
};

template <class Payload, class Compiler>
struct Erased {
  static void construct(void* payload, const void* parts) {
    new (payload) Payload(*static_cast<const typename Payload::Parts*>(parts));
  }
  static void destroy(void* payload) noexcept { static_cast<Payload*>(payload)->~Payload(); }
  static void run(const void* payload, Index count, void* result) {
    static_cast<const Payload*>(payload)->run(count, result);
  }
  static constexpr decltype(BodyType::run) host_code() {
    if constexpr (Payload::has_host_code) return &run;
    return nullptr;
  }

#ifdef __CUDACC__
  static inline void* cache = nullptr;

  static int find_kernel(void** function) {
    cudaFunction_t found = nullptr;
    const cudaError_t error =
        cudaGetFuncBySymbol(&found, reinterpret_cast<const void*>(Payload::kernel()));
    if (error != cudaSuccess) cudaGetLastError();  // It is not the caller's to find later.
    *function = found;
    return error;
  }
  static void** list_arguments(void* payload, void** arguments) {
    return static_cast<Payload*>(payload)->list_arguments(arguments);
  }
#endif

  static constexpr BodyType describe() {
#ifdef __CUDACC__
    if constexpr (Payload::has_kernel) {
      return {sizeof(Payload), alignof(Payload), &construct,      &destroy,
              host_code(),     &find_kernel,     &list_arguments, Payload::reduced_bytes,
              &cache};
    }
#endif
    return {sizeof(Payload), alignof(Payload), &construct, &destroy, host_code()};
  }

  static const BodyType& type() {
    static constexpr BodyType described = describe();
    return described;
  }
};

}  // namespace runnel::detail
