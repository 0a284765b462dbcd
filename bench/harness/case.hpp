// What a benchmark case is, and the tools for timing one against its baseline.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <runnel/device.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace bench {

/// Median figures, in the case's unit.
struct Measurement {
  double runnel, baseline;
  std::optional<double> floor = {};  ///< A second baseline, tuned by hand.
  std::string note = {};             ///< Anything else that the case found.
  /// Half the interquartile range of the ratios of the single rounds.
  std::optional<double> spread = {};
};

enum class Needs { host, gpu };

struct Case {
  std::string name;
  std::string unit;
  std::optional<double> target;  ///< The most that runnel / baseline should be.
  std::string includes;          ///< What is timed, and what the baseline is.
  Needs needs;
  /// Runs in a process of its own. It must check both results, and throw if either is wrong.
  std::function<Measurement()> run;
};

/// An object at namespace scope adds its cases to the program.
struct Registration {
  explicit Registration(const std::vector<Case>& cases);
};
std::vector<Case>& all_cases();

/// Does one round of work and returns its figure.
using Round = std::function<double()>;

/// Runs each once to warm up, and then all in turn, `rounds` times.
Measurement alternate(int rounds, const Round& runnel, const Round& baseline,
                      const Round& floor = nullptr);

/// This process's GPU. Throws if there is none.
runnel::Device gpu();

double median(std::vector<double> figures);

template <class Work>
double seconds(Work&& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// Throws, saying what should have held.
void require(bool holds, std::string_view what);

}  // namespace bench
