#pragma once

#include <optional>
#include <string>

#include "output/output_file.hpp"
#include "output/temporary.hpp"
#include "runnel/profiler.hpp"

namespace runnel::command {

/// Records until it is finished, and changes its file only then, whole or not at all. A Profiler
/// writes in place and also when dropped, so it is given a file in a temporary folder.
class Trace {
 public:
  /// Throws BadInput if the file could not be written.
  explicit Trace(const std::filesystem::path& path);

  /// The given path, with the number of this rank if there are several.
  [[nodiscard]] const std::string& path() const { return path_; }
  void finish();

 private:
  Temporary folder_;
  std::optional<Temporary> draft_;
  std::optional<Profiler> profiler_;
  std::string path_;
  std::optional<OutputFile> output_;
};

}  // namespace runnel::command
