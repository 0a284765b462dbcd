#pragma once

#include "input/problem.hpp"
#include "input/text_file.hpp"

namespace runnel::command {

/// Reads a METIS graph whose header is the file's current line. Throws BadInput.
Problem read_metis_graph(TextFile& file);

}  // namespace runnel::command
