#pragma once

#include <filesystem>

namespace runnel::command {

/// Removes a file or an empty folder when it is dropped, or when a signal ends the process. Up to
/// four may exist at once, on one thread, and they must be dropped in reverse order.
class Temporary {
 public:
  /// Creates nothing.
  explicit Temporary(std::filesystem::path path);
  Temporary(const Temporary&) = delete;
  Temporary& operator=(const Temporary&) = delete;
  ~Temporary();

  /// For a process that is about to end without unwinding. Safe in a signal handler.
  static void remove_all();

  /// A hidden name in a folder, which nothing else will have.
  static std::filesystem::path name_in(const std::filesystem::path& folder);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace runnel::command
