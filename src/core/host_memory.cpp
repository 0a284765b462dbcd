#include "core/host_memory.hpp"

#include <algorithm>
#include <fstream>
#include <limits>
#include <optional>
#include <string>

namespace runnel::detail {
namespace {

using std::filesystem::path;

constexpr std::size_t unlimited = std::numeric_limits<std::size_t>::max();

/// The number after a word in a file, or with no word the file's first.
std::optional<std::size_t> number_in(const path& file, std::string_view name = {}) {
  std::ifstream text(file);
  for (std::string word; word != name && text >> word;) {
  }
  std::size_t number = 0;
  return text >> number ? std::optional(number) : std::nullopt;
}

/// The page cache counts as used, but its idle part is given up on demand.
std::size_t left_in_group(const path& folder, bool is_version_2) {
  const auto limit = number_in(folder / (is_version_2 ? "memory.max" : "memory.limit_in_bytes"));
  if (!limit) return unlimited;
  const auto used = number_in(folder / (is_version_2 ? "memory.current" : "memory.usage_in_bytes"));
  const auto cache =
      number_in(folder / "memory.stat", is_version_2 ? "inactive_file" : "total_inactive_file");
  const std::size_t kept = used.value_or(0) - std::min(used.value_or(0), cache.value_or(0));
  return *limit - std::min(*limit, kept);
}

}  // namespace

std::size_t host_memory_left(const path& root) {
  const auto kibibytes = number_in(root / "proc/meminfo", "MemAvailable:");
  std::size_t left = kibibytes ? *kibibytes * 1024 : unlimited;
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {  // Each is "id:controllers:path".
    const bool is_version_2 = line.starts_with("0::");
    if (!is_version_2 && line.find(":memory:") == std::string::npos) continue;
    path folder = root / (is_version_2 ? "sys/fs/cgroup" : "sys/fs/cgroup/memory");
    left = std::min(left, left_in_group(folder, is_version_2));
    for (const path& part : path(line.substr(line.find('/') + 1))) {
      left = std::min(left, left_in_group(folder /= part, is_version_2));
    }
  }
  return left;
}

}  // namespace runnel::detail
