// Runs the program as a user would.
#pragma once

#include <fcntl.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <nlohmann/json.hpp>
#include <sstream>
#include <utility>
#include <vector>

#include "command/meshes.hpp"
#include "command/scratch_folder.hpp"
#include "runnel/coloring.hpp"
#include "runnel/device.hpp"

namespace runnel::command {

using Json = nlohmann::json;
using Words = std::vector<std::string>;

inline constexpr const char* path_of_four = "4 3\n2\n1 3\n2 4\n3\n";

struct Result {
  int status;
  std::string out, error;
};

class Command : public InScratchFolder {
 protected:
  [[nodiscard]] Result run(Words words) const {
    const auto own_path = std::filesystem::read_symlink("/proc/self/exe");
    words.insert(words.begin(), own_path.parent_path() / "runnel");
    words.insert(words.begin(), launcher.begin(), launcher.end());
    std::vector<char*> pointers;
    for (std::string& word : words) pointers.push_back(word.data());
    pointers.push_back(nullptr);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    constexpr int flags = O_WRONLY | O_CREAT | O_TRUNC;
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, path("out").c_str(), flags, 0600);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, path("error").c_str(), flags, 0600);
    pid_t child = 0;
    int status = -1;
    if (posix_spawn(&child, pointers[0], &actions, nullptr, pointers.data(), environ) == 0) {
      waitpid(child, &status, 0);
    }
    posix_spawn_file_actions_destroy(&actions);
    return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, contents("out"), contents("error")};
  }

  [[nodiscard]] Json report(Words words, int status = 0) const {
    words.emplace_back("--json");
    const Result result = run(words);
    EXPECT_EQ(result.status, status) << result.error;
    return Json::parse(result.out);
  }

  Words launcher;
};

inline Json piece(int owned, int ghosts, int shared, int boundary, int neighbors) {
  return {{"owned", owned},
          {"ghosts", ghosts},
          {"shared", shared},
          {"boundary", boundary},
          {"neighbors", neighbors}};
}

}  // namespace runnel::command
