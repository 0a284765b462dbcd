// The plugins of the process.
#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "runnel/plugin.hpp"

namespace runnel::detail {

using Plugins = std::vector<std::shared_ptr<Plugin>>;

/// It is set at first, so that the first submission reads the settings and no other pays for that.
extern std::atomic<bool> any_plugins;

/// A list that later changes leave as it is; null while this thread is loading plugins. It first
/// loads those that the environment names, and throws each time for as long as that fails.
std::shared_ptr<const Plugins> current_plugins();

/// The profile layer defines this: it loads the tool that KOKKOS_TOOLS_LIBS names. Null without
/// one.
std::shared_ptr<Plugin> tool_for_launches();

}  // namespace runnel::detail
