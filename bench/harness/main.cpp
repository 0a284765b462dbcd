// runnel-bench: runs each case in a fresh process, and prints it beside its baseline and target.
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>
#include <cstdio>
#include <fstream>
#include <nlohmann/json.hpp>

#include "harness/case.hpp"
#include "runnel/device.hpp"

namespace bench {
namespace {

using Json = nlohmann::ordered_json;

void run_here(const std::string& name) {
  const auto found = std::find_if(all_cases().begin(), all_cases().end(),
                                  [&](const Case& known) { return known.name == name; });
  require(found != all_cases().end(), "there is a case named " + name);
  const Measurement measured = found->run();
  Json result{{"case", name},
              {"runnel", measured.runnel},
              {"baseline", measured.baseline},
              {"unit", found->unit},
              {"ratio", measured.runnel / measured.baseline}};
  if (measured.spread) result["spread"] = *measured.spread;
  if (found->target) result["target"] = *found->target;
  if (measured.floor) result["floor"] = *measured.floor;
  if (!measured.note.empty()) result["note"] = measured.note;
  fmt::print("{}\n", result.dump());
}

/// Null if the case failed, in which case it has said why.
Json run_apart(std::string name) {
  std::array<int, 2> pipe_ends{};
  require(pipe(pipe_ends.data()) == 0, "a pipe can be opened");
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, pipe_ends[1], STDOUT_FILENO);
  std::string program = "/proc/self/exe";
  std::string flag = "--run-here";
  const std::array<char*, 4> words{program.data(), flag.data(), name.data(), nullptr};
  pid_t child = 0;
  const int error = posix_spawn(&child, program.c_str(), &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(pipe_ends[1]);
  std::string output;
  std::array<char, 4096> chunk{};
  for (ssize_t length = 0; (length = read(pipe_ends[0], chunk.data(), chunk.size())) > 0;) {
    output.append(chunk.data(), length);
  }
  close(pipe_ends[0]);
  int status = 1;
  if (error == 0) waitpid(child, &status, 0);
  return status == 0 ? Json::parse(output) : Json();
}

void print_row(const Case& one, const Json& result) {
  const double baseline = result["baseline"];
  const double ratio = result["ratio"];
  const std::string spread =
      result.contains("spread") ? fmt::format("{:.3f}", result["spread"].get<double>()) : "";
  std::string remarks;
  if (one.target)
    remarks = fmt::format("{:>6} {}", *one.target, ratio <= *one.target ? "met" : "MISSED");
  if (result.contains("floor")) {
    remarks += fmt::format("  (by hand: {:.3f})", result["floor"].get<double>() / baseline);
  }
  if (result.contains("note")) remarks += fmt::format("  ({})", result["note"].get<std::string>());
  fmt::print("{:<38} {:>10.4g} {:>10.4g} {:<6} {:>6.3f} {:>6} {}\n", one.name,
             result["runnel"].get<double>(), baseline, one.unit, ratio, spread, remarks);
}

void note_missing_cases() {
#ifdef RUNNEL_BENCH_WITHOUT_CUDA
  fmt::print("Skipped: the cases that need a build for CUDA.\n");
#endif
#ifdef RUNNEL_BENCH_WITHOUT_OPENMP
  fmt::print("Skipped: the host cases, since this build lacks OpenMP.\n");
#endif
#ifdef RUNNEL_BENCH_WITHOUT_TBB
  fmt::print("Skipped: the cases whose baseline is oneTBB, which this build lacks.\n");
#endif
}

int run_all(const std::vector<Case>& cases, const std::string& json_file) {
  std::ofstream file;
  if (!json_file.empty()) {
    file.open(json_file);
    if (!file) throw std::invalid_argument("cannot write " + json_file);
  }
  for (const runnel::Device& device : runnel::devices()) {
    fmt::print("{}: {}\n", device.id(), device.name());
  }
  fmt::print("{:<38} {:>10} {:>10} {:<6} {:>6} {:>6} {:>6}\n", "case", "runnel", "baseline", "unit",
             "ratio", "spread", "target");
  Json results = Json::array();
  int status = 0;
  for (const Case& one : cases) {
    std::fflush(stdout);
    if (one.needs == Needs::gpu && !runnel::why_no_gpu().empty()) {
      fmt::print("{:<38} skipped: no GPU\n", one.name);
    } else if (const Json result = run_apart(one.name); result.is_null()) {
      fmt::print("{:<38} FAILED\n", one.name);
      status = 1;
    } else {
      print_row(one, result);
      results.push_back(result);
    }
  }
  note_missing_cases();
  if (file.is_open())
    require(static_cast<bool>(file << results.dump(1) << std::endl), "the JSON is written");
  return status;
}

int run_command(int argc, char** argv) {
  CLI::App app("Times Runnel against hand-written baselines. A lower ratio is better.");
  std::vector<std::string> filters;
  std::string json_file;
  std::string here;
  bool list = false;
  app.add_option("--filter", filters, "Run the cases whose names hold this text; may be repeated");
  app.add_option("--json", json_file, "Also write the results to this file");
  app.add_flag("--list", list, "Say what each case times, and run nothing");
  app.add_option("--run-here", here, "Run one case in this process, as for a profiler");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  if (!here.empty()) {
    run_here(here);
    return 0;
  }
  std::vector<Case> cases = all_cases();
  std::erase_if(cases, [&](const Case& one) {
    const auto matches = [&](const std::string& text) {
      return one.name.find(text) != std::string::npos;
    };
    return !filters.empty() && std::none_of(filters.begin(), filters.end(), matches);
  });
  if (cases.empty()) {
    note_missing_cases();
    throw std::invalid_argument("no case matches; --list names them all");
  }
  if (!list) return run_all(cases, json_file);
  for (const Case& one : cases) fmt::print("{}: {}\n", one.name, one.includes);
  return 0;
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  try {
    return bench::run_command(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "runnel-bench: %s\n", error.what());
    return dynamic_cast<const std::invalid_argument*>(&error) != nullptr ? 2 : 1;
  }
}
