#include "core/settings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstdlib>
#include <limits>
#include <string>

#include "core/errors.hpp"

namespace runnel::detail {
namespace {

/// Takes the digits off the front of `text`.
std::optional<std::uint64_t> take_number(std::string_view& text) {
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{}) return std::nullopt;
  text.remove_prefix(end - text.data());
  return value;
}

std::optional<int> shift_of_unit(std::string_view text) {
  std::string unit;
  for (const unsigned char letter : text) {
    if (letter != ' ') unit += static_cast<char>(std::tolower(letter));
  }
  if (unit.empty() || unit == "b") return 0;
  const std::size_t power = std::string_view("kmgt").find(unit[0]);
  const std::string_view rest = std::string_view(unit).substr(1);
  if (power == std::string_view::npos || !(rest.empty() || rest == "b" || rest == "ib")) {
    return std::nullopt;
  }
  return 10 * static_cast<int>(power + 1);
}

}  // namespace

std::optional<std::string_view> text_setting(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): there is no safe one.
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

std::optional<int> choice_setting(const char* name,
                                  std::initializer_list<std::string_view> choices) {
  const auto text = text_setting(name);
  if (!text) return std::nullopt;
  const auto* found = std::find(choices.begin(), choices.end(), *text);
  if (found == choices.end()) {
    throw_error(ErrorCode::invalid_argument, "{} is '{}'; the valid values are {}", name, *text,
                fmt::join(choices, ", "));
  }
  return static_cast<int>(found - choices.begin());
}

std::optional<std::uint64_t> number_setting(const char* name, std::uint64_t least,
                                            std::uint64_t most) {
  const auto text = text_setting(name);
  if (!text) return std::nullopt;
  std::string_view rest = *text;
  const auto value = take_number(rest);
  if (!value || !rest.empty() || *value < least || *value > most) {
    throw_error(ErrorCode::invalid_argument, "{} is '{}'; give a whole number from {} to {}", name,
                *text, least, most);
  }
  return value;
}

std::optional<std::size_t> size_setting(const char* name) {
  const auto text = text_setting(name);
  if (!text) return std::nullopt;
  std::string_view unit = *text;
  const auto value = take_number(unit);
  const auto shift = shift_of_unit(unit);
  if (!value || !shift || *value > std::numeric_limits<std::size_t>::max() >> *shift) {
    throw_error(ErrorCode::invalid_argument,
                "{} is '{}'; give a whole number of bytes, or of K, M, G or T, such as 512M", name,
                *text);
  }
  return *value << *shift;
}

std::optional<double> seconds_setting(const char* name) {
  const auto text = text_setting(name);
  if (!text) return std::nullopt;
  constexpr double most = 1e9;
  double value = 0;
  const char* const last = text->data() + text->size();
  const auto [end, error] = std::from_chars(text->data(), last, value);
  if (error != std::errc{} || end != last || !(value > 0 && value <= most)) {
    throw_error(ErrorCode::invalid_argument,
                "{} is '{}'; give a number of seconds above 0 and up to 1e9, such as 60 or 0.5",
                name, *text);
  }
  return value;
}

}  // namespace runnel::detail
