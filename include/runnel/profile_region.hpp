#pragma once

#include <string_view>

#include "runnel/config.hpp"

namespace runnel {

/// Names a stretch of the program for profiling tools, until it is destroyed. Regions nest. At
/// present only a Kokkos Tools connector is told.
class RUNNEL_API ProfileRegion {
 public:
  /// Throws `invalid_argument` if the tool that KOKKOS_TOOLS_LIBS names cannot be loaded.
  [[nodiscard]] explicit ProfileRegion(std::string_view name);
  ProfileRegion(const ProfileRegion&) = delete;
  ProfileRegion& operator=(const ProfileRegion&) = delete;
  ~ProfileRegion();
};

}  // namespace runnel
