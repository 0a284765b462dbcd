#pragma once

#include <cstddef>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "bad_input.hpp"
#include "input/decoder.hpp"
#include "runnel/config.hpp"

struct gzFile_s;

namespace runnel::command {

/// The lines of a file or a pipe. It may be gzipped, may have a byte-order mark,
/// and may end each line in any of the three usual ways. Every failure is a BadInput.
class TextFile {
 public:
  explicit TextFile(std::string path);

  /// Moves to the next line, or returns false at the end.
  bool next_line();
  /// As next_line(), passing over blank lines and comments.
  bool next_data_line();

  /// Takes the bytes after the current line, of a Gmsh mesh that has binary parts.
  void read_raw(void* to, std::size_t count);

  /// Valid until the next move. It may end in carriage returns.
  [[nodiscard]] std::string_view line() const { return line_; }
  [[nodiscard]] Index line_number() const { return line_number_; }
  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] bool ends_in_newline() const { return ends_in_newline_; }
  [[nodiscard]] bool has_binary_parts() const { return has_binary_parts_; }
  /// The text is no longer than this, which is infinite for a pipe.
  [[nodiscard]] double most_bytes() const { return most_bytes_; }

  /// Throws a BadInput that names the file and the current line.
  template <class... Values>
  [[noreturn]] void refuse(fmt::format_string<Values...> format, Values&&... values) const {
    refuse_line(line_number_, fmt::format(format, std::forward<Values>(values)...));
  }
  [[noreturn]] void refuse_line(Index number, const std::string& cause) const;

 private:
  struct Close {
    void operator()(gzFile_s* file) const;
  };

  void open();
  /// The next chunk, unzipped. It is empty at the end, and valid until the next call.
  std::string_view read_bytes();
  void append_text(std::string_view bytes);
  void tidy();

  std::string path_;
  std::unique_ptr<gzFile_s, Close> file_;
  double most_bytes_ = std::numeric_limits<double>::infinity();
  std::vector<char> bytes_;
  std::optional<Decoder> decoder_;
  bool has_binary_parts_ = false;
  bool exhausted_ = false;
  bool ends_in_newline_ = false;
  std::vector<char> buffer_;
  /// The part of the buffer that is still to be handed out, which may be done up to `tidied_`.
  std::size_t begin_ = 0, tidied_ = 0, end_ = 0;
  std::string_view line_;
  Index line_number_ = 0;
};

}  // namespace runnel::command
