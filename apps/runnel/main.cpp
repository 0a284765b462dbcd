#include <fmt/format.h>

#include <cerrno>
#include <cstdio>
#include <iostream>
#include <optional>
#include <system_error>

#include "arguments.hpp"
#include "bad_input.hpp"
#include "failure.hpp"
#include "job.hpp"
#include "output/output_file.hpp"
#include "output/report.hpp"
#include "output/trace.hpp"
#include "runnel/device.hpp"
#include "runnel/profiler.hpp"

namespace runnel::command {
namespace {

/// Every rank has the same failure, so only the first gives its cause.
Status fail(const Ranks* ranks, const Failure& failure) {
  if (ranks == nullptr || ranks->rank() == 0) complain(failure.cause);
  return failure.status;
}

template <class Result>
void print(const Result& result, const Arguments& arguments) {
  const std::string text = arguments.json ? as_json(result) : as_text(result);
  if (std::fputs(text.c_str(), stdout) < 0 || std::fflush(stdout) != 0) {
    throw std::system_error(errno, std::generic_category(), "the report cannot be written");
  }
}

void check_apart(const Trace& trace, const Arguments& arguments) {
  for (const auto& other : {arguments.file, arguments.colors, arguments.right_hand_side,
                            arguments.output, arguments.plot}) {
    if (other && is_same_place(trace.path(), *other)) {
      throw BadInput("--trace {}: the trace would overwrite {}", *arguments.trace, *other);
    }
  }
}

std::string why_not_converged(const Report& report, double tolerance) {
  const Outcome& outcome = *report.outcome;
  const bool plain = outcome.residual > tolerance;
  return fmt::format("{}: the {} is {:.3e}, above the tolerance of {}; {}", report.input,
                     plain ? "residual" : "scaled residual",
                     plain ? outcome.residual : outcome.scaled_residual, tolerance,
                     outcome.stalled ? "rounding keeps it from falling, so raise --tolerance"
                                     : "raise --max-iterations");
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
  return fail(&ranks, {failed, why_not_converged(report, arguments.tolerance)});
}

}  // namespace
}  // namespace runnel::command

int main(int count, char** words) {
  using namespace runnel::command;
  report_fatal_exceptions();
  // It outlives the complaint, since a launcher may end all ranks once one has left.
  std::unique_ptr<Ranks> ranks;
  try {
    ranks = join_ranks();
    if (ranks->rank() != 0) std::cout.setstate(std::ios::failbit);  // Where the help goes.
    const auto arguments = parse_arguments(count, words);
    return arguments ? run(*arguments, *ranks) : done;
  } catch (...) {
    return fail(ranks.get(), describe(std::current_exception()));
  }
}
