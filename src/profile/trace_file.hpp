#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "profile/profile.hpp"

namespace runnel::detail {

/// Where this process writes a trace. Its members throw `invalid_argument` if it cannot.
class TraceFile {
 public:
  /// Tries the file at once, so that a long run is not made in vain. Messages begin with `asker`.
  TraceFile(std::string_view path, const char* asker);

  void write(const Profile& profile) const;

 private:
  [[noreturn]] void refuse() const;

  const char* asker_;
  std::optional<int> rank_;
  std::string path_;
};

}  // namespace runnel::detail
