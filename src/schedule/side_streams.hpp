#pragma once

#include <memory>

#include "backend/backend.hpp"

namespace runnel::detail {

/// The use of one of a device's side streams, which must be idle again when this is dropped.
class SideStreamLease {
 public:
  explicit SideStreamLease(Device device);
  SideStreamLease(const SideStreamLease&) = delete;
  SideStreamLease& operator=(const SideStreamLease&) = delete;
  ~SideStreamLease();

  SideStream& operator*() const { return *stream_; }
  SideStream* operator->() const { return stream_.get(); }

 private:
  Device device_;
  std::unique_ptr<SideStream> stream_;
};

}  // namespace runnel::detail
