// What the command prints to standard output, for people or as JSON.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "output/phases.hpp"
#include "runnel/device.hpp"
#include "runnel/partition_options.hpp"
#include "solver/outcome.hpp"

namespace runnel::command {

struct PieceCounts {
  Index owned, ghosts, shared, boundary, neighbors;
};

struct Report {
  std::string input;
  Index rows = 0, entries = 0;
  Device device;
  int ranks = 1;
  std::string method;  ///< What chose the pieces.
  std::vector<PieceCounts> pieces;
  double edge_cut = 0, imbalance = 1;
  std::optional<PartitionReport> scratch;  ///< Only if its size was given.
  std::vector<Phase> phases;
  std::optional<Outcome> outcome;
};

struct DeviceList {
  std::vector<Device> devices;
  Device chosen;
  std::string why_no_gpu, why_no_cupti;
};

std::string as_text(const Report& report);
std::string as_text(const DeviceList& list);
std::string as_json(const Report& report);
std::string as_json(const DeviceList& list);

/// Spells out control characters, so that a file's name or contents cannot break a line.
std::string on_one_line(std::string_view text);

}  // namespace runnel::command
