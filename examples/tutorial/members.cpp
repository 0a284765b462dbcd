// A class that holds a queue and arrays, and launches from its member functions.
//
// A body cannot use `this`, which points to the host. So one function lists the class's views and
// numbers in a struct, and each member function captures that.
#include <cmath>
#include <cstdio>
#include <runnel/runnel.hpp>

namespace rn = runnel;
using rn::Index;

/// A vibrating string of `n` points. Its fixed ends are the ghosts at -1 and n.
class String {
 public:
  struct Members {
    rn::View<double> height, speed;
    double dt;
  };

  // nvcc allows no RUNNEL_FN lambda in a constructor, so this calls a function that has one.
  explicit String(Index n) : n_(n), height_(rn::Box<>(-1, n + 1)), speed_(n) { pluck(); }

  // Nor does it allow one in a private or protected function.
  void pluck() const {
    const Members my = members();
    const double wave = std::acos(-1.0) / static_cast<double>(n_ + 1);
    queue_.parallel_for(n_, [=] RUNNEL_FN(Index i) { my.height[i] = std::sin(wave * (i + 1)); });
  }

  void step() const {
    const Members my = members();
    queue_.parallel_for(n_, [=] RUNNEL_FN(Index i) {
      my.speed[i] += my.dt * (my.height[i - 1] - 2 * my.height[i] + my.height[i + 1]);
    });
    drift();
  }

  [[nodiscard]] double middle() const { return height_.host_read()[n_ / 2]; }

 private:
  [[nodiscard]] Members members() const { return {height_.write(), speed_.write(), 0.5}; }

  // A functor works anywhere. Its type must be public, or lie outside the class.
  void drift() const;

  Index n_;
  rn::Queue queue_;
  rn::Array<double> height_, speed_;
};

struct Drift : String::Members {
  RUNNEL_FN void operator()(Index i) const { height[i] += dt * speed[i]; }
};

void String::drift() const { queue_.parallel_for(n_, Drift{members()}); }

int main() {
  const String string(99);
  for (int step = 0; step < 200; ++step) string.step();

  // A wave crosses the string in that time, which turns it over.
  std::printf("The middle is at %.4f\n", string.middle());
  return std::abs(string.middle() + 1) < 1e-3 ? 0 : 1;
}
