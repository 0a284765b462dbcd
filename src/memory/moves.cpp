#include "memory/moves.hpp"

#include <fmt/core.h>

#include <cstdio>

#include "backend/backend.hpp"
#include "core/known_settings.hpp"

namespace runnel::detail {
namespace {

MoveListener (*load_listener)() = [] { return MoveListener{}; };

struct Audience {
  bool log;
  MoveListener tool;
};

const Audience& audience() {
  static const Audience asked{setting::log().has_value(), load_listener()};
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

void set_move_listener_loader(MoveListener (*load)()) { load_listener = load; }

bool moves_are_reported() { return audience().log || audience().tool != nullptr; }

void report(const Move& move, std::string_view cause) noexcept {
  if (audience().log) log(move, cause);
  if (audience().tool != nullptr) audience().tool(move);
}

void note_copy(const Spot& to, const Spot& from, std::size_t bytes, std::string_view cause) {
  count_transfer(to.device, from.device, bytes);
  if (bytes > 0 && moves_are_reported()) report({Move::Kind::copy, bytes, to, from}, cause);
}

}  // namespace runnel::detail
