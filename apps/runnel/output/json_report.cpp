#include <nlohmann/json.hpp>

#include "output/report.hpp"

namespace runnel::command {
namespace {

using Json = nlohmann::ordered_json;

/// A file's name may be any bytes, but JSON must be UTF-8.
std::string dump(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

}  // namespace

std::string as_json(const Report& report) {
  Json json = {{"input", report.input},         {"rows", report.rows},
               {"entries", report.entries},     {"device", report.device.id()},
               {"ranks", report.ranks},         {"method", report.method},
               {"pieces", Json::array()},       {"edge_cut", report.edge_cut},
               {"imbalance", report.imbalance}, {"seconds", Json::object()}};
  for (const PieceCounts& piece : report.pieces) {
    json["pieces"].push_back({{"owned", piece.owned},
                              {"ghosts", piece.ghosts},
                              {"shared", piece.shared},
                              {"boundary", piece.boundary},
                              {"neighbors", piece.neighbors}});
  }
  for (const Phase& phase : report.phases) json["seconds"][phase.name] = phase.seconds;
  if (const auto& scratch = report.scratch) {
    json["scratch"] = {{"tiles", scratch->tiles},
                       {"peak_bytes", scratch->peak_scratch_bytes},
                       {"why_on_host", text_or_null(scratch->reason)}};
  }
  if (report.outcome) {
    json["iterations"] = report.outcome->iterations;
    json["residual"] = report.outcome->residual;
    json["scaled_residual"] = report.outcome->scaled_residual;
    json["converged"] = report.outcome->converged;
  }
  return dump(json);
}

std::string as_json(const DeviceList& list) {
  Json json = {{"devices", Json::array()}, {"default", list.chosen.id()}};
  for (const Device& device : list.devices) {
    json["devices"].push_back(
        {{"id", device.id()}, {"name", device.name()}, {"memory_bytes", device.memory_bytes()}});
  }
  json["why_no_gpu"] = text_or_null(list.why_no_gpu);
  json["why_no_cupti"] = text_or_null(list.why_no_cupti);
  return dump(json);
}

}  // namespace runnel::command
