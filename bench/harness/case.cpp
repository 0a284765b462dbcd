#include "harness/case.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>

namespace bench {

std::vector<Case>& all_cases() {
  static std::vector<Case> cases;
  return cases;
}

Registration::Registration(const std::vector<Case>& cases) {
  all_cases().insert(all_cases().end(), cases.begin(), cases.end());
}

runnel::Device gpu() {
  const runnel::Device device = runnel::find_device("auto");
  require(device.is_gpu(), "there is a GPU");
  return device;
}

double median(std::vector<double> figures) {
  std::sort(figures.begin(), figures.end());
  return (figures[(figures.size() - 1) / 2] + figures[figures.size() / 2]) / 2;
}

Measurement alternate(int rounds, const Round& runnel, const Round& baseline, const Round& floor) {
  const std::array contenders{&runnel, &baseline, &floor};
  std::array<std::vector<double>, 3> figures;
  for (int round = -1; round < rounds; ++round) {
    for (std::size_t which = 0; which < contenders.size(); ++which) {
      if (!*contenders[which]) continue;
      const double figure = (*contenders[which])();
      if (round >= 0) figures[which].push_back(figure);
    }
  }
  std::vector<double> ratios(rounds);
  std::ranges::transform(figures[0], figures[1], ratios.begin(), std::divides<>());
  std::ranges::sort(ratios);
  const std::size_t quarter = ratios.size() / 4;
  return {.runnel = median(figures[0]),
          .baseline = median(figures[1]),
          .floor = floor ? std::optional(median(figures[2])) : std::nullopt,
          .spread = (ratios[ratios.size() - 1 - quarter] - ratios[quarter]) / 2};
}

void require(bool holds, std::string_view what) {
  if (!holds) throw std::runtime_error("this does not hold: " + std::string(what));
}

}  // namespace bench
