#include "core/cores.hpp"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <string>
#include <thread>

#include "core/openmp_binding.hpp"
#include "core/ranks.hpp"

namespace runnel::detail {
namespace {

/// Reads either version's files. An unlimited group has "max" or -1, which give nothing.
std::optional<int> quota_in(const std::filesystem::path& folder) {
  long long quota = 0;
  long long period = 0;
  if (!(std::ifstream(folder / "cpu.max") >> quota >> period)) {
    std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
    std::ifstream(folder / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>(std::min<long long>((quota + period - 1) / period, CPU_SETSIZE));
}

/// The quota of this process's control groups.
int own_quota() {
  int count = std::numeric_limits<int>::max();
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {  // Each is "id:controllers:path".
    const std::size_t first = line.find(':');
    const std::size_t second = line.find(':', first + 1);
    if (second == std::string::npos) continue;
    const std::string controllers = line.substr(first + 1, second - first - 1);
    const bool unified = controllers.empty();
    if (!unified && ("," + controllers + ",").find(",cpu,") == std::string::npos) continue;
    const auto quota = cgroup_core_quota(unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/cpu",
                                         line.substr(second + 1));
    count = std::min(count, quota.value_or(count));
  }
  return count;
}

/// How many cores the launcher has for all its ranks. Launchers start ranks in new process groups,
/// so the parent of the group's leader is the launcher even if a script wraps the program.
int launcher_core_count() {
  std::ifstream status("/proc/" + std::to_string(getpgrp()) + "/status");
  pid_t launcher = 0;
  for (std::string word; launcher == 0 && status >> word;) {
    if (word == "PPid:") status >> launcher;
  }
  cpu_set_t mask;
  if (sched_getaffinity(launcher > 0 ? launcher : getppid(), sizeof mask, &mask) != 0) {
    CPU_ZERO(&mask);
  }
  CPU_OR(&mask, &mask, &permitted_cpus());
  return CPU_COUNT(&mask);
}

int count_cores() {
  const int own = CPU_COUNT(&permitted_cpus());
  const int ranks = local_rank_count();
  return share_of_cores(own, ranks > 1 ? launcher_core_count() : own, own_quota(), ranks);
}

}  // namespace

const cpu_set_t& permitted_cpus() {
  static const cpu_set_t cpus = [] {
    cpu_set_t mask;
    CPU_ZERO(&mask);
    if (sched_getaffinity(getpid(), sizeof mask, &mask) != 0) {
      for (unsigned cpu = 0; cpu < std::thread::hardware_concurrency(); ++cpu) CPU_SET(cpu, &mask);
    }
    return mask_before_openmp(mask);
  }();
  return cpus;
}

bool has_one_cpu() {
  static const bool one = CPU_COUNT(&permitted_cpus()) == 1;
  return one;
}

int permitted_core_count() {
  static const int count = count_cores();
  return count;
}

int share_of_cores(int own, int all, int quota, int ranks) {
  const long long sharers = (static_cast<long long>(ranks) * own + all - 1) / std::max(all, 1);
  return std::max(std::min(static_cast<int>(own / std::max(sharers, 1LL)), quota / ranks), 1);
}

std::optional<int> cgroup_core_quota(const std::filesystem::path& mount,
                                     std::filesystem::path group) {
  std::optional<int> tightest;
  for (group = group.relative_path();; group = group.parent_path()) {
    if (const auto quota = quota_in(mount / group)) {
      tightest = std::min(*quota, tightest.value_or(*quota));
    }
    if (group.empty()) return tightest;
  }
}

}  // namespace runnel::detail
