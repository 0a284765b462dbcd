#pragma once

#include "input/problem.hpp"
#include "input/text_file.hpp"

namespace runnel::command {

/// Reads a METIS graph whose header is the file's current line. Unless edge weights are needed, any
/// number will do for one, and every edge weighs 1. Throws BadInput.
Problem read_metis_graph(TextFile& file, bool weights_needed, const Share& share);

}  // namespace runnel::command
