// Built twice, with different values of VALUE.
#include <runnel/queue.hpp>

// Inlined, so that the loader has no call operator to mix up: that part is the program's own.
struct Step {
  [[gnu::always_inline]] RUNNEL_FN void operator()(runnel::Index i) const { digits[i] = VALUE; }
  runnel::View<int> digits;
};

struct Append {
  [[gnu::always_inline]] void operator()() const { digits[0] = 10 * digits[0] + VALUE; }
  runnel::View<int> digits;
};

extern "C" void write_two_digits(const runnel::Queue& queue, const runnel::Array<int>& digits) {
  queue.parallel_for(1, Step{digits.write()});
  queue.host_task(Append{digits.write()});
}
