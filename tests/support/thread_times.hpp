#pragma once

#include <ctime>
#include <filesystem>
#include <fstream>
#include <map>
#include <string>

/// The seconds of CPU time that each of the process's threads has used, by its name and id.
inline std::map<std::string, double> thread_times() {
  std::map<std::string, double> times;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    const std::string id = task.path().filename();
    // Linux's clock for a thread. pthread_getcpuclockid would need a handle to it.
    const auto clock = static_cast<clockid_t>(~std::stoul(id) << 3 | 6);
    std::string name;
    timespec used{};
    if (std::getline(std::ifstream(task.path() / "comm"), name) &&
        clock_gettime(clock, &used) == 0) {
      times[name.append(" ").append(id)] =
          static_cast<double>(used.tv_sec) + static_cast<double>(used.tv_nsec) / 1e9;
    }
  }
  return times;
}
