#pragma once

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstddef>
#include <string>
#include <string_view>

#include "input/text_file.hpp"

namespace runnel::command {

/// Reads the words and numbers of a file's current line, up to any comment, whatever the locale.
/// `what` names the item in the BadInput that is thrown if it is missing or malformed.
class Words {
 public:
  explicit Words(const TextFile& file) : Words(file, file.line()) {}
  Words(const TextFile& file, std::string_view text)
      : file_(file), next_(text.data()), end_(text.data() + text.size()) {
    skip_spaces();
  }

  [[nodiscard]] bool at_end() const { return next_ == end_ || starts_comment(*next_); }
  [[nodiscard]] bool at_comment() const { return next_ != end_ && starts_comment(*next_); }

  /// Empty at the end of the line.
  std::string lower_case_word();

  Index integer(const char* what) {
    // No number of this many digits overflows.
    const char* const limit = next_ + std::min<std::ptrdiff_t>(end_ - next_, 18);
    const char* past = next_;
    Index value = 0;
    for (; past != limit && '0' <= *past && *past <= '9'; ++past)
      value = 10 * value + (*past - '0');
    return past != next_ && end_word_at(past) ? value : unusual_integer(what);
  }
  /// From `least` to `most`, inclusive.
  Index integer(const char* what, Index least, Index most) {
    const Index value = integer(what);
    if (value < least || value > most) refuse_range(what, value, least, most);
    return value;
  }
  /// Always finite.
  double real(const char* what) {
    double value = 0;
    const auto [past, error] = std::from_chars(next_, end_, value);
    const bool usual = error == std::errc{} && std::isfinite(value) && end_word_at(past);
    return usual ? value : unusual_real(what);
  }

  /// As real(), but it may be infinite or NaN.
  double any_real(const char* what) {
    double value = 0;
    const auto [past, error] = std::from_chars(next_, end_, value);
    return error == std::errc{} && end_word_at(past) ? value : to_real(word(), what);
  }
  /// Whether a number on this line was too small for a double, and was read as zero.
  [[nodiscard]] bool underflowed() const { return underflowed_; }

  /// Refuses a line that goes on after its last item.
  void finish(const char* last) {
    if (!at_end()) refuse_surplus(last);
  }

 private:
  static bool is_space(char letter) { return letter == ' ' || ('\t' <= letter && letter <= '\r'); }
  static bool starts_comment(char letter) { return letter == '%' || letter == '#'; }

  void skip_spaces() {
    while (next_ != end_ && is_space(*next_)) ++next_;
  }

  /// Moves to the next word, unless this one goes on at `past`.
  bool end_word_at(const char* past) {
    if (past != end_ && !is_space(*past)) return false;
    next_ = past;
    skip_spaces();
    return true;
  }

  std::string_view word();
  Index unusual_integer(const char* what);
  double unusual_real(const char* what);
  double to_real(std::string_view text, const char* what);
  double to_finite(std::string_view text, const char* what);
  [[noreturn]] void refuse_range(const char* what, Index value, Index least, Index most) const;
  [[noreturn]] void refuse_surplus(const char* last);

  const TextFile& file_;
  const char* next_;
  const char* end_;
  bool underflowed_ = false;
};

}  // namespace runnel::command
