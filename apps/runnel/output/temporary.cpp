#include "output/temporary.hpp"

#include <unistd.h>

#include <array>
#include <atomic>
#include <climits>
#include <csignal>
#include <random>
#include <string>
#include <utility>

namespace runnel::command {
namespace {

constexpr std::array endings = {SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM, SIGXCPU, SIGXFSZ};
std::array<void (*)(int), endings.size()> previous_handlers;

std::array<std::array<char, PATH_MAX>, 4> paths;
/// How many of the paths the handler may read, on whichever thread it runs.
std::atomic<std::size_t> path_count = 0;

void remove_path(const char* path) {
  if (unlink(path) != 0) rmdir(path);
}

void remove_all_and_end(int signal) {
  Temporary::remove_all();
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

}  // namespace

Temporary::Temporary(std::filesystem::path path) : path_(std::move(path)) {
  auto& copy = paths.at(path_count);
  copy[path_.native().copy(copy.data(), copy.size() - 1)] = '\0';
  if (path_count++ > 0) return;
  for (std::size_t i = 0; i < endings.size(); ++i) {
    previous_handlers[i] = std::signal(endings[i], remove_all_and_end);
    if (previous_handlers[i] == SIG_IGN) std::signal(endings[i], SIG_IGN);
  }
}

Temporary::~Temporary() {
  remove_path(path_.c_str());
  if (--path_count > 0) return;
  for (std::size_t i = 0; i < endings.size(); ++i) std::signal(endings[i], previous_handlers[i]);
}

void Temporary::remove_all() {
  for (std::size_t i = path_count; i > 0; --i) remove_path(paths[i - 1].data());
}

std::filesystem::path Temporary::name_in(const std::filesystem::path& folder) {
  return folder /
         (".runnel-" + std::to_string(getpid()) + "-" + std::to_string(std::random_device{}()));
}

}  // namespace runnel::command
