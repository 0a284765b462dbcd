#pragma once

#include <cstddef>

#include "runnel/detail/set_table.hpp"

namespace runnel::detail {

/// Runs the kernel with this number in AllKernels on all cores.
void launch_on_host(std::size_t number, const void* kernel, Count count);

}  // namespace runnel::detail
