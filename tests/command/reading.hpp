#pragma once

#include <string>
#include <vector>

#include "bad_input.hpp"
#include "command/scratch_folder.hpp"
#include "input/problem.hpp"

namespace runnel::command {

using Dense = std::vector<std::vector<double>>;

inline Dense dense(const SparseMatrix& matrix) {
  Dense values(matrix.rows(), std::vector<double>(matrix.rows()));
  for (Index row = 0; row < matrix.rows(); ++row) {
    for (Index column = 0; column < matrix.rows(); ++column) {
      values[row][column] = matrix.at(row, column);
    }
  }
  return values;
}

/// The message of the BadInput that a call throws.
template <class Call>
std::string refusal(const Call& call) {
  try {
    call();
  } catch (const BadInput& error) {
    return error.what();
  }
  return "(accepted)";
}

class Reading : public InScratchFolder {
 protected:
  [[nodiscard]] Problem read(std::string_view text) const { return read_problem(file(text)); }
  [[nodiscard]] std::string refusal_of(std::string_view text) const {
    return refusal([&] { read_problem(file(text)); });
  }
};

}  // namespace runnel::command
