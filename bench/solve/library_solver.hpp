#pragma once

#include <memory>
#include <span>
#include <vector>

namespace bench {

struct LinearSystem {
  std::span<const int> offsets, columns;
  std::span<const double> values, inverse_diagonal, right_hand_side;
};

/// Jacobi-preconditioned conjugate gradients on the current GPU, by cuSPARSE and cuBLAS on one
/// stream: 32-bit CSR, a preprocessed product, and all scalars on the device. The steps for which
/// cuBLAS has no single call are kernels: the step length, the preconditioner and the direction.
class LibrarySolver {
 public:
  /// It is even, so that each launch of the graph finds the scalars where the first did.
  static constexpr int iterations_per_graph = 16;

  virtual ~LibrarySolver() = default;

  /// Starts again from zero, and waits.
  virtual void restart() = 0;
  /// Computes the residual's norm in each iteration, but never looks at it. Waits once, at the end.
  virtual void iterate(int count) = 0;
  /// The same calls, captured once as a graph of `iterations_per_graph`, which must divide `count`.
  virtual void iterate_in_graph(int count) = 0;
  [[nodiscard]] virtual std::vector<double> solution() const = 0;
};

/// The entry point of a module, so that no other case has to load those libraries.
extern "C" void make_library_solver(const LinearSystem& system,
                                    std::unique_ptr<LibrarySolver>& solver);

}  // namespace bench
