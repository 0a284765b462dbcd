#include "core/known_settings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <vector>

namespace runnel::detail {
namespace {

void warn_of_unknown_names() {
  std::vector<std::string_view> known;
  for_each_setting([&](const auto& each) { known.push_back(each.name); });
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    std::string_view name = *entry;
    name = name.substr(0, name.find('='));
    if (!name.starts_with("RUNNEL_") || std::ranges::count(known, name) > 0) continue;
    const std::string warning =
        fmt::format("runnel: {} is not a setting, and is ignored; the settings are {}\n", name,
                    fmt::join(known, ", "));
    std::fputs(warning.c_str(), stderr);
  }
}

}  // namespace

void check_settings() {
  [[maybe_unused]] static const bool valid = [] {
    for_each_setting([](const auto& each) { each(); });
    warn_of_unknown_names();
    return true;
  }();
}

}  // namespace runnel::detail
