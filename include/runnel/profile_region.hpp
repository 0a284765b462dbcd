#pragma once

#include <string_view>

#include "runnel/config.hpp"

namespace runnel {

/// Names a stretch of the program for a Kokkos Tools connector, until it is destroyed. Regions
/// nest. Without a tool it does nothing.
class RUNNEL_API ProfileRegion {
 public:
  /// Throws `invalid_argument` if the tool that KOKKOS_TOOLS_LIBS names cannot be loaded.
  [[nodiscard]] explicit ProfileRegion(std::string_view name);
  ProfileRegion(const ProfileRegion&) = delete;
  ProfileRegion& operator=(const ProfileRegion&) = delete;
  ~ProfileRegion();
};

}  // namespace runnel
