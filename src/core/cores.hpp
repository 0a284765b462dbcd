// The cores that this process may use.
#pragma once

#include <sched.h>

#include <filesystem>
#include <optional>

namespace runnel::detail {

/// The main thread's affinity mask when Runnel first asked. The thread that happens to start a
/// helper may be pinned more narrowly.
const cpu_set_t& permitted_cpus();

/// The size of that mask, or the control group's CPU quota if that is less.
int permitted_core_count();

/// The tightest CPU quota, rounded up, of `group` and its ancestors in the hierarchy at `mount`.
std::optional<int> cgroup_core_quota(const std::filesystem::path& mount,
                                     std::filesystem::path group);

}  // namespace runnel::detail
