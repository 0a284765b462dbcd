// Writing a file so that a failed run leaves the old one as it was. Both functions throw
// std::runtime_error with the cause.
#pragma once

#include <functional>
#include <ostream>
#include <string>

namespace hydro {

/// Changes nothing.
void check_writable(const std::string& path);

void replace_file(const std::string& path, const std::function<void(std::ostream&)>& write);

}  // namespace hydro
