#pragma once

#include <memory>

#include "schedule/scheduler.hpp"

namespace runnel::detail {

/// The use of one of a device's side streams, which must be idle again when this is dropped.
class SideStreamLease {
 public:
  explicit SideStreamLease(Device device)
      : scheduler_(scheduler_of(device)), stream_(scheduler_.spare_side_streams().take()) {
    if (!stream_) stream_ = scheduler_.backend().make_side_stream();
  }
  SideStreamLease(const SideStreamLease&) = delete;
  SideStreamLease& operator=(const SideStreamLease&) = delete;
  ~SideStreamLease() { scheduler_.spare_side_streams().give_back(std::move(stream_)); }

  SideStream& operator*() const { return *stream_; }
  SideStream* operator->() const { return stream_.get(); }

 private:
  Scheduler& scheduler_;
  std::unique_ptr<SideStream> stream_;
};

}  // namespace runnel::detail
