#include <fmt/core.h>

#include "core/vendor.hpp"
#include "runnel/device.hpp"

std::string runnel::Device::id() const {
  if (kind_ == DeviceKind::host) return "host";
  return fmt::format("{}:{}", is_gpu() ? detail::vendor::id : "emulated", ordinal_);
}
