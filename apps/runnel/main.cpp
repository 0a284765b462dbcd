#include <fmt/format.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <iostream>
#include <new>
#include <optional>
#include <system_error>

#include "arguments.hpp"
#include "bad_input.hpp"
#include "job.hpp"
#include "output/report.hpp"
#include "output/trace.hpp"
#include "runnel/device.hpp"
#include "runnel/profiler.hpp"

namespace runnel::command {
namespace {

enum Status { done = 0, failed = 1, bad_input = 2 };

/// Every rank has the same complaint, so only the first makes it.
Status complain(const Ranks* ranks, Status status, std::string_view message) {
  if (ranks != nullptr && ranks->rank() != 0) return status;
  std::fputs(fmt::format("runnel: {}\n", on_one_line(message)).c_str(), stderr);
  return status;
}

template <class Result>
void print(const Result& result, const Arguments& arguments) {
  const std::string text = arguments.json ? as_json(result) : as_text(result);
  if (std::fputs(text.c_str(), stdout) < 0 || std::fflush(stdout) != 0) {
    throw std::system_error(errno, std::generic_category(), "the report cannot be written");
  }
}

void check_apart(const Trace& trace, const Arguments& arguments) {
  const auto place_of = [](const std::string& path) {
    std::error_code ignored;
    return std::filesystem::weakly_canonical(std::filesystem::absolute(path, ignored), ignored);
  };
  const std::filesystem::path place = place_of(trace.path());
  for (const auto& other :
       {arguments.file, arguments.colors, arguments.right_hand_side, arguments.output}) {
    if (other && !place.empty() && place_of(*other) == place) {
      throw BadInput("--trace {}: the trace would overwrite {}", *arguments.trace, *other);
    }
  }
}

Status run(const Arguments& arguments, const Ranks& ranks) {
  const bool speaks = ranks.rank() == 0;
  if (arguments.verb == Verb::devices) {
    if (speaks)
      print(DeviceList{devices(), choose_device(arguments), why_no_gpu(), why_no_cupti()},
            arguments);
    return done;
  }
  std::optional<Trace> trace;
  ranks.together([&] {
    if (arguments.trace) check_apart(trace.emplace(*arguments.trace), arguments);
  });
  const Report report = run_job(arguments, ranks);
  ranks.together([&] {
    if (trace) trace->finish();
  });
  if (speaks) print(report, arguments);
  if (!report.outcome || report.outcome->converged) return done;
  return complain(
      &ranks, failed,
      fmt::format("{}: the residual is {:.3e}, above the tolerance of {}; {}", report.input,
                  report.outcome->residual, arguments.tolerance,
                  report.outcome->stalled ? "rounding keeps it from falling, so raise --tolerance"
                                          : "raise --max-iterations"));
}

}  // namespace
}  // namespace runnel::command

int main(int count, char** words) {
  using namespace runnel::command;
  // It outlives the complaint, since a launcher may end all ranks once one has left.
  std::unique_ptr<Ranks> ranks;
  try {
    ranks = join_ranks();
    if (ranks->rank() != 0) std::cout.setstate(std::ios::failbit);  // Where the help goes.
    const auto arguments = parse_arguments(count, words);
    return arguments ? run(*arguments, *ranks) : done;
  } catch (const BadInput& error) {
    return complain(ranks.get(), bad_input, error.what());
  } catch (const std::bad_alloc&) {
    return complain(ranks.get(), failed, "out of memory");
  } catch (const std::exception& error) {
    return complain(ranks.get(), failed, error.what());
  }
}
