#include "input/limits.hpp"

#include <fmt/format.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

namespace runnel::command {
namespace {

// Floors, so that nothing which could work is refused.
constexpr double bytes_per_row = 48;
constexpr double bytes_per_entry = 20;

/// The lowest limit among this process's control group and its ancestors.
double control_group_bytes() {
  double least = std::numeric_limits<double>::infinity();
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    if (!line.starts_with("0::/")) continue;
    for (std::filesystem::path group = line.substr(3);; group = group.parent_path()) {
      std::ifstream limit("/sys/fs/cgroup" / group.relative_path() / "memory.max");
      if (double bytes = 0; limit >> bytes) least = std::min(least, bytes);
      if (!group.has_relative_path()) break;
    }
  }
  return least;
}

double memory_bytes() {
  const double physical =
      static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  rlimit addresses{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &addresses);
  return std::min({physical, static_cast<double>(addresses.rlim_cur), control_group_bytes()});
}

}  // namespace

std::optional<std::string> why_too_large(double rows, double entries) {
  if (rows > max_rows) return fmt::format("{:.0f} rows pass the limit of {}", rows, max_rows);
  const double needed = rows * bytes_per_row + entries * bytes_per_entry;
  const double available = memory_bytes();
  if (needed <= available) return std::nullopt;
  return fmt::format(
      "{:.0f} rows and {:.0f} entries need at least {:.1f} GB of memory, and there is {:.1f} GB",
      rows, entries, needed / 1e9, available / 1e9);
}

}  // namespace runnel::command
