#include "memory/moves.hpp"

#include <fmt/core.h>

#include <cstdio>

#include "core/settings.hpp"

namespace runnel::detail {
namespace {

bool logs_moves() {
  static const bool logs = choice_setting("RUNNEL_LOG", {"moves"}).has_value();
  return logs;
}

void log(const Move& move, std::string_view cause) {
  constexpr const char* verbs[] = {"allocate", "free", "zero", "copy"};
  std::string line = fmt::format("runnel: {} {}", verbs[static_cast<int>(move.kind)],
                                 move.to.array ? describe_array(*move.to.array) : "plain memory");
  if (move.begin != move.end) line += fmt::format(" [{}, {})", move.begin, move.end);
  line += fmt::format(", {} bytes ", move.bytes);
  line += move.kind == Move::Kind::copy
              ? fmt::format("from {} to {}", move.from.device.id(), move.to.device.id())
              : "on " + move.to.device.id();
  if (!cause.empty()) line += fmt::format(", for {}", cause);
  line += '\n';
  std::fputs(line.c_str(), stderr);
}

}  // namespace

std::string describe_array(std::string_view name) {
  return name.empty() ? "an unnamed array" : fmt::format("array '{}'", name);
}

bool moves_are_watched() { return logs_moves(); }

void report(const Move& move, std::string_view cause) noexcept {
  if (logs_moves()) log(move, cause);
}

}  // namespace runnel::detail
