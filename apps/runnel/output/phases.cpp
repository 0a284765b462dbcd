#include "output/phases.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <utility>

namespace runnel::command {
namespace {

constexpr std::chrono::milliseconds refresh_interval{100};
constexpr const char* erase_line = "\r\x1b[K";

bool terminal_can_erase() {
  const char* const kind = std::getenv("TERM");
  return isatty(STDERR_FILENO) == 1 && kind != nullptr && std::string_view(kind) != "dumb";
}

}  // namespace

Phases::Phases() : on_terminal_(terminal_can_erase()) {}

Phases::~Phases() {
  if (on_terminal_) std::fputs(erase_line, stderr);
}

void Phases::begin(std::string name) {
  end_current();
  show(name + "...");
  phases_.push_back({std::move(name)});
  began_ = Clock::now();
}

void Phases::note(std::string_view detail) {
  if (Clock::now() - shown_ < refresh_interval) return;
  show(fmt::format("{}: {}", phases_.back().name, detail));
}

std::vector<Phase> Phases::finish() {
  end_current();
  return std::exchange(phases_, {});
}

void Phases::end_current() {
  if (phases_.empty()) return;
  phases_.back().seconds = std::chrono::duration<double>(Clock::now() - began_).count();
}

void Phases::show(std::string_view line) {
  shown_ = Clock::now();
  if (on_terminal_) std::fputs(fmt::format("{}{}", erase_line, line).c_str(), stderr);
}

}  // namespace runnel::command
