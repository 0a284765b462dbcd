// What surrounds a Kernel's body, for NVRTC and for the system's compiler.
//
// The generated code defines `Arguments`: a Pointer `points`, a Pointer for each array, and then a
// Value for each number. Its at(i) calls the body. That of a reduction ends with the Value `start`,
// and names its operation as `Combine`.
#pragma once

#include <cstdint>

#include "runnel/atomic.hpp"
#include "runnel/reducers.hpp"

#ifdef __CUDACC__
#include "runnel/detail/gpu_fold.hpp"
#else
#include <math.h>

#include "runnel/detail/host_loop.hpp"
#endif

namespace rn = runnel;
using rn::Index;
using std::int16_t, std::int32_t, std::int64_t, std::int8_t;
using std::uint16_t, std::uint32_t, std::uint64_t, std::uint8_t;

namespace frame {

/// As a view lies in a payload.
template <class T>
struct Pointer {
  T* data;
  char rest[32];
};

template <class T>
struct alignas(8) Value {
  T value;
};

template <class Arguments>
concept Reduces = requires(Arguments arguments) {
  arguments.start;
};

template <class Arguments>
RUNNEL_FN auto at_rank(const Arguments& arguments, Index rank) {
  return arguments.at(arguments.points.data == nullptr ? rank : arguments.points.data[rank]);
}

#ifdef __CUDACC__

template <class Arguments>
__device__ __forceinline__ void run(const Arguments& arguments,
                                    const rn::detail::KernelHeader& header) {
  using namespace rn::detail;
  if (!begin_kernel(header, arguments)) return;
  if constexpr (Reduces<Arguments>) {
    fold_grid(header, header.count, arguments.start.value, typename Arguments::Combine{},
              [&](Index rank) { return at_rank(arguments, rank); });
  } else {
#pragma unroll 1
    for (Index rank = thread_rank(); rank < header.count; rank += thread_count()) {
      at_rank(arguments, rank);
    }
  }
}

#define RUNNEL_ENTRY(Arguments)                                                      \
  extern "C" __global__ void runnel_run(const __grid_constant__ Arguments arguments, \
                                        const rn::detail::KernelHeader header) {     \
    frame::run(arguments, header);                                                   \
  }

#else

using HostLoop = decltype(&rn::detail::run_host_loop);

template <class Range>
void share_out(HostLoop loop, Index count, const Range& range) {
  const auto call = [](const void* context, Index first, Index past) {
    (*static_cast<const Range*>(context))(first, past);
  };
  loop(count, call, &range);
}

template <class Arguments>
void run(const Arguments& given, Index count, void* result, HostLoop loop) {
  if constexpr (Reduces<Arguments>) {
    // The slices depend on the count alone, so the result does not depend on who runs them.
    auto total = given.start.value;
    const typename Arguments::Combine combine;
    const Index slices = rn::min(rn::clamp<Index>(count / 256, 64, 1024), count);
    decltype(total) partials[1024];
    share_out(loop, slices, [&](Index first, Index past) {
      const Arguments own = given;
      for (Index slice = first; slice < past; ++slice) {
        Index rank = rn::detail::slice_start(count, slices, slice);
        const Index end = rn::detail::slice_start(count, slices, slice + 1);
        auto partial = at_rank(own, rank);
        while (++rank < end) partial = combine(partial, at_rank(own, rank));
        partials[slice] = partial;
      }
    });
    for (Index slice = 0; slice < slices; ++slice) total = combine(total, partials[slice]);
    *static_cast<decltype(total)*>(result) = total;
  } else {
    share_out(loop, count, [&](Index first, Index past) {
      const Arguments own = given;
      for (Index rank = first; rank < past; ++rank) at_rank(own, rank);
    });
  }
}

#define RUNNEL_ENTRY(Arguments)                                                                \
  extern "C" RUNNEL_API void runnel_run(const Arguments* arguments, Index count, void* result, \
                                        frame::HostLoop loop) {                                \
    frame::run(*arguments, count, result, loop);                                               \
  }

#endif

}  // namespace frame
