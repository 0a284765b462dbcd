#pragma once

#include <cstddef>
#include <filesystem>

namespace runnel::detail {

/// How many more bytes this process can touch before the kernel would swap or kill it: the least of
/// what the machine has available and what its control groups allow. The files are read under
/// `root`.
std::size_t host_memory_left(const std::filesystem::path& root = "/");

}  // namespace runnel::detail
