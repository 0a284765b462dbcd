// Plugins in shared objects.
#pragma once

#include "queue/plugin_list.hpp"

namespace runnel::detail {

/// One plugin for each file that RUNNEL_PLUGINS names. Throws `invalid_argument`, and makes none,
/// if a file is missing, is no plugin or was built for another interface. The files are never
/// unloaded.
Plugins load_plugin_files();

}  // namespace runnel::detail
