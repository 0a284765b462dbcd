// The plugins of the process.
#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "runnel/plugin.hpp"

namespace runnel::detail {

using Plugins = std::vector<std::shared_ptr<Plugin>>;

/// Submissions look for plugins only while this is not zero. It counts the non-empty lists that are
/// in use, plus one until the first submission has loaded the plugins that the environment names.
extern std::atomic<int> reasons_for_hooks;

/// A list that later changes leave as it is; null while this thread is loading plugins. It first
/// loads those that the environment names, and throws each time for as long as that fails.
std::shared_ptr<const Plugins> current_plugins();

/// Sets the function that loads a tool as the last of those plugins. It gives null if no tool is
/// asked for.
void set_tool_loader(std::shared_ptr<Plugin> (*load)());
/// That tool, which lasts for ever, or null. The first call loads it, but no other plugin. Each
/// call throws for as long as loading fails.
Plugin* loaded_tool();

}  // namespace runnel::detail
