#pragma once

#include <chrono>
#include <cstdio>
#include <string>
#include <string_view>
#include <vector>

namespace runnel::command {

struct Phase {
  std::string name;
  double seconds = 0;
};

/// Times the phases of a run. On a terminal it shows the current one, on a line that is gone by the
/// end. A log gets a line each time that a phase has gone on for another `log_interval`.
class Phases {
 public:
  /// A null stream gets nothing.
  explicit Phases(std::FILE* stream, std::chrono::seconds log_interval = std::chrono::seconds(10));
  Phases(const Phases&) = delete;
  Phases& operator=(const Phases&) = delete;
  ~Phases();

  /// Ends the one before.
  void begin(std::string name);
  /// Says how far the current phase is, a few times a second at most.
  void note(std::string_view detail);
  /// Ends the last, and returns them all.
  std::vector<Phase> finish();

 private:
  using Clock = std::chrono::steady_clock;

  void end_current();
  void show(std::string_view line);

  std::vector<Phase> phases_;
  std::FILE* stream_;
  std::chrono::seconds log_interval_;
  bool on_terminal_;
  Clock::time_point began_, shown_;
};

}  // namespace runnel::command
