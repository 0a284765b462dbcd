#include "backend/emulated/emulated_backend.hpp"

#include "backend/emulated/emulated_stream.hpp"
#include "core/counters.hpp"
#include "core/settings.hpp"

namespace runnel::detail {

EmulatedBackend::EmulatedBackend(Device device)
    : CpuBackend(capacity),
      next_seed_(number_setting("RUNNEL_EMULATED_SEED", 0, Timeline::never).value_or(0) * 1000003 +
                 static_cast<std::uint64_t>(device.ordinal()) * 1009) {}

std::unique_ptr<Stream> EmulatedBackend::make_stream(Timeline& timeline, StreamOptions options) {
  if (options.kind == StreamOptions::Kind::exclusive) {
    ++counters_of(timeline.device()).streams_created;
  }
  return std::make_unique<EmulatedStream>(timeline, next_seed_++);
}

}  // namespace runnel::detail
