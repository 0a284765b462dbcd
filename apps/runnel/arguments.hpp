#pragma once

#include <optional>
#include <string>

#include "runnel/config.hpp"

namespace runnel::command {

enum class Verb { devices, partition, solve };
enum class Method { blocks, graph, metis, coordinates };

struct Arguments {
  Verb verb = Verb::devices;
  bool json = false;

  /// For partition and solve, exactly one is set.
  std::optional<std::string> file, grid;
  std::optional<Index> pieces;
  std::optional<Method> method;
  std::optional<std::string> colors, device, trace, output, plot;
  std::optional<Index> scratch_bytes;

  std::optional<std::string> right_hand_side;
  double tolerance = 1e-8;
  std::optional<Index> max_iterations;
};

/// Nothing if they ask for the help or the version, which this prints. Throws BadInput.
std::optional<Arguments> parse_arguments(int count, const char* const* words);

}  // namespace runnel::command
