#pragma once

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

namespace runnel::command {

struct Phase {
  std::string name;
  double seconds = 0;
};

/// Times the phases of a run. If standard error is a terminal, shows the current one on a line that
/// is gone by the end.
class Phases {
 public:
  Phases();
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
  bool on_terminal_;
  Clock::time_point began_, shown_;
};

}  // namespace runnel::command
