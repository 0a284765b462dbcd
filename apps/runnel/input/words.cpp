#include "input/words.hpp"

#include <algorithm>
#include <clocale>
#include <cstdlib>
#include <limits>

namespace runnel::command {
namespace {

constexpr double largest_exact_integer = 0x1p53;

std::string quoted(std::string_view word) {
  constexpr std::size_t longest = 40;
  std::string shown(word.substr(0, longest));
  std::replace(shown.begin(), shown.end(), '\0', '?');
  return fmt::format("'{}{}'", shown, word.size() > longest ? "..." : "");
}

char lower_case(char letter) {
  return 'A' <= letter && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
}

/// Fortran drops the letter of an exponent that needs three digits, as in 0.15-100.
bool has_bare_exponent(std::string_view text) {
  if (text.size() < 6) return false;
  const char* const sign = &text[text.size() - 4];
  return (*sign == '-' || *sign == '+') && '0' <= sign[-1] && sign[-1] <= '9' && sign[1] != '0' &&
         text.find('.') < text.size() - 4;
}

/// Microsoft's C library used to print infinity and NaN so. The # there starts no comment.
bool starts_as_windows_non_finite(std::string_view text) {
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  return text.starts_with("1.#IN") || text.starts_with("1.#QNAN") || text.starts_with("1.#SNAN");
}

std::string_view advice_on(std::string_view word) {
  if (word.find(',') != word.npos)
    return "; use a decimal point, and spaces between numbers, not a comma";
  if (std::any_of(word.begin(), word.end(), [](char letter) { return (letter & 0x80) != 0; })) {
    return "; it has a character that is not ASCII, perhaps an unseen one or a typeset minus";
  }
  return {};
}

}  // namespace

std::string_view Words::word() {
  const char* const start = next_;
  while (!at_end() && !is_space(*next_)) ++next_;
  if (at_comment() && starts_as_windows_non_finite({start, end_})) {
    next_ = std::find_if(next_, end_, is_space);
  }
  const std::string_view found(start, next_);
  skip_spaces();
  return found;
}

std::string Words::lower_case_word() {
  std::string text(word());
  std::transform(text.begin(), text.end(), text.begin(), lower_case);
  return text;
}

double Words::to_real(std::string_view text, const char* what) {
  if (text.empty()) file_.refuse("the {} is missing", what);
  if (starts_as_windows_non_finite(text)) return std::numeric_limits<double>::quiet_NaN();
  fmt::basic_memory_buffer<char, 64> plain;
  plain.append(text.substr(text.starts_with('+') && !text.starts_with("+-") ? 1 : 0));
  for (char& letter : plain) letter = (letter | 0x20) == 'd' ? 'e' : letter;
  if (has_bare_exponent(text)) {
    plain.push_back('e');
    std::rotate(plain.end() - 5, plain.end() - 1, plain.end());
  }

  double value = 0;
  const char* const end = plain.data() + plain.size();
  const auto [past, error] = std::from_chars(plain.data(), end, value);
  if (past != end || error == std::errc::invalid_argument) {
    file_.refuse("the {} {} is not a number{}", what, quoted(text), advice_on(text));
  }
  if (error == std::errc::result_out_of_range) {
    // from_chars does not say whether the number was too large or rounds to zero.
    static const locale_t c_locale = newlocale(LC_ALL_MASK, "C", nullptr);
    plain.push_back('\0');
    value = strtod_l(plain.data(), nullptr, c_locale);
    if (value == 0) underflowed_ = true;
  }
  return value;
}

double Words::to_finite(std::string_view text, const char* what) {
  const double value = to_real(text, what);
  if (std::isfinite(value)) return value;
  if (std::isinf(value) && text.find_first_of("0123456789") != text.npos) {
    file_.refuse("the {} {} overflows a double, which holds up to 1.8e308", what, quoted(text));
  }
  file_.refuse("the {} {} is not finite", what, quoted(text));
}

double Words::unusual_real(const char* what) { return to_finite(word(), what); }

// NumPy and MATLAB write whole numbers as reals unless told otherwise.
Index Words::unusual_integer(const char* what) {
  const std::string_view text = word();
  const double value = to_finite(text, what);
  if (value != std::trunc(value)) {
    file_.refuse("the {} {} is not a whole number", what, quoted(text));
  }
  if (text.ends_with(".000") && value != 0) {
    file_.refuse("the {} {} could mean thousands; write it without a point", what, quoted(text));
  }
  if (std::abs(value) > largest_exact_integer) {
    file_.refuse("the {} {} is too large", what, quoted(text));
  }
  return static_cast<Index>(value);
}

void Words::refuse_range(const char* what, Index value, Index least, Index most) const {
  if (most == std::numeric_limits<Index>::max()) {
    file_.refuse("the {} {} is out of range: it must be at least {}", what, value, least);
  }
  file_.refuse("the {} {} is out of range: it must be from {} to {}", what, value, least, most);
}

void Words::refuse_surplus(const char* last) {
  file_.refuse("the line should end after the {}, but goes on with {}", last, quoted(word()));
}

}  // namespace runnel::command
