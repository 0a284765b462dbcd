#include "memory/moves.hpp"

#include <fmt/core.h>

#include <cstdio>

#include "core/counters.hpp"
#include "core/known_settings.hpp"

namespace runnel::detail {
namespace {

struct Watchers {
  bool log;
  MoveListener tool;
};

const Watchers& watchers() {
  static const Watchers asked{setting::log().has_value(), tool_for_moves()};
  return asked;
}

void log(const Move& move, std::string_view cause) {
  constexpr const char* verbs[] = {"allocate", "free", "zero", "copy"};
  std::string line =
      fmt::format("runnel: {} {}", verbs[static_cast<int>(move.kind)], move.to.describe());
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

bool moves_are_watched() { return watchers().log || watchers().tool != nullptr; }

void report(const Move& move, std::string_view cause) noexcept {
  if (watchers().log) log(move, cause);
  if (watchers().tool != nullptr) watchers().tool(move);
}

void note_copy(const Spot& to, const Spot& from, std::size_t bytes, std::string_view cause) {
  count_transfer(to.device, from.device, bytes);
  if (bytes > 0 && moves_are_watched()) report({Move::Kind::copy, bytes, to, from}, cause);
}

}  // namespace runnel::detail
