#pragma once

#include <cstdio>
#include <filesystem>
#include <functional>
#include <span>
#include <string>

namespace runnel::command {

/// A file that is either replaced whole or left as it was. A link is followed, and a pipe or a
/// device is written directly.
class OutputFile {
 public:
  /// Changes nothing. Throws BadInput if the file could not be written.
  explicit OutputFile(std::string path);

  /// Throws std::system_error if writing fails. One file may be written at a time.
  void write(const std::function<void(std::FILE*)>& contents) const;

 private:
  std::string path_;
  std::filesystem::path target_;  ///< Empty for a pipe or a device.
};

/// Whether two paths name one place, at which there need be no file yet.
bool is_same_place(const std::string& one, const std::string& other);

void write_copy(const OutputFile& file, const std::filesystem::path& source);

/// Writes a Matrix Market array of one column, whose values read back exactly.
void write_vector(const OutputFile& file, std::span<const double> values);

}  // namespace runnel::command
