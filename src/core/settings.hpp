// Readers of environment variables. Each gives nothing for a variable that is unset or
// empty, and throws `invalid_argument`, with the valid values, for one that makes no sense.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>

#include "runnel/config.hpp"

namespace runnel::detail {

std::optional<std::string_view> text_setting(const char* name);
/// The value's place among `choices`. Runnel::mpi calls this too.
RUNNEL_API std::optional<int> choice_setting(const char* name,
                                             std::initializer_list<std::string_view> choices);
std::optional<std::uint64_t> number_setting(const char* name, std::uint64_t least,
                                            std::uint64_t most);
/// A number of bytes, or of K, M, G or T, which are powers of 1024.
std::optional<std::size_t> size_setting(const char* name);
/// A positive number, which may have a fraction.
std::optional<double> seconds_setting(const char* name);

}  // namespace runnel::detail
