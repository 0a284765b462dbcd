// Compares the two triangles of a matrix.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "input/sparse_matrix.hpp"

namespace runnel::command {

/// The first entry that differs by more than rounding from its mirror image, or with
/// Mirror::negated from the negative of that. A missing entry counts as zero.
std::optional<Entry> find_asymmetry(const SparseMatrix& matrix, Mirror mirror = Mirror::equal);

/// Gives the places and the values of an entry and its mirror image, for a message.
std::string describe_pair(const SparseMatrix& matrix, const Entry& entry);

/// The matrix of a file whose banner declares a symmetry. The entries are mirrored, unless some
/// pair is stored in both triangles: then the file is taken to hold the whole matrix. That sets
/// `has_both`, which may also be set already. Throws BadInput, which names `path`, if that matrix
/// lacks the symmetry.
SparseMatrix assemble_symmetric(Index rows, const std::vector<Entry>& entries, Mirror mirror,
                                bool& has_both, const std::string& path);

}  // namespace runnel::command
