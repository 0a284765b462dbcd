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

bool terminal_can_erase(std::FILE* stream) {
  const char* const kind = std::getenv("TERM");
  return isatty(fileno(stream)) == 1 && kind != nullptr && std::string_view(kind) != "dumb";
}

}  // namespace

Phases::Phases(std::FILE* stream, std::chrono::seconds log_interval)
    : stream_(stream),
      log_interval_(log_interval),
      on_terminal_(stream != nullptr && terminal_can_erase(stream)) {}

Phases::~Phases() {
  if (on_terminal_) std::fputs(erase_line, stream_);
}

void Phases::begin(std::string name) {
  end_current();
  show(name + "...");
  phases_.push_back({std::move(name)});
  began_ = Clock::now();
}

void Phases::note(std::string_view detail) {
  if (Clock::now() - shown_ < (on_terminal_ ? refresh_interval : log_interval_)) return;
  const std::string line = fmt::format("{}: {}", phases_.back().name, detail);
  show(line);
  if (on_terminal_ || stream_ == nullptr) return;
  const auto seconds = std::chrono::duration_cast<std::chrono::seconds>(shown_ - began_).count();
  std::fputs(fmt::format("{}, after {} s\n", line, seconds).c_str(), stream_);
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
  if (on_terminal_) std::fputs(fmt::format("{}{}", erase_line, line).c_str(), stream_);
}

}  // namespace runnel::command
