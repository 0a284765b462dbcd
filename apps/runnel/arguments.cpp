#include "arguments.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <map>

#include "bad_input.hpp"
#include "input/limits.hpp"
#include "runnel/version.hpp"

namespace runnel::command {
namespace {

/// CLI11 would take 010 as octal, and an empty word as zero.
double to_number(const std::string& text) {
  double value = 0;
  const char* const end = text.data() + text.size();
  const auto [past, error] = std::from_chars(text.data(), end, value);
  return error == std::errc{} && past == end ? value : std::nan("");
}

/// A whole number of bytes, or of K, M, G or T, which may be written as in KB or KiB.
Index to_bytes(const std::string& name, const std::string& text) {
  const std::size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  std::string unit = text.substr(digits);
  std::ranges::transform(unit, unit.begin(), [](unsigned char c) { return std::toupper(c); });
  double bytes = to_number(text.substr(0, digits));
  for (const std::string prefix : {"", "K", "M", "G", "T"}) {
    if (unit == prefix || unit == prefix + "B" || (!prefix.empty() && unit == prefix + "IB")) {
      if (bytes < 0x1p53) return static_cast<Index>(bytes);
    }
    bytes *= 1024;
  }
  throw BadInput("{} {}: expected a whole number of bytes, or of K, M, G or T, such as 16M", name,
                 text);
}

void add_count(CLI::App& app, const std::string& name, std::optional<Index>& count, Index least,
               Index most, const std::string& help) {
  const auto store = [=, &count](const std::string& text) {
    const double value = to_number(text);
    if (value != std::trunc(value) || value < static_cast<double>(least) ||
        value > static_cast<double>(most)) {
      throw BadInput("{} {}: expected a whole number from {} to {}", name, text, least, most);
    }
    count = static_cast<Index>(value);
  };
  app.add_option_function<std::string>(name, store, help)->type_name("N");
}

CLI::Option* add_text(CLI::App& app, const std::string& name, const std::string& type,
                      std::optional<std::string>& text, const std::string& help) {
  const auto store = [&text](const std::string& given) { text = given; };
  return app.add_option_function<std::string>(name, store, help)->type_name(type);
}

CLI::App& add_verb(CLI::App& app, Arguments& arguments, Verb verb, const std::string& name,
                   const std::string& help) {
  CLI::App& command = *app.add_subcommand(name, help);
  command.callback([&arguments, verb] { arguments.verb = verb; });
  command.add_flag("--json", arguments.json, "Print one JSON object");
  return command;
}

void add_partition_options(CLI::App& app, Arguments& arguments) {
  auto* file = add_text(app, "INPUT", "FILE", arguments.file,
                        "A Matrix Market file, a METIS graph or a Gmsh mesh, gzipped or not");
  add_text(app, "--grid", "NX[xNY[xNZ]]", arguments.grid, "A Poisson problem instead of a file")
      ->excludes(file);
  add_count(app, "--pieces", arguments.pieces, 1, max_pieces,
            "How many pieces (default: 1, or as many as --colors has)");
  const auto store_method = [&arguments](const std::string& method) {
    const std::map<std::string, Method> methods = {{"blocks", Method::blocks},
                                                   {"graph", Method::graph},
                                                   {"metis", Method::metis},
                                                   {"coordinates", Method::coordinates}};
    if (!methods.contains(method)) {
      throw BadInput("--method {}: expected graph, coordinates, blocks or metis", method);
    }
    arguments.method = methods.at(method);
  };
  auto* method = app.add_option_function<std::string>(
                        "--method", store_method,
                        "How rows go to pieces (default: graph for a file, blocks for a grid)")
                     ->type_name("graph|coordinates|blocks|metis");
  add_text(app, "--colors", "FILE", arguments.colors, "Each row's piece number, one a line")
      ->excludes(method);
  add_text(app, "--device", "ID", arguments.device,
           "host, cuda[:N], hip[:N] or emulated (default: RUNNEL_DEVICE, else the best)");
  add_text(app, "--trace", "FILE", arguments.trace, "Write a trace that Perfetto opens");
  add_text(app, "--plot", "FILE", arguments.plot, "Draw the pieces, and any residuals, as SVG");
  const auto store_scratch = [&arguments](const std::string& text) {
    arguments.scratch_bytes = to_bytes("--scratch", text);
  };
  app.add_option_function<std::string>(
         "--scratch", store_scratch,
         "Device memory to partition in, such as 16M (default: as much as is useful)")
      ->type_name("SIZE");
}

void add_solve_options(CLI::App& app, Arguments& arguments) {
  add_text(app, "--rhs", "FILE", arguments.right_hand_side, "The right-hand side (default: ones)");
  add_text(app, "--output", "FILE", arguments.output,
           "Write the solution as a Matrix Market array");
  const auto store_tolerance = [&arguments](const std::string& text) {
    arguments.tolerance = to_number(text);
    if (!std::isfinite(arguments.tolerance) || arguments.tolerance < 0) {
      throw BadInput("--tolerance {}: expected a number such as 1e-8, not below zero", text);
    }
  };
  app.add_option_function<std::string>("--tolerance", store_tolerance,
                                       "The |b - Ax| / |b| to reach (default: 1e-8)")
      ->type_name("X");
  add_count(app, "--max-iterations", arguments.max_iterations, 0, 1'000'000'000'000,
            "When to give up (default: ten for each row, and at least 1000)");
}

}  // namespace

std::optional<Arguments> parse_arguments(int count, const char* const* words) {
  Arguments arguments;
  CLI::App app("Partitions and solves sparse problems, on the CPU or a GPU.", "runnel");
  app.set_version_flag("--version", fmt::format("runnel {}", version()));
  app.require_subcommand(0, 1);
  add_verb(app, arguments, Verb::devices, "devices", "List the devices");
  CLI::App& partition = add_verb(app, arguments, Verb::partition, "partition",
                                 "Split the rows into pieces, and measure them");
  add_partition_options(partition, arguments);
  add_text(partition, "--output", "FILE", arguments.output,
           "Write each row's piece number, one a line; or a mesh with them, to a .vtk file");
  CLI::App& solve = add_verb(app, arguments, Verb::solve, "solve",
                             "Solve a symmetric positive definite system, piece by piece");
  add_partition_options(solve, arguments);
  add_solve_options(solve, arguments);

  try {
    app.parse(count, words);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw BadInput("{}; see runnel --help", error.what());
  }
  if (app.get_subcommands().empty()) {
    throw BadInput("expected devices, partition or solve; see runnel --help");
  }
  if (arguments.verb != Verb::devices && !arguments.file && !arguments.grid) {
    throw BadInput(
        "expected a Matrix Market file, a METIS graph, a Gmsh mesh or --grid NX[xNY[xNZ]]");
  }
  return arguments;
}

}  // namespace runnel::command
