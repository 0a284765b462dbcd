#include "input/limits.hpp"

#include <fmt/format.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

namespace runnel::command {
namespace {

namespace fs = std::filesystem;

// Floors, so that nothing which could work is refused.
constexpr double bytes_per_row = 48;
constexpr double bytes_per_entry = 20;
// While a list is assembled, it is held beside the compressed rows.
constexpr double bytes_per_listed = 16;
constexpr double bytes_per_compressed_row = 8;
constexpr double bytes_per_compressed_entry = 12;

double lowest_limit(const fs::path& hierarchy, fs::path group, const char* file) {
  double least = std::numeric_limits<double>::infinity();
  for (;; group = group.parent_path()) {
    std::ifstream limit(hierarchy / group.relative_path() / file);
    if (double bytes = 0; limit >> bytes) least = std::min(least, bytes);
    if (!group.has_relative_path()) return least;
  }
}

double memory_bytes() {
  double least =
      static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(resource, &limit);
    least = std::min(least, static_cast<double>(limit.rlim_cur));
  }
  return std::min(least, control_group_bytes("/proc/self/cgroup", "/sys/fs/cgroup"));
}

}  // namespace

double control_group_bytes(const std::string& membership, const std::string& hierarchy) {
  double least = std::numeric_limits<double>::infinity();
  std::ifstream groups(membership);
  for (std::string id, controllers, group; std::getline(groups, id, ':') &&
                                           std::getline(groups, controllers, ':') &&
                                           std::getline(groups, group);) {
    if (controllers.empty()) {
      least = std::min(least, lowest_limit(hierarchy, group, "memory.max"));
    } else if (controllers == "memory") {
      least = std::min(least, lowest_limit(hierarchy + "/memory", group, "memory.limit_in_bytes"));
    }
  }
  return least;
}

std::optional<std::string> why_too_large(double rows, double entries, double listed) {
  if (rows > max_rows) return fmt::format("{:.0f} rows pass the limit of {}", rows, max_rows);
  const double needed = std::max(rows * bytes_per_row + entries * bytes_per_entry,
                                 listed * bytes_per_listed + rows * bytes_per_compressed_row +
                                     entries * bytes_per_compressed_entry);
  const double available = memory_bytes();
  if (needed <= available) return std::nullopt;
  return fmt::format(
      "{:.0f} rows and {:.0f} entries need at least {:.1f} GB of memory, and there is {:.1f} GB",
      rows, entries, needed / 1e9, available / 1e9);
}

}  // namespace runnel::command
