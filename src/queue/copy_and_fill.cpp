// Copies and fills of arrays. They are kernels like any other, so they overlap and replay.
#include <cstdint>
#include <cstring>
#include <string>

#include "memory/moves.hpp"
#include "runnel/error.hpp"
#include "runnel/queue.hpp"

namespace runnel {
namespace detail {

constexpr Index chunk_bytes = 16;

struct alignas(chunk_bytes) MovedChunk {
  std::uint32_t words[4];
};

/// Copies up to a chunk, in the widest units that both addresses allow.
RUNNEL_FN inline void copy_chunk(std::byte* to, const std::byte* from, Index bytes_left) {
  const Index bytes = bytes_left < chunk_bytes ? bytes_left : chunk_bytes;
#ifdef RUNNEL_ON_GPU
  const auto bits = reinterpret_cast<std::uintptr_t>(to) | reinterpret_cast<std::uintptr_t>(from) |
                    static_cast<std::uintptr_t>(bytes);
  if (bits % chunk_bytes == 0) {
    *reinterpret_cast<MovedChunk*>(to) = *reinterpret_cast<const MovedChunk*>(from);
  } else if (bits % 4 == 0) {
    for (Index at = 0; at < bytes; at += 4) {
      *reinterpret_cast<std::uint32_t*>(to + at) =
          *reinterpret_cast<const std::uint32_t*>(from + at);
    }
  } else {
    for (Index at = 0; at < bytes; ++at) to[at] = from[at];
  }
#else
  if (bytes == chunk_bytes) {
    std::memcpy(to, from, chunk_bytes);
  } else {
    std::memcpy(to, from, bytes);
  }
#endif
}

struct CopyChunk {
  RUNNEL_FN void operator()(Index chunk) const {
    const Index at = chunk * chunk_bytes;
    copy_chunk(static_cast<std::byte*>(to.data) + at, static_cast<const std::byte*>(from.data) + at,
               bytes - at);
  }

  RawView to, from;
  Index bytes;
};

/// The pattern is the value, repeated for long enough that a chunk can start anywhere in it.
template <std::size_t Longest>
struct FillChunk {
  FillChunk(const RawArray& array, const void* value)
      : to(array.view(Access::overwrite)),
        period(static_cast<Index>(array.element_bytes())),
        bytes(array.size() * period) {
    for (Index at = 0; period > 0 && at < static_cast<Index>(sizeof pattern); ++at) {
      pattern[at] = static_cast<const std::byte*>(value)[at % period];
    }
  }

  RUNNEL_FN void operator()(Index chunk) const {
    const Index at = chunk * chunk_bytes;
    copy_chunk(static_cast<std::byte*>(to.data) + at, pattern + (Longest == 0 ? 0 : at % period),
               bytes - at);
  }

  RawView to;
  Index period, bytes;
  alignas(chunk_bytes) std::byte pattern[Longest + chunk_bytes] = {};
};

}  // namespace detail

using namespace detail;

void Queue::require_same_extent(Index to, Index from) {
  if (to == from) return;
  throw Error(ErrorCode::invalid_argument, "copy: the target has an extent of " +
                                               std::to_string(to) + " where the source has " +
                                               std::to_string(from));
}

template <class Body>
Event Queue::for_each_chunk(Operation operation, const Body& body,
                            const LaunchOptions& options) const {
  using Payload = LoopPayload<CountDomain, Body>;
  const CountDomain domain;
  const typename Payload::Parts parts{domain, body};
  const Index chunks = (body.bytes + chunk_bytes - 1) / chunk_bytes;
  return submit({operation, Erased<Payload, Compiler>::type(), &parts, chunks}, options);
}

Event Queue::copy_arrays(const RawArray& to, const RawArray& from,
                         const LaunchOptions& options) const {
  const CopyChunk body{to.view(Access::overwrite), from.view(Access::read),
                       to.size() * static_cast<Index>(to.element_bytes())};
  if (body.to.state == body.from.state && body.to.first < body.from.first + body.from.count &&
      body.from.first < body.to.first + body.to.count) {
    throw Error(ErrorCode::invalid_argument,
                "copy: the source and the target overlap in " + describe_array(to.name()) +
                    ", where they begin at " + std::to_string(body.from.first) + " and " +
                    std::to_string(body.to.first) + "; give disjoint slices");
  }
  const Event event = for_each_chunk(Operation::copy, body, options);
  if (body.bytes > 0 && moves_are_reported()) {
    // The arrays may have no addresses yet.
    report({Move::Kind::copy,
            static_cast<std::size_t>(body.bytes),
            {device(), nullptr, to.name()},
            {device(), nullptr, from.name()},
            body.to.first,
            body.to.first + body.to.count},
           "a copy of " + describe_array(from.name()));
  }
  return event;
}

Event Queue::fill_array(const RawArray& array, const void* value,
                        const LaunchOptions& options) const {
  if (array.size() == 0 || chunk_bytes % array.element_bytes() == 0) {
    return for_each_chunk(Operation::fill, FillChunk<0>(array, value), options);
  }
  return for_each_chunk(Operation::fill, FillChunk<largest_fill_value>(array, value), options);
}

}  // namespace runnel
