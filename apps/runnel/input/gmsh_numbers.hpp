#pragma once

#include <cstdint>
#include <optional>

#include "input/words.hpp"

namespace runnel::command {

/// The numbers of one section of a Gmsh mesh, whether it is text or binary.
class GmshNumbers {
 public:
  explicit GmshNumbers(TextFile& file) : file_(file) {}

  /// `Stored` is its type in a binary file.
  template <class Stored>
  Index integer(const char* what, Index least, Index most) {
    if (!file_.has_binary_parts()) return words(what).integer(what, least, most);
    const Index value = raw<Stored>();
    if (value < least || value > most) {
      file_.refuse("the {} {} is out of the range from {} to {}", what, value, least, most);
    }
    return value;
  }

  /// Small enough to add to others.
  double coordinate() {
    const char* const what = "coordinate";
    const double value = file_.has_binary_parts() ? raw<double>() : words(what).real(what);
    if (std::abs(value) <= 1e300) return value;
    file_.refuse("the coordinate {} is not a number from -1e300 to 1e300", value);
  }

  /// A node or an element has a line to itself.
  void end_line(const char* last) {
    if (words_) words_->finish(last);
    words_.reset();
  }

 private:
  template <class T>
  T raw() {
    T value;
    file_.read_raw(&value, sizeof value);
    return value;
  }

  Words& words(const char* what) {
    if (words_) return *words_;
    if (!file_.next_data_line()) file_.refuse("the file ends before the next {}", what);
    return words_.emplace(file_);
  }

  TextFile& file_;
  std::optional<Words> words_;
};

}  // namespace runnel::command
