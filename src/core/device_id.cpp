#include <fmt/core.h>

#include "runnel/device.hpp"

std::string runnel::Device::id() const {
  if (kind_ == DeviceKind::host) return "host";
  return fmt::format("{}:{}", kind_ == DeviceKind::cuda ? "cuda" : "emulated", ordinal_);
}
