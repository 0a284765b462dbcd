#include "schedule/side_streams.hpp"

#include <mutex>
#include <vector>

namespace runnel::detail {
namespace {

struct SpareSideStreams {
  explicit SpareSideStreams(Device /*device*/) {}

  std::mutex mutex;  // Guards streams.
  std::vector<std::unique_ptr<SideStream>> streams;
};

}  // namespace

SideStreamLease::SideStreamLease(Device device) : device_(device) {
  Backend& backend = backend_of(device);
  auto& spare = per_device<SpareSideStreams>(device);
  if (const std::lock_guard guard(spare.mutex); !spare.streams.empty()) {
    stream_ = std::move(spare.streams.back());
    spare.streams.pop_back();
  }
  if (!stream_) stream_ = backend.make_side_stream();
}

SideStreamLease::~SideStreamLease() {
  auto& spare = per_device<SpareSideStreams>(device_);
  const std::lock_guard guard(spare.mutex);
  spare.streams.push_back(std::move(stream_));
}

}  // namespace runnel::detail
