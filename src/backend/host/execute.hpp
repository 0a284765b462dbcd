#pragma once

#include "backend/backend.hpp"

namespace runnel::detail {

/// Runs a command on this thread, retires it and completes its event.
void execute(Command& command) noexcept;

}  // namespace runnel::detail
