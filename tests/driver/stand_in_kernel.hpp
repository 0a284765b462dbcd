#pragma once

#include <functional>

namespace stand_in {

/// What a kernel's handle points to: it copies a launch's arguments, and gives the work.
using Kernel = std::function<void()> (*)(void** arguments);

}  // namespace stand_in
