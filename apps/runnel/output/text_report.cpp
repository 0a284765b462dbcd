#include <fmt/format.h>

#include <algorithm>

#include "output/report.hpp"

namespace runnel::command {
namespace {

using Table = std::vector<std::vector<std::string>>;

/// The first `left` columns are aligned to the left, and the others to the right.
std::string aligned(const Table& table, std::size_t left) {
  std::vector<std::size_t> widths(table.front().size());
  for (const auto& row : table) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const auto& row : table) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - row[i].size(), ' ');
      text += (i == 0 ? "" : "  ") + (i < left ? row[i] + padding : padding + row[i]);
    }
    text += '\n';
  }
  return text;
}

Table piece_table(const std::vector<PieceCounts>& pieces) {
  Table table = {{"piece", "owned", "ghosts", "shared", "boundary", "neighbors"}};
  const auto add = [&](const std::string& label, const PieceCounts& counts) {
    table.push_back({label, std::to_string(counts.owned), std::to_string(counts.ghosts),
                     std::to_string(counts.shared), std::to_string(counts.boundary),
                     std::to_string(counts.neighbors)});
  };
  PieceCounts total{};
  for (std::size_t k = 0; k < pieces.size(); ++k) {
    add(std::to_string(k), pieces[k]);
    total.owned += pieces[k].owned;
    total.ghosts += pieces[k].ghosts;
    total.shared += pieces[k].shared;
    total.boundary += pieces[k].boundary;
    total.neighbors += pieces[k].neighbors;
  }
  if (pieces.size() > 1) add("total", total);
  return table;
}

Table phase_table(const std::vector<Phase>& phases) {
  Table table = {{"phase", "seconds"}};
  for (const Phase& phase : phases) {
    table.push_back({phase.name, fmt::format("{:.4f}", phase.seconds)});
  }
  return table;
}

}  // namespace

std::string on_one_line(std::string_view text) {
  std::string line;
  for (const char letter : text) {
    const auto code = static_cast<unsigned char>(letter);
    line += code < 0x20 || code == 0x7F ? fmt::format("\\x{:02x}", code) : std::string(1, letter);
  }
  return line;
}

std::string as_text(const Report& report) {
  std::string text = fmt::format(
      "{}: {} rows, {} entries, on {} ({}){}\n\n{}{}\n{}", on_one_line(report.input), report.rows,
      report.entries, report.device.id(), report.device.name(),
      report.ranks > 1 ? fmt::format(", {} ranks", report.ranks) : "",
      aligned(piece_table(report.pieces), 0),
      report.pieces.size() > 1 ? fmt::format("\nBy {}: edge cut {}, imbalance {:.3f}\n",
                                             report.method, report.edge_cut, report.imbalance)
                               : "",
      aligned(phase_table(report.phases), 1));
  if (const auto& scratch = report.scratch) {
    text += fmt::format("\nThe ghosts took {} tile{} and {} bytes of scratch.\n", scratch->tiles,
                        scratch->tiles == 1 ? "" : "s", scratch->peak_scratch_bytes);
    if (!scratch->reason.empty()) text += fmt::format("The host did work: {}.\n", scratch->reason);
  }
  if (const auto& outcome = report.outcome) {
    text += fmt::format("\n{} after {} iteration{}: |b - Ax| / |b| = {:.3e}\n",
                        outcome->converged ? "Converged" : "Not converged", outcome->iterations,
                        outcome->iterations == 1 ? "" : "s", outcome->residual);
  }
  return text;
}

std::string as_text(const DeviceList& list) {
  Table table = {{"device", "name", "memory"}};
  for (const Device& device : list.devices) {
    const double gibibytes = static_cast<double>(device.memory_bytes()) / (1 << 30);
    table.push_back({device.id(), device.name(), fmt::format("{:.1f} GiB", gibibytes)});
  }
  std::string text = fmt::format("{}\nThe default is {}.\n", aligned(table, 2), list.chosen.id());
  if (!list.why_no_gpu.empty()) text += fmt::format("No GPU: {}\n", list.why_no_gpu);
  if (list.why_no_gpu.empty() && !list.why_no_cupti.empty()) {
    text += fmt::format("No CUPTI, so profiles are less tight: {}\n", list.why_no_cupti);
  }
  return text;
}

}  // namespace runnel::command
