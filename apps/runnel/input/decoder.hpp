#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>

struct UConverter;

namespace runnel::command {

/// Turns a file with a byte-order mark into UTF-8 with ICU, a chunk at a time. A file without one
/// needs no conversion, since the formats are ASCII outside comments. Every failure is a BadInput.
class Decoder {
 public:
  /// `start` is the first chunk, whose byte-order mark gives the encoding. The mark is removed from
  /// it. `path` is for messages.
  Decoder(std::string path, std::string_view& start);

  /// The room that the text of a chunk may need, with any bytes left over from the chunk before.
  static constexpr std::size_t room_for(std::size_t bytes) { return 3 * (bytes + 4); }

  /// Returns the length of the text that it wrote. A character may straddle two chunks. An empty
  /// chunk ends the text.
  std::size_t decode(std::string_view bytes, std::span<char> text);

 private:
  struct Close {
    void operator()(UConverter* converter) const;
  };

  std::string path_;
  std::unique_ptr<UConverter, Close> from_, to_;  ///< Null if there is no mark.
};

}  // namespace runnel::command
