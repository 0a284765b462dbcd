// The arguments of both programs, and their check of the energy.
#pragma once

#include <charconv>
#include <cstdio>
#include <cstring>
#include <stdexcept>
#include <string>

#include "atoms.hpp"

namespace dynamics {

inline int number_from(const char* text, const char* what, int least, int most) {
  int number = 0;
  const char* const end = text + std::strlen(text);
  const auto [stop, error] = std::from_chars(text, end, number);
  if (error == std::errc() && stop == end && least <= number && number <= most) return number;
  throw std::invalid_argument(std::string(what) + " must be from " + std::to_string(least) +
                              " to " + std::to_string(most) + ", not '" + text + "'");
}

struct Run {
  Run(int argc, char** argv)
      : crystal{argc > 1 ? number_from(argv[1], "UNIT_CELLS", 6, 200) : 6},
        steps(argc > 2 ? number_from(argv[2], "STEPS", 0, 1'000'000) : 100) {
    if (argc > 3) throw std::invalid_argument("the arguments are [UNIT_CELLS [STEPS]]");
  }

  /// Prints the change, and returns whether the total has stayed the same.
  [[nodiscard]] bool keeps_energy(const Energies& before, const Energies& after) const {
    const auto atoms = static_cast<double>(crystal.atoms());
    const auto [first_kinetic, first_potential] = before;
    const auto [kinetic, potential] = after;
    const double drift = (kinetic + potential - first_kinetic - first_potential) / atoms;
    std::printf("In %d steps the temperature went from %.6f to %.6f\n", steps,
                first_kinetic / atoms / 1.5, kinetic / atoms / 1.5);
    std::printf("The energy of an atom drifted by %.1e\n", drift);
    return std::abs(drift) < 2e-3;
  }

  Crystal crystal;
  int steps;
};

}  // namespace dynamics
