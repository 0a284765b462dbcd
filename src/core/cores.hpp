// The cores that this process may use.
#pragma once

#include <sched.h>

#include <filesystem>
#include <optional>

namespace runnel::detail {

/// The main thread's affinity mask when Runnel first asked, without any binding by OpenMP. The
/// thread that happens to start a helper may be pinned more narrowly.
const cpu_set_t& permitted_cpus();

/// As when a launcher binds each rank to a core. Spinning then only keeps out the thread awaited.
bool has_one_cpu();

/// This process's share of that mask, or of the control group's CPU quota if that is less.
int permitted_core_count();

/// The share, at least 1, of a rank whose mask has `own` of the `all` cores over which a machine's
/// `ranks` are spread evenly. They have one `quota` between them.
int share_of_cores(int own, int all, int quota, int ranks);

/// The tightest CPU quota, rounded up, of `group` and its ancestors in the hierarchy at `mount`.
std::optional<int> cgroup_core_quota(const std::filesystem::path& mount,
                                     std::filesystem::path group);

}  // namespace runnel::detail
