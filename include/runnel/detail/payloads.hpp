// Each kind of submission as a struct that holds the body, and its BodyType.
#pragma once

#include <cstddef>
#include <new>
#include <type_traits>

#include "runnel/detail/body_copy.hpp"
#include "runnel/detail/body_traits.hpp"
#include "runnel/detail/body_type.hpp"
#include "runnel/detail/domains.hpp"
#include "runnel/detail/gpu_runtime.hpp"
#include "runnel/detail/host_loop.hpp"
#include "runnel/detail/kernels.hpp"
#include "runnel/detail/raw_array.hpp"
#include "runnel/min_max.hpp"

#pragma GCC visibility push(hidden)

namespace runnel::detail {

// A payload has Parts, from which it is made; run(); and under a GPU's compiler, unless it is for
// the host alone, kernel() and list_arguments(). A domain comes first, where a LateDomain expects
// it.

template <class... Arguments>
void** list_addresses(void** list, Arguments&... arguments) {
  ((*list++ = &arguments), ...);
  return list;
}

/// What a loop on the CPU calls.
template <class Body>
struct InLoop {
  explicit InLoop(const Body& original) : body(original) {}

  const Body& body;
};

#if defined(__OPTIMIZE__) && !defined(__clang__)
/// g++ cannot vectorise a loop that checks whether its views are bound, or whose stores might
/// change them. So it gets a copy of the body, in which it can see that neither is so.
template <class Body>
requires(std::is_nothrow_copy_constructible_v<Body> && sizeof(Body) <= 2048) struct InLoop<Body> {
  struct Copying {
    Copying() { copying_for_loop = true; }
    ~Copying() { copying_for_loop = false; }
  };

  [[gnu::flatten]] explicit InLoop(const Body& original) : body(original) {
    copying_for_loop = false;
  }
  [[gnu::flatten]] ~InLoop() { copying_for_loop = true; }

  const Copying copying;  // It is made before the body, and destroyed after it.
  const Body body;
};
#endif

template <class Body>
struct HostTaskPayload {
  using Parts = Body;
  static constexpr bool has_host_code = !is_device_only<Body>;
  static constexpr bool has_kernel = false;

  explicit HostTaskPayload(const Parts& parts) : body(copy_body(parts)) {}
  void run(Index /*count*/, void* /*result*/) const { body(); }

  Body body;
};

template <class Body>
struct SinglePayload : HostTaskPayload<Body> {
  using HostTaskPayload<Body>::HostTaskPayload;
  static constexpr bool has_kernel = check_lambdas<Body>();
  static constexpr std::size_t reduced_bytes = 0;
#ifdef RUNNEL_GPU_COMPILER
  static auto kernel() { return &single_kernel<Body>; }
  void** list_arguments(void** list) { return list_addresses(list, this->body); }
#endif
};

template <class Payload>
constexpr bool runs_teams = false;

template <class Domain, class Body>
struct LoopPayload {
  struct Parts {
    const Domain& domain;
    const Body& body;
  };
  static constexpr bool has_kernel = check_lambdas<Body>();
  static constexpr bool has_host_code = has_kernel && !is_device_only<Body>;
  static constexpr std::size_t reduced_bytes = 0;

  explicit LoopPayload(const Parts& parts) : domain(parts.domain), body(copy_body(parts.body)) {}

  void run(Index count, void* /*result*/) const {
    if constexpr (Tiled<Domain>) count = domain.volume;
    run_host_loop(count_of(domain, count), &run_range, this);
  }
  static void run_range(const void* payload, Index first, Index past) {
    const auto& self = *static_cast<const LoopPayload*>(payload);
    const InLoop<Body> own(self.body);
    for_each_point(self.domain, first, past,
                   [&own](const auto& point) { call_at(own.body, point); });
  }
#ifdef RUNNEL_GPU_COMPILER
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
    const T& start;
    const Combine& combine;
    const Body& body;
  };
  static constexpr bool has_kernel = check_lambdas<Combine, Body>();
  static constexpr bool has_host_code =
      has_kernel && !is_device_only<Body> && !is_device_only<Combine>;
  static constexpr std::size_t reduced_bytes = (sizeof(T) + 3) / 4 * 4;

  explicit ReducePayload(const Parts& parts)
      : domain(parts.domain),
        start(parts.start),
        combine(parts.combine),
        body(copy_body(parts.body)) {}

  /// The slices depend on the count alone, so the result does not depend on who runs them.
  void run(Index given, void* result) const {
    const Index count = count_of(domain, given);
    constexpr Index most_slices = sizeof(T) <= 64 ? 1024 : 64;
    const Index slices = runnel::min(runnel::clamp<Index>(count / 256, 64, most_slices), count);
    const auto start_of = [=](Index slice) { return slice_start(count, slices, slice); };
    alignas(T) std::byte storage[most_slices * sizeof(T)];
    T* const partials = reinterpret_cast<T*>(storage);
    host_loop(slices, [&](Index first, Index past) {
      const InLoop<Body> held(body);
      const Body& own = held.body;
      for (Index slice = first; slice < past; ++slice) {
        T total = widen_to<T>(call_at(own, domain(start_of(slice))));
        for_each_point(domain, start_of(slice) + 1, start_of(slice + 1), [&](const auto& point) {
          total = combine(total, widen_to<T>(call_at(own, point)));
        });
        new (partials + slice) T(total);
      }
    });
    T total = start;
    for (Index slice = 0; slice < slices; ++slice) total = combine(total, partials[slice]);
    new (result) T(total);
  }
#ifdef RUNNEL_GPU_COMPILER
  static auto kernel() { return &reduce_kernel<Domain, T, Combine, Body>; }
  void** list_arguments(void** list) { return list_addresses(list, domain, start, combine, body); }
#endif

  Domain domain;
  T start;
  Combine combine;
  Body body;
};

template <class Payload>
concept HasDomain = requires(Payload payload) {
  payload.domain;
};

/// One for each shared library; see BodyType::is_resident.
inline bool library_is_resident = false;

template <class Payload, class Compiler>
struct Erased {
  static inline BodyHistory history;

  static void construct(void* payload, const void* parts) {
    new (payload) Payload(*static_cast<const typename Payload::Parts*>(parts));
  }
  static void destroy(void* payload) noexcept { static_cast<Payload*>(payload)->~Payload(); }
  static void run(const void* payload, Index count, void* result) {
    static_cast<const Payload*>(payload)->run(count, result);
  }
  static constexpr decltype(KernelCode::run) host_code() {
    if constexpr (Payload::has_host_code) return &run;
    return nullptr;
  }

#ifdef RUNNEL_GPU_COMPILER
  static inline void* cache = nullptr;

  /// Only the CUDA runtime of the file that has the kernel can find it.
  static int find_kernel(const KernelCode& /*code*/, void** function) {
    return find_gpu_function(reinterpret_cast<const void*>(Payload::kernel()), function);
  }
  static void** list_arguments(void* payload, void** arguments) {
    return static_cast<Payload*>(payload)->list_arguments(arguments);
  }
#endif

  static constexpr bool has_count() {
    if constexpr (HasDomain<Payload>) return reads_count<decltype(Payload::domain)>;
    return false;
  }

  static constexpr KernelCode code() {
#ifdef RUNNEL_GPU_COMPILER
    if constexpr (Payload::has_kernel) {
      return {
          host_code(), has_count(),        &find_kernel, &list_arguments, Payload::reduced_bytes,
          &cache,      runs_teams<Payload>};
    }
#endif
    return {host_code(), has_count()};
  }

  static constexpr std::size_t domain_bytes() {
    if constexpr (HasDomain<Payload>) return sizeof(Payload::domain);
    return 0;
  }

  static constexpr BodyType describe() {
    return {code(),   sizeof(Payload),      alignof(Payload), &construct,
            &destroy, &library_is_resident, &history,         domain_bytes()};
  }

  static const BodyType& type() {
    static constexpr BodyType described = describe();
    return described;
  }
};

}  // namespace runnel::detail

#pragma GCC visibility pop
